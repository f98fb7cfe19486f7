"""A disk cache for constant lookup tables, stored with the compiled kernels so that short commands start sooner."""

import os
import pickle
from collections.abc import Callable
from contextlib import suppress
from functools import cache, wraps
from pathlib import Path

from extraction.files import write_atomically

DIRECTORY_VARIABLE = "COLOR_TABLES_DIR"  # Must name a different directory for each version of the source.


def cache_on_disk[Table](build: Callable[[], Table]) -> Callable[[], Table]:
    """Cache the result of `build` in memory and, if DIRECTORY_VARIABLE is set, in a file named after the function."""

    @cache
    @wraps(build)
    def load_table() -> Table:
        if DIRECTORY_VARIABLE not in os.environ:
            return build()
        path = Path(os.environ[DIRECTORY_VARIABLE], f"{build.__name__}.table")
        with suppress(OSError, EOFError, pickle.UnpicklingError):
            return pickle.loads(path.read_bytes())
        table = build()
        with suppress(OSError):
            path.parent.mkdir(parents=True, exist_ok=True)
            write_atomically(path, pickle.dumps(table, protocol=4))  # Protocol 5 would leave arrays unaligned.
        return table

    return load_table
