"""Accumulation and saving of the metadata in a batch of a Flickr export's files."""

from collections.abc import Callable, Iterator, Sequence
from datetime import UTC
from functools import partial
from itertools import batched

from colorsearch.imports import models
from colorsearch.imports.flickr import names, record_matcher, records
from colorsearch.imports.models import FlickrAlbum, FlickrMembership, FlickrPart, FlickrRecord, FlickrVideo
from colorsearch.imports.sources.entries import FileEntry, FileKind
from colorsearch.library.models import Album

BATCH_SIZE = 500
MAX_IDS_PER_PART = 20


class FlickrBatch:
    def __init__(self, run: models.Import) -> None:
        self.run = run
        self.parts: dict[str, list[str]] = {}  # A sample of photo IDs, by part name.
        self.videos: set[str] = set()
        self.records: dict[str, FlickrRecord] = {}
        self.credits: dict[str, str] = {}
        self.albums: dict[str, dict[str, str]] = {}
        self.memberships: list[tuple[str, str]] = []

    def add_path(self, entry: FileEntry) -> None:
        """Record the video IDs and export parts named in the path of `entry`."""
        if entry.kind == FileKind.VIDEO:
            self.videos.update(names.get_candidate_ids(names.get_media_stem(entry.name)))
        for name in filter(names.is_part, entry.location.split("/")):
            ids = self.parts.setdefault(name, [])
            if len(ids) < MAX_IDS_PER_PART and names.is_original(entry.name):
                ids += names.get_candidate_ids(names.get_media_stem(entry.name))

    def add_record(self, entry: FileEntry, content: bytes) -> str:
        """Parse the record in `content` and return its Flickr ID."""
        record = records.parse_record(content)
        taken_at = record.taken_at and record.taken_at.replace(tzinfo=UTC).isoformat()
        values = {name: getattr(record, name) for name in ("title", "description", "license")}
        self.records[record.id] = FlickrRecord(
            id=record.id,
            export=self._get_export_name(entry),
            values=values | {"tags": list(record.tags), "taken_at": taken_at, "link": record.link},
            is_public=record.is_public,
            may_publish=self.run.publish,
            uploaded_at=record.uploaded_at and record.uploaded_at.replace(tzinfo=UTC),
            rotation=record.rotation,
            original_stem=record.original_stem,
        )
        for album, title in record.albums.items() if self.run.rights.albums else ():
            self.albums.setdefault(album, {"title": title})
            self.memberships.append((album, record.id))
        return record.id

    def add_albums(self, content: bytes) -> None:
        for album in records.parse_albums(content):
            self.albums[album.id] = {"title": album.title, "description": album.description}
            self.memberships += ((album.id, photo) for photo in album.photo_ids)

    def add_profile(self, entry: FileEntry, content: bytes) -> None:
        if name := records.parse_credit(content):
            self.credits[self._get_export_name(entry)] = name

    def iter_save_steps(self) -> Iterator[Callable[[], None]]:
        """Yield idempotent functions that save the batch, each short enough for one transaction."""
        if self.parts or self.videos or self.credits or self.albums:
            yield self._save_collections
        if self.records:
            yield self._save_records
        for memberships in batched(self.memberships, BATCH_SIZE):
            yield partial(_save_memberships, memberships)
        credited_ids = FlickrRecord.objects.filter(export__in=self.credits).values_list("id", flat=True)
        for ids in batched(credited_ids, BATCH_SIZE):
            yield partial(record_matcher.apply_records, ids)

    def _get_export_name(self, entry: FileEntry) -> str:
        """Return the key of the account's export: the name of its data parts, or else of this import."""
        return names.get_export_name(entry.location) or f"import {self.run.id}"

    def _save_collections(self) -> None:
        parts = (FlickrPart(run=self.run, name=name, some_ids=ids) for name, ids in self.parts.items())
        FlickrPart.objects.bulk_create(parts, ignore_conflicts=True)
        FlickrVideo.objects.bulk_create((FlickrVideo(id=video) for video in self.videos), ignore_conflicts=True)
        for export, name in self.credits.items():
            models.FlickrCredit.objects.update_or_create(export=export, defaults={"name": name})
        existing = FlickrAlbum.objects.in_bulk(self.albums)
        for album_id, values in self.albums.items():
            if album_id not in existing:
                fields = values | {"title": values["title"] or "Untitled"}
                album = Album.objects.create(published=self.run.publish, **fields)
                FlickrAlbum.objects.create(id=album_id, album=album, source_values=values)
            elif "description" in values:  # albums.json takes precedence over the records.
                _update_album(existing[album_id], values)

    def _save_records(self) -> None:
        fields = [field.name for field in FlickrRecord._meta.fields if not field.primary_key]
        FlickrRecord.objects.bulk_create(
            self.records.values(), update_conflicts=True, unique_fields=["id"], update_fields=fields
        )
        record_matcher.apply_records([*self.records, *record_matcher.resolve_guesses(self.records)])


def _update_album(source: FlickrAlbum, values: dict[str, str]) -> None:
    """Apply `values` to the album of `source`, except for fields that were edited in the admin."""
    if (album := source.album) and values != source.source_values:
        for name, value in values.items():
            previous = source.source_values.get(name) or ("Untitled" if name == "title" else "")
            if value and getattr(album, name) == previous:
                setattr(album, name, value)
        album.save(update_fields=list(values))
    FlickrAlbum.objects.filter(id=source.id).update(source_values=values)


def _save_memberships(pairs: Sequence[tuple[str, str]]) -> None:
    rows = (FlickrMembership(album_id=album, flickr_id=photo) for album, photo in pairs)
    FlickrMembership.objects.bulk_create(rows, ignore_conflicts=True)
    record_matcher.apply_memberships([photo for _, photo in pairs])
