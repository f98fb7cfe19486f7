"""Matching of inspected image files to existing photos, and creation of new photos. Every import path ends here."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from enum import Enum, auto
from typing import IO, Any

from django.db import transaction

from colorsearch.imports import backfill, file_inspection
from colorsearch.imports.file_inspection import InspectedFile
from colorsearch.imports.flickr import names, record_matcher
from colorsearch.imports.models import FlickrGuess, FlickrMembership, ImportLogEntry, KnownFile, Origin, WriteLock
from colorsearch.imports.origin_cache import OriginCache, get_location, is_deleted
from colorsearch.imports.sources import directories, exclusions, sidecars
from colorsearch.imports.sources.entries import FileEntry, FileKind, get_name_key
from colorsearch.library import catalog, identity, metadata_merge, screening, visibility
from colorsearch.library.models import EarlierOriginal, Job, Photo, Removal
from colorsearch.library.permissions import PhotoPermissions
from colorsearch.library.storage import originals
from extraction.decoding import UnreadableImageError

Outcome, FlickrStatus, Hold = ImportLogEntry.Outcome, Origin.FlickrStatus, Photo.Hold
WAS_DELETED = "It was deleted earlier."
WAS_HIDDEN = "It shows a picture that was unpublished or deleted."
NO_TAKEOUT_JSON = "It may be archived or locked in Google Photos. Only its JSON file tells, and that has not come."
REPLACES_HIDDEN = "It has taken the place of a picture that was unpublished or deleted."


@dataclass(frozen=True)
class ImportOptions:
    permissions: PhotoPermissions
    publish: bool = True
    restore: bool = False  # Restore deleted photos with their former visibility.
    by_name: bool = False  # The file was named explicitly, so a deleted photo is restored, unpublished.


class MatchReason(Enum):
    """Why a file matches an existing photo."""

    FLICKR_ID = auto()
    SAME_PIXELS = auto()
    RETOUCH = auto()


def prescreen_replacements(images: Sequence[InspectedFile], access: PhotoPermissions) -> None:
    """Decode and compare the `images` that may replace a photo's pixels, before `import_batch` takes its locks."""
    if not (images := [image for image in images if image.entry.path or image.entry.in_export]):
        return
    cache, signatures = OriginCache(images), []
    cache.attach_photos(
        Photo.objects.in_bulk([origin.photo_id for origin in cache.origins.values() if origin.photo_id])
    )
    for image in images:
        file, duplicates = cache.find_replaced(image), cache.find_duplicates(image)
        if image.entry.in_export:
            origin = cache.find_in_export(image)
        else:
            origin = file.origin if file and not any(access.can_match(match.photo) for match in duplicates) else None
        if origin and origin.photo and origin not in duplicates:
            with suppress(UnreadableImageError):  # `import_batch` reports it.
                signatures.append(image.signature)
                identity.is_retouch(origin.photo, image.signature)
    screening.prescreen_images(signatures)


def import_batch(images: Sequence[InspectedFile], options: ImportOptions) -> list[ImportLogEntry]:
    """Import `images` and return unsaved log entries. The caller must hold the WriteLock and lock the stored files."""
    if not images:
        return []
    cache = OriginCache(images)
    with catalog.edit_photos(origin.photo_id for origin in cache.origins.values()) as photos:
        cache.attach_photos(photos)
        batch, replaced = _ImportBatch(cache, options, photos), filter(None, map(cache.find_replaced, images))
        replaced_ids = [file.origin_id for file in replaced if not file.gone]
        # Duplicates go first, so that a renamed file claims its photo before a new file at its old path does.
        lines = [
            batch.import_file(image) for image in sorted(images, key=lambda image: not cache.find_duplicates(image))
        ]
        visibility.screen_photos(batch.replacements)
    batch.save()
    release_unused_files(images)
    return lines + directories.log_missing_photos(replaced_ids)


