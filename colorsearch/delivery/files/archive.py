"""Streaming zip output, one member at a time."""

import io
import shutil
import tempfile
import time
import zipfile
from collections.abc import Iterable, Iterator
from typing import IO

CHUNK_BYTES = 64 * 1024


class _SpoolWriter(io.RawIOBase):
    """A stream that buffers its unsent bytes in `spool`.

    It is seekable, so `zipfile` writes each member's length before its content, which streaming unzippers need.
    """

    def __init__(self, spool: IO[bytes]) -> None:
        self._spool, self._sent_bytes = spool, 0

    def write(self, content: bytes) -> int:  # type: ignore[override]
        return self._spool.write(content)

    def tell(self) -> int:
        return self._sent_bytes + self._spool.tell()

    def seek(self, position: int, whence: int = io.SEEK_SET) -> int:
        return self._sent_bytes + self._spool.seek(position - self._sent_bytes)

    def drain_chunks(self) -> Iterator[bytes]:
        end = self.tell()
        self._spool.seek(0)
        while chunk := self._spool.read(CHUNK_BYTES):
            yield chunk
        self._sent_bytes = end
        self._spool.truncate(self._spool.seek(0))


def stream_zip(files: Iterable[tuple[str, IO[bytes]]]) -> Iterator[bytes]:
    """Yield an uncompressed zip of `files`, and close each. The next is requested only after the last chunk of one.

    If `files` raises, the central directory is never yielded, so no program treats the zip as complete.
    """
    with tempfile.TemporaryFile() as spool:
        writer = _SpoolWriter(spool)
        with zipfile.ZipFile(writer, "w") as archive:
            for name, file in files:
                entry = zipfile.ZipInfo(name, time.gmtime()[:6])
                entry.external_attr = 0o100644 << 16
                with file, archive.open(entry, "w") as member:
                    shutil.copyfileobj(file, member)
                yield from writer.drain_chunks()
        yield from writer.drain_chunks()
