"""Distinguish transient infrastructure errors, after which a retry may succeed, from errors of the work itself."""

import errno

from django.db import InterfaceError, OperationalError

from colorsearch.library.storage.originals import StorageError

RESOURCE_ERRNOS = {errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EMFILE, errno.ENFILE, errno.ENOMEM}
SQLITE_BAD_STATEMENT = 1
POSTGRESQL_LIMIT_EXCEEDED = "54"  # A class of SQLSTATE codes, as for a value too long to be indexed.
POSTGRESQL_DEADLOCK = "40P01"


class OutageError(OSError):
    """A resource that every photo needs, such as an index directory or a model file, is unusable."""


def is_outage(error: BaseException) -> bool:
    if isinstance(error, OperationalError):  # Both databases also report some bad statements in this way.
        state = getattr(error.__cause__, "sqlstate", None) or ""
        code = getattr(error.__cause__, "sqlite_errorcode", None)
        return code != SQLITE_BAD_STATEMENT and not state.startswith(POSTGRESQL_LIMIT_EXCEEDED)
    is_exhausted = getattr(error, "errno", None) in RESOURCE_ERRNOS
    return is_exhausted or isinstance(error, OutageError | StorageError | InterfaceError)


def is_deadlock(error: BaseException) -> bool:
    """Return True if PostgreSQL aborted the transaction to resolve a deadlock. It can be retried immediately."""
    return getattr(error.__cause__, "sqlstate", None) == POSTGRESQL_DEADLOCK