def import_image(
    stream: IO[bytes], name: str, fields: dict[str, Any], publish: bool, access: PhotoPermissions
) -> tuple[int, bool]:
    """Import `stream` synchronously and return (photo ID, whether it is new). Raises UnreadableImageError."""
    if exclusions.is_editor_backup(name):
        raise UnreadableImageError(exclusions.EDITOR_BACKUP_REASON)
    signature = identity.inspect_image(stream)
    entry = FileEntry(name, name, FileKind.IMAGE, stream.seek(0, os.SEEK_END), in_export=False, open=lambda: stream)
    image = file_inspection.store_file(file_inspection.read_header(entry, stream), stream)
    while backfill.backfill_hidden():
        pass
    screening.prescreen_images([signature])
    with transaction.atomic():
        WriteLock.acquire()
        if not originals.lock_originals([image.file]):
            originals.store_original(stream)
        (log,) = import_batch([image], ImportOptions(access, publish, by_name=True))
        assert log.origin and log.origin.photo_id
        with catalog.edit_photos([log.origin.photo_id]) as photos:
            (photo,) = photos.values()
            if is_new := log.outcome == Outcome.IMPORTED:  # Screen it now, so that the response is final.
                metadata_merge.merge_source(photo, "upload", fields)
                metadata_merge.merge_source(photo, "file", signature.metadata)
                if photo.hold in visibility.UNSCREENED_HOLDS:
                    visibility.screen_photos([(photo, signature)])
                identity.save_fingerprints({photo.id: signature.fingerprint})
            elif not publish and access.change:
                metadata_merge.apply_edit(photo, {"published": False} | visibility.CLEARED_HOLD)
    return photo.id, is_new


def release_unused_files(images: Sequence[InspectedFile]) -> None:
    """Schedule the removal of the stored files of `images` that no photo references."""
    if files := {image.file for image in images if image.file}:
        referenced = Photo.objects.filter(file__in=files).values_list("file", flat=True)
        Removal.objects.bulk_create(Removal(file=file) for file in files.difference(referenced))


