"""Restoring a backup into a new library. A restore that fails or is killed can be run again.

Rows are inserted after the files, in one transaction. Until the end, a marker file blocks other commands.
"""

import json
import re
import shutil
import zlib
from itertools import batched
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from click import ClickException
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.core.management.color import no_style
from django.db import connection, transaction
from django.db.migrations.executor import MigrationExecutor
from tqdm import tqdm

from colorsearch import bootstrap
from colorsearch.backups import FORMAT_VERSION, METADATA_FILENAME, tables
from colorsearch.delivery.models import ClientLink
from colorsearch.indexing import cleanup, repair, stores
from colorsearch.library import changelog, keywords, locks, sequences
from colorsearch.library.db_utils import SQL_BATCH_SIZE, fetch_ids
from colorsearch.library.models import Album, Photo, PublishedIndex, Token
from colorsearch.library.storage import marker
from colorsearch.paths import RESTORE_MARKER
from colorsearch.products.models import Product
from indexfiles.store import files

MEMBER_PATTERN = re.compile(r"backup\.json|tables/\w+\.jsonl|indexes(/\w[\w .-]*){2}|storage(/\w[\w.-]*)+")
CONTENT_TABLES = {model._meta.db_table for model in (Photo, Album, Product)}  # Rows here mean that a library is in use.
NEW_LIBRARY_ADVICE = "Restore into a new COLORSEARCH_HOME, or a new database."


class RestoreError(ClickException):
    """A backup that is damaged, or does not fit this library."""


def restore_backup(path: Path) -> None:
    try:
        with ZipFile(path) as archive, locks.acquire_lock("migrate"):
            metadata = _read_metadata(archive)
            marker_path = settings.HOME / RESTORE_MARKER
            if not (_has_content() and marker_path.exists() and marker_path.read_bytes() == _compute_checksum(archive)):
                _load_archive(archive, metadata, marker_path)
            _finish_restore(metadata)
            marker_path.unlink()
    except (BadZipFile, zlib.error, EOFError, json.JSONDecodeError) as error:
        raise RestoreError(f"{path} is damaged, or is not a backup: {error}. No photo was restored.") from error


def _load_archive(archive: ZipFile, metadata: dict, marker_path: Path) -> None:
    migrations = {(app, name) for app, name in metadata["migrations"]}
    executor = MigrationExecutor(connection)
    _check_compatibility(executor, migrations)
    backup_id, storage_id = metadata.get("library"), marker.read_marker()
    if backup_id and storage_id and backup_id != storage_id and marker.is_storage_used():
        raise RestoreError("The storage holds another library's pictures. Give COLORSEARCH_STORAGE a new place.")
    files.replace_file(marker_path, _compute_checksum(archive))
    marker.write_marker(backup_id or storage_id or "")
    _restore_files(archive)
    targets = list({app: (app, name) for app, name in sorted(migrations)}.values())  # Each app's last migration.
    executor.migrate(targets)
    _restore_rows(archive, tables.get_backup_models(executor.loader.project_state(targets).apps))


def _finish_restore(metadata: dict) -> None:
    """Migrate, and rebuild the data that is derived from the rows. This is idempotent."""
    bootstrap.apply_migrations()
    marker.claim_storage()
    # The backup cannot record which of these were revoked after it was written.
    ClientLink.objects.filter_active().update(enabled=False)
    Token.objects.update(enabled=False)
    # Old backups have no `last_ids`, but their change log names the most recently deleted photos.
    sequences.advance_sequences(metadata.get("last_ids") or {Photo._meta.db_table: changelog.get_max_photo_id()})
    for batch in batched(fetch_ids(Photo.objects.all()).tolist(), SQL_BATCH_SIZE):
        with transaction.atomic():
            keywords.reindex_photos(batch)
    PublishedIndex.objects.all().delete()  # A shared index is then published afresh, from the restored files.
    while cleanup.process_removals():
        pass
    for step in stores.get_indexed_steps():
        repair.repair_index(step, progress=True)


def _read_metadata(archive: ZipFile) -> dict:
    names = archive.namelist()
    if METADATA_FILENAME not in names or not all(map(MEMBER_PATTERN.fullmatch, names)):
        raise BadZipFile("it has other files than `colorsearch backup` writes")
    metadata = json.loads(archive.read(METADATA_FILENAME))
    if metadata["format"] > FORMAT_VERSION:
        raise RestoreError(f"This backup has format {metadata['format']}. Upgrade Colorsearch to restore it.")
    return metadata


def _compute_checksum(archive: ZipFile) -> bytes:
    listing = [(member.filename, member.CRC) for member in archive.infolist()]
    return files.compute_checksum(repr(listing).encode()).encode()


def _has_content() -> bool:
    with connection.cursor() as cursor:
        for table in CONTENT_TABLES.intersection(connection.introspection.table_names()):
            cursor.execute(f"SELECT 1 FROM {table} LIMIT 1")
            if cursor.fetchone():
                return True
    return False


def _check_compatibility(executor: MigrationExecutor, migrations: set[tuple[str, str]]) -> None:
    if migrations - executor.loader.disk_migrations.keys():
        raise RestoreError("A later release made this backup. Upgrade Colorsearch to restore it.")
    if _has_content():
        raise RestoreError(f"This library is not empty, and nothing in it is replaced. {NEW_LIBRARY_ADVICE}")
    if executor.loader.applied_migrations.keys() - migrations:
        raise RestoreError(
            f"An earlier release made this backup, and this library has newer tables. {NEW_LIBRARY_ADVICE}"
        )


def _restore_files(archive: ZipFile) -> None:
    for name in tqdm(archive.namelist(), desc="Restoring files", unit=" files", disable=None, leave=False):
        kind, _, relative_path = name.partition("/")
        with archive.open(name) as member:
            if kind == "storage":
                default_storage.save(relative_path, ContentFile(member.read()))  # A full read verifies the CRC first.
            elif kind == "indexes":
                target = settings.INDEX_DIRECTORY / relative_path
                target.parent.mkdir(parents=True, exist_ok=True)
                with files.open_atomically(target) as file:
                    shutil.copyfileobj(member, file)


def _restore_rows(archive: ZipFile, models: list) -> None:
    with transaction.atomic(), connection.cursor() as cursor:  # Foreign keys are checked at the commit.
        for model in tqdm(models, desc="Restoring the database", unit=" tables", disable=None, leave=False):
            cursor.execute(f"DELETE FROM {connection.ops.quote_name(model._meta.db_table)}")
            if (name := f"tables/{model._meta.db_table}.jsonl") not in archive.NameToInfo:
                raise BadZipFile(f"it lacks {name}")
            with archive.open(name) as member:
                tables.load_table(model, member)
        for statement in connection.ops.sequence_reset_sql(no_style(), models):
            cursor.execute(statement)
