"""Inspection of an image file before import: header, digests and storage. Workers decode it later."""

import shutil
import tempfile
import threading
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import PurePath
from typing import IO

from django.conf import settings
from django.db import connection

from colorsearch.imports.flickr import names
from colorsearch.imports.sources import sidecars
from colorsearch.imports.sources.entries import FileEntry
from colorsearch.library.identity import InspectedImage, inspect_image
from colorsearch.library.models import Photo
from colorsearch.library.storage import originals
from colorsearch.library.storage.originals import open_original
from extraction import decoding
from extraction.identity.digest import compute_pixel_digest

SPOOL_BYTES = 8 * 1024**2
WRITER_COUNT = 6  # Threads. Storing is I/O-bound: it waits for fsync or the object store.

_writers = ThreadPoolExecutor(WRITER_COUNT, "storing")
_writer_slots = threading.Semaphore(WRITER_COUNT)  # Bounds the number of spooled copies in memory.


@dataclass(frozen=True)
class InspectedFile:
    entry: FileEntry
    orientation: int
    picture_digest: str
    sidecar: dict = field(default_factory=dict)  # Sidecar metadata, by Photo field.
    remark: str = ""
    digest: str = ""
    file: str = ""  # Storage name; empty if the file is indexed in place.

    @cached_property
    def stem(self) -> str:
        return names.get_media_stem(self.entry.name)

    @cached_property
    def signature(self) -> InspectedImage:
        """The decoded signature, needed only if the file may replace a photo's pixels. Raises UnreadableImageError."""
        with self.open() as stream:
            return inspect_image(stream)

    def open(self) -> IO[bytes]:
        return open_original(Photo(file=self.file, path="" if self.file else self.entry.location, digest=self.digest))


def inspect_file(entry: FileEntry) -> Future[InspectedFile]:
    """Inspect `entry` and start storing it. File errors are raised at once, storage errors by the future."""
    decoding.check_byte_count(entry.size)
    with entry.open() as source, ExitStack() as on_error:
        if entry.path and not settings.SHARED_STORAGE:  # Other machines could not read the directory.
            future: Future[InspectedFile] = Future()
            future.set_result(replace(read_header(entry, source), digest=originals.compute_digest(source)))
            return future
        copy = on_error.enter_context(tempfile.SpooledTemporaryFile(SPOOL_BYTES, dir=str(settings.HOME)))
        shutil.copyfileobj(source, copy)
        image = read_header(entry, copy)
        on_error.pop_all()
    _writer_slots.acquire()
    return _writers.submit(_store_and_release, image, copy)


def read_header(entry: FileEntry, content: IO[bytes]) -> InspectedFile:
    """Read the header and sidecars of `entry`. Raise UnreadableImageError if it is not an image or is too large."""
    return InspectedFile(entry, *read_orientation_and_digest(content), *sidecars.read_values(entry))


def read_orientation_and_digest(content: IO[bytes]) -> tuple[int, str]:
    with decoding.open_image(content) as header:
        orientation = header.orientation
    return orientation, compute_pixel_digest(content, orientation)


def store_file(image: InspectedFile, content: IO[bytes]) -> InspectedFile:
    file = originals.store_original(content)
    return replace(image, digest=PurePath(file).name, file=file)


def _store_and_release(image: InspectedFile, copy: IO[bytes]) -> InspectedFile:
    try:
        with copy:
            return store_file(image, copy)
    finally:
        _writer_slots.release()
        connection.close()
