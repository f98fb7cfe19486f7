"""Upload sessions: the browser registers its files, and then sends each in chunks."""

import shutil
from collections.abc import Sequence
from datetime import timedelta
from posixpath import basename
from typing import IO, Any

from django.core.files.storage import FileSystemStorage, default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from pydantic import BaseModel, Field

from colorsearch.imports import lifecycle
from colorsearch.imports.flickr import names
from colorsearch.imports.models import Import, ImportLogEntry, ImportPart
from colorsearch.imports.sources import exclusions, sidecars
from colorsearch.imports.sources.entries import (
    FileEntry,
    FileKind,
    classify_name,
    is_export_directory,
    make_memory_entry,
    make_skipped_entry,
)
from colorsearch.imports.uploads import chunks
from colorsearch.library import locks
from colorsearch.library.models import Photo
from colorsearch.tasks import celery
from extraction import decoding

MAX_ZIP_BYTES = 1024**4
MAX_CHUNK_BYTES = 32 * 1024**2
UPLOAD_RETENTION = timedelta(days=14)  # For unfinished uploads.
UNREAD_KINDS = (FileKind.VIDEO, FileKind.SKIPPED, FileKind.OTHER_JSON)  # Never sent. Includes Flickr's mail.
State = ImportPart.State


class UploadRejectedError(Exception):
    """An upload or chunk is rejected. The message is shown to the user."""


class UploadFileSchema(BaseModel):
    name: str = Field(min_length=1, max_length=2000, pattern=r"^[^\x00]*$")  # "name/" is a skipped directory.
    size: int = Field(ge=0, lt=2**62)
    modified: int = Field(0, gt=-(2**62), lt=2**62)
    library: bool = False  # A directory of a library's own files, which the browser has excluded.


class UploadRequest(BaseModel):
    import_id: int | None = Field(None, ge=1, lt=2**62)
    publish: bool = True
    restore: bool = False
    albums: bool = False
    with_records: bool = False  # The selection has Flickr records, possibly in a later request.
    files: list[UploadFileSchema] = Field(min_length=1, max_length=1000)


def build_entry(part: ImportPart) -> FileEntry:
    """Return the entry for the uploaded `part`. An image's includes the sidecars and raw files in its import."""
    entry = _make_entry(part)
    if entry.kind != FileKind.IMAGE or not part.family:
        return entry
    group = part.run.parts.filter(family=part.family).exclude(name=part.name).exclude(state__in=ImportPart.STOPPED)
    others = [
        _make_entry(other) if other.sheet is None else make_memory_entry(other.name, bytes(other.sheet))
        for other in group.order_by("id")
        if other.sheet is not None or _make_entry(other).kind == FileKind.IMAGE
    ]
    return next(sidecars.group_entries([entry, *others]))


@transaction.atomic
def register_uploads(upload: UploadRequest, user: Any) -> list[ImportPart]:
    """Return a part for each file of `upload`. A file that is registered again resumes its earlier part."""
    _expire_uploads()
    file_keys = [(file.name, file.size, file.modified) for file in upload.files]
    run = _get_or_create_import(upload, file_keys, user)
    existing = run.parts.filter(uploaded=True, name__in=[name for name, *_ in file_keys]).exclude(state=State.FAILED)
    lifecycle.resume_parts(existing.filter(state=State.CANCELLED))
    logged = ImportLogEntry.objects.filter(part__in=existing, origin__isnull=False)
    deleted = logged.exclude(origin__photo__in=Photo.objects.exclude_deleted())
    outdated = existing.filter(state=State.DONE, id__in=deleted.values("part"))
    outdated.delete()  # Uploaded again, so that the report shows the current outcome for those photos.
    parts = {(part.name, part.size, part.modified): part for part in existing}
    with_records = upload.with_records or is_export_directory((), (basename(name) for name, *_ in file_keys))
    new = {key: _make_part(run, *key, with_records) for key in file_keys if key not in parts}
    for key, file in zip(file_keys, upload.files, strict=True):
        if file.library and key in new:
            new[key].state, new[key].error = State.FAILED, exclusions.LIBRARY_REASON
    if isinstance(default_storage, FileSystemStorage) and default_storage.exists(""):
        needed = sum(part.size for part in new.values() if part.state == State.UPLOADING)
        if needed > (free := shutil.disk_usage(default_storage.path("")).free):
            raise UploadRejectedError(
                f"The files take {needed / 1e9:,.1f} GB, and the server has {free / 1e9:,.1f} GB free."
            )
    ImportPart.objects.bulk_create(new.values())
    celery.wake_workers()
    return [parts.get(key) or new[key] for key in file_keys]