class _ImportBatch:
    """Resolves each file of a batch in memory, and then writes each table once."""

    def __init__(self, cache: OriginCache, options: ImportOptions, photos: dict[int, Photo]) -> None:
        self.cache, self.options, self.permissions = cache, options, options.permissions
        self.is_restoring = options.restore or options.by_name
        self.failed_ids = set(Job.objects.filter(photo__in=photos, failed=True).values_list("photo", flat=True))
        self.retry_ids: list[int] = []
        self.origins: dict[int, Origin] = {}  # New or changed origins, by id().
        self.new_photos: list[Photo] = []
        self.originals: list[EarlierOriginal] = []
        self.guesses: list[FlickrGuess] = []
        # Existing photos with new pixels, to be screened.
        self.replacements: list[tuple[Photo, identity.InspectedImage]] = []

    def import_file(self, image: InspectedFile) -> ImportLogEntry:
        entry, log = image.entry, ImportLogEntry(location=image.entry.location, detail=image.remark)
        try:
            matches = (origin for origin, reason in self._identify_photo(image) if self._may_match(origin, reason))
            if not (origin := next(matches, None)):
                origin, log.outcome = self._create_origin(image), Outcome.IMPORTED
            elif not is_deleted(origin):
                log.outcome = self._update_photo(image, origin)
            elif self.is_restoring and self.permissions.delete:
                self._restore_photo(image, origin)
                log.outcome = Outcome.IMPORTED
            else:
                self._track_deleted_photo(image, origin)
                log.outcome = Outcome.DELETED
        except UnreadableImageError as error:
            return ImportLogEntry(location=entry.location, outcome=Outcome.FAILED, detail=str(error))
        if log.outcome == Outcome.KNOWN and get_location(origin) != entry.location and not log.detail:
            log.detail = f"The same picture as {get_location(origin) if self.permissions.view else origin.photo}."
        if entry.path:
            self.cache.files[entry.location] = directories.make_known_file(entry, image.digest, origin)
        log.origin = origin
        return log

    def _identify_photo(self, image: InspectedFile) -> Iterator[tuple[Origin, MatchReason]]:
        """Yield the origins that `image` may match, with the reason, the most certain first."""
        if not self._uses_flickr_id(image):
            yield from ((match, MatchReason.SAME_PIXELS) for match in self.cache.find_duplicates(image))
        elif origin := self.cache.find_in_export(image):
            yield origin, MatchReason.FLICKR_ID
        if (file := self.cache.find_replaced(image)) and (photo := file.origin.photo):
            was_only_file = get_location(file.origin) == file.path and not self.cache.has_copies(file)
            if was_only_file and identity.is_retouch(photo, image.signature):
                yield file.origin, MatchReason.RETOUCH

    def _is_primary_file(self, image: InspectedFile, origin: Origin) -> bool:
        """Return True if `image` is the photo's own file or its successor, and False if it is an additional copy."""
        entry, photo = image.entry, origin.photo
        assert photo
        if entry.path:
            return entry.location == get_location(origin) or self.cache.detect_missing(origin)
        is_uploaded_again = entry.name == photo.filename and image.digest != photo.digest
        return is_uploaded_again or bool(photo.path and self.cache.detect_missing(origin))

    def _may_match(self, origin: Origin, reason: MatchReason) -> bool:
        if reason == MatchReason.RETOUCH:
            return self.permissions.change
        if reason == MatchReason.SAME_PIXELS and is_deleted(origin) and self.is_restoring:
            # A user who cannot restore it gets a new photo, which is withheld.
            is_restorable = bool(origin.photo) or origin.flickr_status == FlickrStatus.PLAIN
            return self.permissions.can_match(origin.photo) and self.permissions.delete and is_restorable
        return self.permissions.can_match(origin.photo)

    def _uses_flickr_id(self, image: InspectedFile) -> bool:
        """Return True if `image` is in a Flickr export and the user may change the photo that has its ID."""
        return image.entry.in_export and self.permissions.change

    def _restore_photo(self, image: InspectedFile, origin: Origin) -> None:
        if photo := origin.photo:
            self._update_photo(image, origin)
            photo.deleted_at = None
        else:
            photo = self._create_photo(image, origin, self.options.publish and origin.may_publish)
            visibility.release_hold(photo, Hold.SCREENING)  # The user asked to restore exactly this image.
            FlickrMembership.objects.filter(flickr_id=origin.flickr_id or "").update(applied=False)
        if not (self.options.restore and self.options.publish):
            visibility.withhold_photo(photo, Hold.HIDDEN, WAS_DELETED)

    def _track_deleted_photo(self, image: InspectedFile, origin: Origin) -> None:
        """Record the current path of a deleted photo's file, so that a later restore finds it."""
        if image.entry.path and origin.photo:
            self._update_photo(image, origin)
        elif image.entry.path and self.cache.detect_missing(origin):
            origin.location, self.origins[id(origin)] = image.entry.location, origin

    def _create_origin(self, image: InspectedFile) -> Origin:
        reason, origin = self._get_hold_reason(image), Origin()
        if self._uses_flickr_id(image):
            origin.flickr_status, flickr_id = FlickrStatus.WAITING, self.cache.flickr_ids.get(image.entry.name)
            if not flickr_id:
                ids = names.get_candidate_ids(image.stem)
                self.guesses += (FlickrGuess(origin=origin, flickr_id=id, stem=image.stem) for id in ids)
            elif flickr_id not in self.cache.by_flickr_id:
                origin.flickr_id = flickr_id
        photo = self._create_photo(image, origin, self.options.publish)
        if reason and not self._uses_flickr_id(image):  # For a Flickr photo, its record decides.
            visibility.withhold_photo(photo, Hold.HIDDEN, reason)
        return origin

    def _get_hold_reason(self, image: InspectedFile) -> str:
        """Return why `image` is withheld, judging by digest and path, or "". Screening compares its pixels later."""
        if any(identity.is_hidden(match.photo) for match in self.cache.find_duplicates(image)):
            return WAS_HIDDEN
        if not (file := self.cache.find_replaced(image)) or not identity.is_hidden(photo := file.origin.photo):
            return ""
        renamed = file.gone and self.cache.has_copies(file)
        return "" if renamed and not (photo and identity.is_retouch(photo, image.signature)) else REPLACES_HIDDEN

    def _create_photo(self, image: InspectedFile, origin: Origin, publish: bool) -> Photo:
        photo = origin.photo = Photo(added_by_id=self.permissions.user_id)
        visibility.set_initial_state(photo, publish, self.permissions)
        if image.entry.in_export:
            visibility.withhold_photo(
                photo, Hold.FLICKR, "" if self.permissions.change else "It may be private on Flickr."
            )
        elif photo.published and sidecars.is_from_google_photos(image.entry.location):
            visibility.withhold_photo(photo, Hold.TAKEOUT, NO_TAKEOUT_JSON)
        self._set_primary_file(image, origin)
        metadata_merge.merge_source(photo, "sidecar", image.sidecar)
        self.new_photos.append(photo)
        return photo

    def _update_photo(self, image: InspectedFile, origin: Origin) -> str:
        """Apply the file and sidecars of `image` to its existing photo, if permitted. Return the outcome."""
        entry, photo = image.entry, origin.photo
        assert photo
        before, is_primary = (photo.digest, photo.missing, get_location(origin)), self._is_primary_file(image, origin)
        if not self.permissions.can_change(photo):
            return Outcome.KNOWN
        self._update_file(image, origin, is_primary)
        file = self.cache.files.get(entry.location)
        has_sidecar = (is_primary or not entry.path) and (image.sidecar or (file and file.sidecar_stamp))
        is_described = has_sidecar and metadata_merge.merge_source(photo, "sidecar", image.sidecar)
        if photo.id in self.failed_ids:
            self.retry_ids.append(photo.id)
            return Outcome.UPDATED if photo.width else Outcome.IMPORTED
        is_changed = is_described or before != (photo.digest, photo.missing, get_location(origin))
        return Outcome.UPDATED if is_changed else Outcome.KNOWN

    def _update_file(self, image: InspectedFile, origin: Origin, is_primary: bool) -> None:
        photo = origin.photo
        assert photo
        if image.digest != photo.digest and image.picture_digest != origin.picture_digest:
            self.replacements.append((photo, image.signature))
            KnownFile.objects.filter(origin=origin.id, gone=True).delete()  # They contained the replaced image.
            self._set_primary_file(image, origin)
        elif is_primary or photo.id in self.failed_ids:
            self._set_primary_file(image, origin)
        elif image.file and image.digest == photo.digest:
            origin.location, photo.path, photo.file = get_location(origin), "", image.file  # Prefer the stored copy.
            self.origins[id(origin)] = origin
        elif image.file:
            self.originals.append(EarlierOriginal(photo=photo, file=image.file, filename=image.entry.name))

    def _set_primary_file(self, image: InspectedFile, origin: Origin) -> None:
        """Make `image` the photo's file. A stored photo remains stored, and keeps its earlier original."""
        photo, entry, file = origin.photo, image.entry, image.file
        assert photo
        if photo.file and not file:
            with image.open() as content:
                file = originals.store_original(content)
        if photo.file and photo.file != file:
            self.originals.append(EarlierOriginal(photo=photo, file=photo.file, filename=photo.filename))
        photo.path, photo.file = "" if file else entry.location, file
        photo.filename, photo.missing, photo.digest = entry.name, False, image.digest
        origin.digest, origin.picture_digest = image.digest, image.picture_digest
        origin.location, origin.name_key, origin.orientation = (
            entry.location,
            get_name_key(entry.name),
            image.orientation,
        )
        self.origins[id(origin)] = origin
        self.cache.add_origin(origin)

    def save(self) -> None:
        origins = list(self.origins.values())
        if self.new_photos:
            record_matcher.merge_records(origin for origin in origins if origin.photo and not origin.photo.id)
            catalog.add_photos(self.new_photos)
        flickr_ids = [origin.flickr_id for origin in origins if origin.flickr_id and origin.photo_id]
        for origin in origins:
            origin.photo = origin.photo  # Reassigning sets photo_id, which a new photo has only now.
            if origin.id:
                origin.save()
        Origin.objects.bulk_create(origin for origin in origins if not origin.id)
        FlickrGuess.objects.bulk_create(self.guesses)
        EarlierOriginal.objects.bulk_create(self.originals, ignore_conflicts=True)
        directories.save_files(self.cache.files.values())
        if self.retry_ids:
            catalog.reindex_photos(set(self.retry_ids))
        directories.relink_photos(list(self.cache.origins))
        record_matcher.apply_records(flickr_ids)
        record_matcher.apply_memberships([origin.flickr_id for origin in origins if origin.flickr_id])
