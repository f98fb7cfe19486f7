"""Tracking of the files in imported directories: unchanged, removed and reappeared."""

import errno
import os
import time
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path

from django.db import transaction
from django.db.models import Q, QuerySet

from colorsearch.imports.file_inspection import InspectedFile
from colorsearch.imports.models import ImportLogEntry, ImportPart, KnownFile, KnownFolder, Origin, WriteLock
from colorsearch.imports.sources.entries import FileEntry, FileKind, get_name_key
from colorsearch.library import catalog, visibility
from colorsearch.library.db_utils import match_prefix
from colorsearch.library.models import Job, Photo
from colorsearch.library.storage.paths import to_disk_path, to_text

BATCH_SIZE = 2000
STABLE_SECONDS = 2  # A file changed more recently may still be being written. Chosen empirically.
POLL_SECONDS = 5  # The interval between checks for reappeared files.
STATE_FIELDS = ("size", "modified_ns", "sidecar_stamp", "digest", "gone", "origin")

_next_poll_time, _last_polled_id = 0.0, 0


def make_known_file(entry: FileEntry, digest: str, origin: Origin) -> KnownFile:
    state = {"size": entry.size, "modified_ns": entry.modified_ns, "sidecar_stamp": entry.sidecar_stamp}
    return KnownFile(path=entry.location, digest=digest, origin=origin, **state)


def save_files(files: Collection[KnownFile]) -> None:
    """Upsert the new `files` by path. For existing rows, save only `gone`."""
    KnownFile.objects.filter(id__in=[file.id for file in files if file.id and file.gone]).update(gone=True)
    new = [file for file in files if not file.id]
    KnownFile.objects.bulk_create(new, update_conflicts=True, unique_fields=["path"], update_fields=STATE_FIELDS)


def find_unchanged(entries: Sequence[FileEntry], restore: bool) -> set[str]:
    """Return the paths of `entries` whose size, mtime and sidecars are as last read, so they need not be opened."""
    known = KnownFile.objects.filter(path__in=[entry.location for entry in entries], gone=False)
    if (failed := Job.objects.filter(failed=True)).exists():
        known = known.exclude(origin__photo__in=failed.values("photo"))
    zip_paths = [entry.location for entry in entries if entry.kind == FileKind.ZIP]
    zips = ImportPart.objects.filter(name__in=zip_paths, uploaded=False, state=ImportPart.State.DONE)
    if restore:
        known, zips = known.filter(origin__photo__isnull=False, origin__photo__deleted_at=None), zips.none()
    recorded = set(known.values_list("path", "size", "modified_ns", "sidecar_stamp"))
    recorded |= {(*archive, "") for archive in zips.values_list("name", "size", "modified")}
    current = {(entry.location, entry.size, entry.modified_ns, entry.sidecar_stamp) for entry in entries}
    return {path for path, *_ in current & recorded}


def is_unchanged(file: KnownFile) -> bool:
    with suppress(OSError):
        status = to_disk_path(file.path).stat()
        return (status.st_size, status.st_mtime_ns) == (file.size, file.modified_ns)
    return False


def is_stable(entry: FileEntry) -> bool:
    """Return True if the file still has the size and mtime of `entry`, and is unchanged for STABLE_SECONDS."""
    with suppress(OSError):
        status = to_disk_path(entry.location).stat()
        as_listed = (status.st_size, status.st_mtime_ns) == (entry.size, entry.modified_ns)
        return as_listed and abs(time.time() - status.st_ctime) >= STABLE_SECONDS
    return False


def find_overwritten(images: Sequence[InspectedFile]) -> set[str]:
    """Return the known paths that now contain an unknown image: a retouch, unless the old file is found elsewhere."""
    paths = [path for image in images if image.entry.path for path in image.entry.locations]
    known_paths = set(KnownFile.objects.filter(path__in=paths).values_list("path", flat=True))
    candidates = [image for image in images if not known_paths.isdisjoint(image.entry.locations)]
    digests, pixel_digests = [image.digest for image in candidates], [image.picture_digest for image in candidates]
    origins = Origin.objects.filter(Q(digest__in=digests) | Q(picture_digest__in=pixel_digests))
    existing = {digest for row in origins.values_list("digest", "picture_digest") for digest in row}
    return {image.entry.location for image in candidates if existing.isdisjoint((image.digest, image.picture_digest))}


def is_unmounted(root: Path) -> bool:
    """Return True if `root` is empty, has known files, and has a new inode. Deleting its files keeps the inode."""
    directory, inode = to_text(root), str(root.stat().st_ino)
    with os.scandir(root) as listing:
        is_empty = all(child.name.startswith(".") for child in listing)
    if KnownFolder.objects.filter(path=directory, inode=inode).exists():
        return False
    if not is_empty:
        KnownFolder.objects.update_or_create(path=directory, defaults={"inode": inode})
    return is_empty and _get_files_under(directory).filter(gone=False).exists()