def get_writable_imports(user: Any) -> QuerySet:
    """Return the imports that `user` may upload to: their own, as an upload gets its import's permissions."""
    return Import.objects.all() if user.is_superuser else Import.objects.filter(user=user)


def append_chunk(part_id: int, offset: int, chunk: IO[bytes], length: int) -> int:
    """Store `chunk` if `offset` is the next expected one, so resending is safe. Return the total bytes received."""
    if length > MAX_CHUNK_BYTES:
        raise UploadRejectedError(f"A chunk is larger than the limit of {MAX_CHUNK_BYTES // 1024**2} MB.")
    content = chunk.read(length)  # Read before locking, or a stalled connection would hold the lock.
    with locks.acquire_lock("uploads"):
        part = ImportPart.objects.filter(id=part_id, uploaded=True).exclude(state__in=ImportPart.STOPPED).first()
        if not part:
            raise UploadRejectedError("The import was cancelled or has failed.")
        if part.state != State.UPLOADING:
            return part.size
        if offset + len(content) > part.size:
            raise UploadRejectedError(f"{part.name} has grown since its upload began.")
        if offset != part.received or not content:
            return part.received
        chunks.save_chunk(part.id, offset, content)
        received = offset + len(content)
        state = State.WAITING if received == part.size else State.UPLOADING
        uploading = ImportPart.objects.filter(id=part.id, state=State.UPLOADING)
        # A complete sidecar is stored on its part, where the import's images look it up.
        is_sidecar = state == State.WAITING and _make_entry(part).kind == FileKind.SIDECAR
        sidecar = chunks.open_upload(part.id, part.size).read() if is_sidecar else None
        uploading.update(received=received, state=state, sheet=sidecar, touched_at=timezone.now())
    if state == State.WAITING:
        celery.wake_workers()
    return received


def _get_or_create_import(upload: UploadRequest, file_keys: Sequence[tuple[str, int, int]], user: Any) -> Import:
    options = {"publish": upload.publish, "restore": upload.restore, "albums": upload.albums, "user": user}
    if upload.import_id:
        if run := get_writable_imports(user).filter(id=upload.import_id).first():
            return run
        raise UploadRejectedError("This import has been deleted, or is not yours. Start a new one.")
    unfinished = ImportPart.objects.filter(state=State.UPLOADING, run__in=Import.objects.filter(**options))
    for part in unfinished.filter(name__in=[name for name, *_ in file_keys]):
        if (part.name, part.size, part.modified) in file_keys:
            return part.run
    top_names = dict.fromkeys(name.partition("/")[0] for name, *_ in file_keys)
    return Import.objects.create(title=lifecycle.format_title(list(top_names)), **options)


def _make_part(run: Import, name: str, size: int, modified: int, with_records: bool) -> ImportPart:
    file_name = basename(name)
    in_export = with_records or names.is_original(file_name) or is_export_directory(name.split("/"), ())
    part = ImportPart(run=run, name=name, size=size, modified=modified, uploaded=True, in_export=in_export)
    part.family, kind = sidecars.compute_group_key(name), _make_entry(part).kind
    if kind in UNREAD_KINDS:
        part.received = size
        return part
    try:
        if kind == FileKind.SIDECAR and size > sidecars.MAX_SIDECAR_BYTES:
            raise UploadRejectedError(sidecars.TOO_LARGE)
        if kind != FileKind.ZIP or not size:
            decoding.check_byte_count(size)
        elif size > MAX_ZIP_BYTES:
            raise UploadRejectedError(f"The zip is larger than the limit of {MAX_ZIP_BYTES // 1024**4} TB. Split it.")
        part.state = State.UPLOADING
    except (decoding.UnreadableImageError, UploadRejectedError) as error:
        part.state, part.error = State.FAILED, str(error)
    return part


def _make_entry(part: ImportPart) -> FileEntry:
    if reason := exclusions.get_parent_skip_reason(part.name):
        return make_skipped_entry(part.name.removesuffix("/"), reason)
    if part.name.endswith("/"):  # The browser excluded it by its contents or siblings.
        return make_skipped_entry(part.name.removesuffix("/"), exclusions.APP_DATA_REASON)
    name = basename(part.name)
    return FileEntry(
        part.name, name, classify_name(name), part.size, part.in_export, lambda: chunks.open_upload(part.id, part.size)
    )


def _expire_uploads() -> None:
    uploads = ImportPart.objects.filter(uploaded=True, state__in=[State.UPLOADING, *ImportPart.STOPPED])
    stale = uploads.filter(touched_at__lt=timezone.now() - UPLOAD_RETENTION).exclude(state=State.FAILED, received=0)
    chunks.delete_uploads(stale.values_list("id", flat=True))
    stale.update(state=State.FAILED, received=0, error="It was left unfinished. Upload it again.")
