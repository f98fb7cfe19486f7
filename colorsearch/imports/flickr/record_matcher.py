"""Matching of Flickr photos to their records and albums, in either order. Callers must hold the WriteLock."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from colorsearch.imports.flickr import names
from colorsearch.imports.models import FlickrCredit, FlickrGuess, FlickrMembership, FlickrRecord, Origin
from colorsearch.library import catalog, metadata_merge, visibility
from colorsearch.library.models import Album, Photo
from extraction.decoding import ORIENTATION_BY_ROTATION, ORIENTATION_TRANSFORMS

SOURCE = "flickr"
Status = Origin.FlickrStatus


def resolve_ids(file_names: Collection[str]) -> dict[str, str]:
    """Return the Flickr ID of each of `file_names` that is unambiguous, given the records imported so far.

    Camera file names also end in digits, so a name without Flickr's `_o` is resolved only if its record exists.
    """
    stems = {name: names.get_media_stem(name) for name in file_names}
    recorded = _find_recorded_ids(set(stems.values()))
    candidates = {name: names.get_candidate_ids(stem) for name, stem in stems.items() if names.is_original(name)}
    resolved = {name: recorded[stem] for name, stem in stems.items() if stem in recorded}
    return resolved | {name: ids[0] for name, ids in candidates.items() if len(ids) == 1}


def _find_recorded_ids(stems: Collection[str]) -> dict[str, str]:
    candidates = {stem: names.get_candidate_ids(stem) for stem in stems}
    records = FlickrRecord.objects.in_bulk([id for ids in candidates.values() for id in ids])
    resolved = {stem: ids[0] if len(ids) == 1 else _choose_id(stem, records) for stem, ids in candidates.items() if ids}
    return {stem: flickr_id for stem, flickr_id in resolved.items() if flickr_id and flickr_id in records}


def _choose_id(stem: str, records: Mapping[str, FlickrRecord]) -> str | None:
    """Return the ID in a `stem` like `123_456` (`id_secret` or `title_id`). A record may be another photo's."""
    first, last = stem.split("_")
    as_id, as_title = records.get(first), records.get(last)
    if as_id and as_id.original_stem == stem:
        return first
    if as_title and (re.sub(r"\W", "", as_title.values["title"]) == first or (as_id and as_id.original_stem)):
        return last
    return first if as_id and not as_id.original_stem and not as_title else None


def resolve_guesses(flickr_ids: Collection[str]) -> list[str]:
    """Assign IDs to the origins that the records `flickr_ids` disambiguate, and return those IDs."""
    stems = dict(FlickrGuess.objects.filter(flickr_id__in=flickr_ids).values_list("origin", "stem"))
    ids = _find_recorded_ids(set(stems.values()))
    for origin in Origin.objects.filter(id__in=[origin for origin, stem in stems.items() if stem in ids]):
        origin.guesses.all().delete()
        # If another file has the id, this one stays a photo of its own, without a record.
        if not Origin.objects.filter(flickr_id=ids[stems[origin.id]]).exists():
            Origin.objects.filter(id=origin.id).update(flickr_id=ids[stems[origin.id]])
    return list(ids.values())


def apply_records(flickr_ids: Collection[str]) -> None:
    if origins := list(Origin.objects.filter(flickr_id__in=flickr_ids)):
        with catalog.edit_photos(origin.photo_id for origin in origins) as photos:
            for origin in origins:
                origin.photo = photos.get(origin.photo_id or 0)
            merge_records(origins)
        Origin.objects.bulk_create(
            origins, update_conflicts=True, unique_fields=["id"], update_fields=["flickr_status", "remark"]
        )
        apply_memberships(flickr_ids)


def merge_records(origins: Iterable[Origin]) -> None:
    """Apply their records to `origins` and their photos in memory, so that a new photo is written only once."""
    by_id = {origin.flickr_id: origin for origin in origins if origin.flickr_id}
    credits = dict(FlickrCredit.objects.values_list("export", "name")) if by_id else {}
    for record in FlickrRecord.objects.filter(id__in=by_id):
        origin = by_id[record.id]
        was_private = origin.flickr_status == Status.PRIVATE
        origin.flickr_status = Status.PUBLIC if record.is_public else Status.PRIVATE
        # Flickr's rotation repeats the EXIF orientation, if any. Applying both would rotate the photo twice.
        by_exif = origin.orientation in ORIENTATION_TRANSFORMS
        disagrees = by_exif and ORIENTATION_BY_ROTATION[record.rotation] not in (1, origin.orientation)
        origin.remark = "Flickr's rotation and the file's own disagree. The file's is used." if disagrees else ""
        if photo := origin.photo:
            credit = credits.get(record.export) or photo.sources.get(SOURCE, {}).get("credit")
            overrides = {"rotation": 0 if by_exif else record.rotation, "credit": credit}
            metadata_merge.merge_source(photo, SOURCE, record.values | overrides)
            if not record.is_public:
                if not was_private:  # Overrides manual publishing, which predates this record.
                    visibility.withhold_photo(photo, Photo.Hold.FLICKR, "")
            elif record.may_publish:
                visibility.release_hold(photo, Photo.Hold.FLICKR)
            elif photo.hold == Photo.Hold.FLICKR:  # It stays unpublished, and no later record can release it.
                photo.hold, photo.hold_reason = "", ""


def apply_memberships(flickr_ids: Collection) -> None:
    origins = Origin.objects.filter(flickr_id__in=flickr_ids).exclude(photo=None)
    photos = dict(origins.values_list("flickr_id", "photo"))
    pending = FlickrMembership.objects.filter(flickr_id__in=photos, applied=False)
    members = defaultdict(list)
    for album_id, flickr_id in pending.exclude(album__album=None).values_list("album__album", "flickr_id"):
        members[album_id].append(photos[flickr_id])
    for album in Album.objects.filter(id__in=members):
        album.photos.add(*members[album.id])
    pending.update(applied=True)
