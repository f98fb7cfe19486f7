"""Writing a backup of a library that is in use."""

import hashlib
import json
import os
import shutil
import time
import zlib
from collections.abc import Iterable
from contextlib import ExitStack, suppress
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import IO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from click import ClickException
from django.apps import apps
from django.core.files.storage import default_storage
from tqdm import tqdm

from colorsearch import bootstrap
from colorsearch.backups import FORMAT_VERSION, METADATA_FILENAME, tables
from colorsearch.indexing import cleanup, stores
from colorsearch.library import locks, sequences
from colorsearch.library.models import EarlierOriginal, Photo, Revision
from colorsearch.library.storage import marker
from colorsearch.library.storage.originals import iter_file_names
from indexfiles.store import files
from indexfiles.store.manifest import Manifest
from indexfiles.store.store import MANIFEST_FILENAME

STORAGE_PREFIXES = ("originals", "renditions/thumbnail", "codebooks", "uploads")  # Previews are rendered on demand.


@dataclass(frozen=True)
class BackupSummary:
    photo_count: int
    in_place_count: int  # Their originals are not in the backup.
    lost_count: int  # Originals that are missing from the storage, or damaged there.
    fallback_path: Path | None = None  # Where it was written, if it was too incomplete to replace the file.


def write_backup(path: Path) -> BackupSummary:
    """Write a backup to `path` atomically, readable only by its owner because it holds private photos."""
    temp_path = path.with_name(f".{path.name}.draft")
    with locks.acquire_lock(cleanup.PAUSE_LOCK):
        _check_replaceable(path)
        try:
            with open(temp_path, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                with ZipFile(file, "w") as archive:
                    summary = _write_archive(archive)
                files.sync_file(file)
            if summary.lost_count and path.exists():  # The existing backup may have the only intact copies.
                summary = replace(summary, fallback_path=path.with_stem(f"{path.stem}.incomplete"))
            temp_path.replace(summary.fallback_path or path)
        finally:
            temp_path.unlink(missing_ok=True)
    files.sync_directory(path.parent)
    return summary


def _check_replaceable(path: Path) -> None:
    try:
        with ZipFile(path) as archive:
            library_id = json.loads(archive.read(METADATA_FILENAME)).get("library")
    except FileNotFoundError, BadZipFile, KeyError, ValueError, zlib.error:
        return
    # An old backup has no library id. Protect it at least from a library that never had a photo.
    if library_id != marker.get_library_id() if library_id else not Revision.objects.exists():
        raise ClickException(f"{path} is a backup of another library. Check COLORSEARCH_HOME, or choose another name.")


def _write_archive(archive: ZipFile) -> BackupSummary:
    with ExitStack() as open_files:
        with ExitStack() as snapshot:
            members = _open_snapshot(snapshot, open_files)
            _write_tables(archive)
            photos = Photo.objects.exclude(kind=Photo.Kind.SYNTHETIC)
            counts = Photo.objects.count(), photos.exclude(path="").count()
            originals = set(photos.values_list("file", flat=True))
            originals.update(EarlierOriginal.objects.values_list("file", flat=True))
        for name, content in members.items():
            with _open_member(archive, f"indexes/{name}") as member:
                member.write(content) if isinstance(content, bytes) else shutil.copyfileobj(content, member)
    intact = _write_files(archive, chain(*map(iter_file_names, STORAGE_PREFIXES)))
    return BackupSummary(*counts, len(originals - intact - {""}))


def _open_snapshot(snapshot: ExitStack, open_files: ExitStack) -> dict[str, bytes | IO[bytes]]:
    """Open the index files and a database snapshot under the write locks. Open files stay readable after a merge."""
    members: dict[str, bytes | IO[bytes]] = {}
    with ExitStack() as write_locks:
        all_stores = stores.get_stores()
        for store in all_stores:
            write_locks.enter_context(store.lock_for_writing())
        for store in all_stores:
            entries = tuple(segment.entry for segment in store.get_snapshot().valid_segments)
            for path in (store.get_segment_path(entry.name) for entry in entries):
                members[f"{store.directory.name}/{path.name}"] = open_files.enter_context(path.open("rb"))
            members[f"{store.directory.name}/{MANIFEST_FILENAME}"] = Manifest(1, entries).to_bytes()
        snapshot.enter_context(tables.open_snapshot())
    return members


def _write_tables(archive: ZipFile) -> None:
    metadata = {
        "format": FORMAT_VERSION,
        "library": marker.get_library_id(),
        "migrations": sorted(bootstrap.get_applied_migrations()),
        "last_ids": sequences.get_last_ids(),
    }
    with _open_member(archive, METADATA_FILENAME, ZIP_DEFLATED) as member:
        member.write(json.dumps(metadata).encode())
    with tqdm(desc="Saving the database", unit=" rows", disable=None, leave=False) as progress:
        for model in tables.get_backup_models(apps):
            with _open_member(archive, f"tables/{model._meta.db_table}.jsonl", ZIP_DEFLATED) as member:
                for row_count in tables.dump_table(model, member):
                    progress.update(row_count)


def _write_files(archive: ZipFile, names: Iterable[str]) -> set[str]:
    """Copy the storage files `names` into `archive`. Return the names that match their content's SHA-256."""
    intact = set()
    for name in tqdm(list(names), desc="Saving pictures", unit=" files", disable=None, leave=False):
        with suppress(FileNotFoundError), default_storage.open(name) as file:
            with _open_member(archive, f"storage/{name}") as member:
                digest = hashlib.sha256()
                for block in file.chunks(1 << 18):
                    digest.update(block)
                    member.write(block)
            if digest.hexdigest() == Path(name).stem:
                intact.add(name)
    return intact


def _open_member(archive: ZipFile, name: str, compression: int = ZIP_STORED) -> IO[bytes]:
    member = ZipInfo(name, time.localtime()[:6])
    member.compress_type = compression
    return archive.open(member, "w", force_zip64=True)
