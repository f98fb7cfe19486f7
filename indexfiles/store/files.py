"""File operations with explicit crash guarantees: checksums, locks, fsync and atomic replacement."""

import fcntl
import mmap
import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import mmh3
from filelock import BaseFileLock, Timeout

create_hasher = mmh3.mmh3_x64_128  # The incremental form of `compute_checksum`.


def compute_checksum(content: bytes | mmap.mmap) -> str:
    return mmh3.mmh3_x64_128_digest(content).hex()


@contextmanager
def hold_lock(lock: BaseFileLock, wait: bool) -> Iterator[bool]:
    """Hold `lock` during the block, and yield True. Yield False if it is taken and `wait` is False."""
    try:
        acquired = lock.acquire(blocking=wait, poll_interval=0.02)
    except Timeout:
        yield False
        return
    with acquired:
        yield True


def map_file(file: IO[bytes]) -> mmap.mmap:
    """Map `file` read-only. The file may then be unlinked, but must not be truncated."""
    file.flush()
    return mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ)


def sync_file(file: IO[bytes]) -> None:
    file.flush()
    _sync_descriptor(file.fileno())


def sync_directory(directory: Path) -> None:
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        _sync_descriptor(descriptor)
    finally:
        os.close(descriptor)


@contextmanager
def open_atomically(path: Path, *, durable: bool = True) -> Iterator[IO[bytes]]:
    """Yield a readable and writable temporary file that replaces `path` on success, and is deleted on an exception.

    If `durable`, a power failure leaves the old or the new content, never a mixture; otherwise nothing is fsynced.
    A killed process leaves the temporary file behind: see `delete_temp_files`.
    """
    temp_path = path.with_name(f".{path.stem}.{uuid.uuid4().hex}.tmp")
    try:
        with temp_path.open("x+b") as file:
            yield file
            if durable:
                sync_file(file)
        temp_path.replace(path)
    except BaseException:
        temp_path.unlink(missing_ok=True)
        raise
    if durable:
        sync_directory(path.parent)  # Without this fsync, a power failure can undo the rename.


def delete_temp_files(directory: Path, stem: str = "*") -> None:
    """Delete the temporary files that crashes left for targets named `stem`. No writer of those may be running."""
    for path in (*directory.glob(f".{stem}.*.tmp"), *directory.glob(f"{stem}.draft")):  # 0.2.0 used ".draft".
        path.unlink(missing_ok=True)


def replace_file(path: Path, content: bytes) -> None:
    """Atomically replace `path` with `content`. The caller must hold a lock that excludes other writers of `path`."""
    delete_temp_files(path.parent, path.stem)
    with open_atomically(path) as file:
        file.write(content)


def _sync_descriptor(descriptor: int) -> None:
    os.fsync(descriptor)
    if hasattr(fcntl, "F_FULLFSYNC"):  # On macOS, fsync leaves the bytes in the drive's cache.
        with suppress(OSError):  # Network drives do not have it.
            fcntl.fcntl(descriptor, fcntl.F_FULLFSYNC)
