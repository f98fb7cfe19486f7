"""Open a file that is indexed in place in a user's directory, where it may have been replaced since its import."""

import hashlib
import os
from typing import IO

from colorsearch.library.storage.paths import to_disk_path
from extraction.decoding import UnreadableImageError

MAX_CACHE_SIZE = 4096  # Verified files. Indexing opens each file several times in a row.

_verified: set[tuple] = set()


def open_verified(path: str, digest: str) -> IO[bytes]:
    """Open `path`. Raise UnreadableImageError if its SHA-256 is not `digest`, so no photo shows another's image."""
    stream = to_disk_path(path).open("rb")
    stat = os.fstat(stream.fileno())
    cache_key = (digest, stat.st_dev, stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns)
    if digest and cache_key not in _verified:
        if hashlib.file_digest(stream, "sha256").hexdigest() != digest:
            stream.close()
            raise UnreadableImageError("The file has changed since it was imported. Import its folder again.")
        if len(_verified) >= MAX_CACHE_SIZE:
            _verified.clear()
        _verified.add(cache_key)
        stream.seek(0)
    return stream