def find_removed(locations: Iterable[str], listed: Collection[str]) -> Iterator[Sequence[str]]:
    """Return batches of the known paths at or under `locations` that are not in `listed` and no longer exist."""
    return batched((path for path in _iter_known_paths(locations) if path not in listed and is_gone(path)), BATCH_SIZE)


def find_excluded(locations: Iterable[str]) -> Iterator[Sequence[str]]:
    """Return batches of the known paths at or under the skipped `locations`."""
    return batched(_iter_known_paths(locations), BATCH_SIZE)


def mark_removed(paths: Sequence[str], may_return: bool) -> list[ImportLogEntry]:
    """Mark `paths` as gone if `may_return`, else delete their rows. Photos left without a file are only hidden."""
    files = KnownFile.objects.filter(path__in=paths)
    origin_ids = list(files.values_list("origin", flat=True))
    if may_return:
        files.update(gone=True)
    else:
        files.delete()
        stored = Origin.objects.filter(id__in=origin_ids, location__in=paths, files=None).exclude(photo__file="")
        with catalog.edit_photos(stored.values_list("photo", flat=True)) as photos:  # These outlive their files.
            for photo in photos.values():
                visibility.withhold_photo(
                    photo, Photo.Hold.HIDDEN, "It came from a bin, or another folder that is skipped."
                )
    relink_photos(origin_ids)
    return log_missing_photos(origin_ids)


def log_missing_photos(origin_ids: Sequence[int]) -> list[ImportLogEntry]:
    missing = Origin.objects.filter(id__in=origin_ids, photo__missing=True, photo__deleted_at=None)
    rows = missing.values_list("id", "photo__path")
    return [
        ImportLogEntry(location=path, outcome=ImportLogEntry.Outcome.MISSING, origin_id=origin) for origin, path in rows
    ]


def relink_photos(origin_ids: Sequence[int]) -> None:
    """Point each photo that is indexed in place at a file that has its image, or mark it as missing."""
    copies: dict[int, list[KnownFile]] = {}
    for copy in KnownFile.objects.filter(origin__in=origin_ids, gone=False):
        copies.setdefault(copy.origin_id, []).append(copy)
    in_place = dict(Origin.objects.filter(id__in=origin_ids, photo__path__gt="").values_list("photo", "id"))
    with catalog.edit_photos(in_place) as photos:
        for photo in photos.values():
            files = copies.get(in_place[photo.id], [])
            file = min(files, key=lambda file: (file.path != photo.path, file.digest != photo.digest), default=None)
            photo.missing = file is None
            if file and (file.path, file.digest) != (photo.path, photo.digest):
                reset = {"picture_digest": None} if file.digest != photo.digest else {}
                photo.path, photo.digest, photo.filename = file.path, file.digest, file.path.rpartition(os.sep)[2]
                origin = Origin.objects.filter(id=file.origin_id)
                origin.update(digest=file.digest, location=file.path, name_key=get_name_key(file.path), **reset)


def restore_reappeared_files() -> bool:
    """Restore the photos whose files have reappeared unchanged, as after a remount. Return True if there were any."""
    global _next_poll_time, _last_polled_id
    if time.monotonic() < _next_poll_time:
        return False
    # With `in`, SQLite uses the index.
    files = list(KnownFile.objects.filter(gone__in=[True], id__gt=_last_polled_id).order_by("id")[:BATCH_SIZE])
    _last_polled_id = files[-1].id if len(files) == BATCH_SIZE else 0
    if not (reappeared := list(filter(is_unchanged, files))):
        _next_poll_time = time.monotonic() + POLL_SECONDS
        return False
    with transaction.atomic():
        WriteLock.acquire()
        KnownFile.objects.filter(id__in=[file.id for file in reappeared]).update(gone=False)
        relink_photos([file.origin_id for file in reappeared])
    return True


def _iter_known_paths(locations: Iterable[str]) -> Iterator[str]:
    for batch in batched(locations, BATCH_SIZE):
        files = dict(KnownFile.objects.filter(path__in=batch).values_list("path", "gone"))
        yield from (path for path, gone in files.items() if not gone)
        for directory in (path for path in batch if path not in files and not Path(path).is_file()):
            yield from list(_get_files_under(directory).filter(gone=False).values_list("path", flat=True))


def _get_files_under(directory: str) -> QuerySet:
    return KnownFile.objects.filter(match_prefix("path", directory.rstrip(os.sep) + os.sep))


def is_gone(path: str) -> bool:
    try:
        to_disk_path(path).stat()
    except OSError as error:
        return error.errno in (errno.ENOENT, errno.ENOTDIR, errno.ELOOP)  # Other errors may be a network outage.
    return False
