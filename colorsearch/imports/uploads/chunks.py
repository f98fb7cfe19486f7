"""Temporary storage of uploaded chunks, in the default storage, which all machines share and none serves.

Each chunk is a file named after its offset, as an object store cannot append.
"""

import io
import shutil
from bisect import bisect_right
from collections.abc import Iterable
from typing import IO, Any

from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage

from colorsearch.imports.sources.entries import SourceError
from colorsearch.library.storage.originals import iter_file_names


def save_chunk(part_id: int, offset: int, content: bytes) -> None:
    default_storage.save(f"{_get_directory(part_id)}/{offset}", ContentFile(content))


def open_upload(part_id: int, size: int) -> IO[bytes]:
    """Return the whole upload, of `size` bytes, as a seekable stream."""
    return io.BufferedReader(_ChunkReader(_get_directory(part_id), size))


def delete_uploads(part_ids: Iterable[int]) -> None:
    for directory in map(_get_directory, part_ids):
        for name in list(iter_file_names(directory)):
            default_storage.delete(name)
        if isinstance(default_storage, FileSystemStorage):
            shutil.rmtree(default_storage.path(directory), ignore_errors=True)  # Includes temporary files from a crash.


def _get_directory(part_id: int) -> str:
    return f"uploads/{part_id}"


class _ChunkReader(io.RawIOBase):
    def __init__(self, directory: str, size: int) -> None:
        self.directory, self.size, self.position = directory, size, 0
        self.start, self.chunk = 0, memoryview(b"")
        self.offsets = sorted(int(name.rpartition("/")[2]) for name in iter_file_names(directory))

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        position = offset + (0, self.position, self.size)[whence]
        if position < 0:
            raise OSError(f"Cannot seek to the negative position {position}.")
        self.position = position
        return position

    def readinto(self, buffer: Any) -> int:
        if self.position >= self.size:
            return 0
        if not self._has_position() and (index := bisect_right(self.offsets, self.position)):
            with default_storage.open(f"{self.directory}/{self.offsets[index - 1]}") as file:
                self.start, self.chunk = self.offsets[index - 1], memoryview(file.read())
        if not self._has_position():
            raise SourceError("Some of the upload is no longer on the server. Upload it again.")
        data = self.chunk[self.position - self.start :][: len(buffer)]
        buffer[: len(data)] = data
        self.position += len(data)
        return len(data)

    def _has_position(self) -> bool:
        return self.start <= self.position < self.start + len(self.chunk)
