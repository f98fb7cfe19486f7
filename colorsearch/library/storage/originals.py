"""Original files: either in place in the user's directories, or stored once in the storage under their digest."""

import errno
import hashlib
import shutil
from collections.abc import Collection, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import IO, Any

from django.core.files import File
from django.core.files.storage import FileSystemStorage, default_storage

from colorsearch.library.models import Photo, Removal
from colorsearch.library.storage import in_place
from extraction.decoding import UnreadableImageError
from indexfiles.store.files import open_atomically

ORIGINALS_PREFIX = "originals/"
MARKER = "colorsearch-library"  # See marker.py.

_existence_checks = ThreadPoolExecutor(8, "exists")  # Parallel, as each S3 request has a high latency.


class StorageError(OSError):
    """The storage is full or unreachable. No image caused that, so the work is retried later."""


class AtomicFileSystemStorage(FileSystemStorage):
    """File system storage that replaces files atomically, like an object store.

    Without its marker file the directory is an empty mount point: nothing is written there, and no file counts as lost.
    """

    def __init__(self, **options: Any) -> None:
        super().__init__(allow_overwrite=True, **options)

    def delete(self, name: str) -> None:
        self._require_marker()
        super().delete(name)

    def listdir(self, path: str) -> tuple[list[str], list[str]]:  # type: ignore[override]
        self._require_marker()
        return super().listdir(path)

    def _require_marker(self) -> None:
        if not self.exists(MARKER):
            raise StorageError(f"The storage ({self.location}) has lost its file {MARKER}. Is it mounted?")

    def _open(self, name: str, mode: str = "rb") -> File:
        try:
            return super()._open(name, mode)  # type: ignore[misc]
        except OSError as error:
            self._require_marker()
            if error.errno in (errno.EIO, errno.ESTALE, errno.ENOTCONN):  # As from a network drive that is down.
                raise StorageError(error.errno, f"The storage cannot be read: {error.strerror}") from error
            raise

    def _save(self, name: str, content: File) -> str:
        if name != MARKER:
            self._require_marker()
        try:
            self._write(name, content)
        except OSError as error:
            raise StorageError(error.errno, f"The storage cannot be written: {error.strerror}") from error
        return name

    def _write(self, name: str, content: File) -> None:
        path = Path(self.path(name))
        path.parent.mkdir(parents=True, exist_ok=True)
        with open_atomically(path, durable=not name.startswith("renditions/")) as file:  # Those can be rendered again.
            shutil.copyfileobj(content, file)


def store_original(stream: IO[bytes], suffix: str = "") -> str:
    """Store the seekable `stream` unless identical content is stored, and return the name for `Photo.file`.

    Until a photo has that name, deleting another with the same content removes the file: see `lock_originals`.
    """
    digest = compute_digest(stream)
    name = f"{ORIGINALS_PREFIX}{digest[:2]}/{digest}{suffix}"
    if default_storage.exists(name):
        Removal.objects.filter(file=name).update(file="")  # Cancel its removal, or wait for a running one.
    if not default_storage.exists(name):
        stream.seek(0)
        default_storage.save(name, File(stream))
    return name


def lock_originals(names: Collection[str]) -> bool:
    """Prevent the removal of the files `names` during this transaction. Return False if one is already removed."""
    if not names:
        return True
    # A concurrent deletion of these photos blocks. An earlier one has left a `Removal` row, or has completed.
    used = Photo.objects.filter(file__in=names).select_for_update().order_by("id").values_list("file", flat=True)
    unused = set(names).difference(used)
    Removal.objects.filter(file__in=unused).update(file="")
    return all(_existence_checks.map(default_storage.exists, unused))


def open_original(photo: Photo) -> IO[bytes]:
    try:
        return in_place.open_verified(photo.path, photo.digest) if photo.path else default_storage.open(photo.file)
    except (FileNotFoundError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        raise UnreadableImageError(f"The file cannot be read: {error.strerror or 'it is missing'}.") from error


def compute_digest(stream: IO[bytes], algorithm: Any = hashlib.sha256) -> str:
    """Return the hex digest of the whole content of the seekable `stream`."""
    stream.seek(0)
    digest = algorithm()
    while block := stream.read(1 << 18):
        digest.update(block)
    return digest.digest().hex()


def iter_file_names(directory: str = "") -> Iterator[str]:
    """Yield the name of every stored file under `directory`, recursively, except temporary files."""
    try:
        subdirectories, names = default_storage.listdir(directory)
    except FileNotFoundError:
        return
    prefix = f"{directory}/" if directory else ""
    yield from (prefix + name for name in names if not name.startswith("."))
    for subdirectory in subdirectories:
        yield from iter_file_names(prefix + subdirectory)
