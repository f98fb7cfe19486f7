"""Library-wide named locks: advisory locks with PostgreSQL, otherwise file locks in the home directory.

The locks are reentrant per thread, and are released when their process dies.
"""

import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import cache

from django.conf import settings
from django.db import Error, connection
from filelock import FileLock

from indexfiles.store.files import hold_lock

NAMESPACE = 0x636F6C72  # Separates these advisory locks from those of other programs in the database.


def acquire_lock(name: str, wait: bool = True) -> AbstractContextManager[bool]:
    """Hold the lock `name` during a block. Yield False if another holder has it and `wait` is False."""
    if connection.vendor == "postgresql":
        return _hold_advisory_lock(name, wait)
    return hold_lock(_get_file_lock(name), wait)


@contextmanager
def _hold_advisory_lock(name: str, wait: bool) -> Iterator[bool]:
    def call_sql(function: str) -> object:
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s, %s)", [NAMESPACE, zlib.crc32(name.encode()) >> 1])
            return cursor.fetchone()[0]

    if call_sql("pg_advisory_lock" if wait else "pg_try_advisory_lock") is False:
        yield False
        return
    try:
        yield True
    finally:
        try:
            call_sql("pg_advisory_unlock")
        except Error:
            with suppress(Error):
                connection.close()  # Closing the connection also releases the lock.


@cache
def _get_file_lock(name: str) -> FileLock:
    return FileLock(settings.HOME / "locks" / name)
