"""Coordination of JIT compilation: one process compiles each kernel group, and the others load it from the cache."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path

from filelock import FileLock

from colorsearch.garbage_collection import suspend_gc
from colorsearch.paths import get_home

PLANNING_KERNELS, READING_KERNELS = "planning", "reading"  # The halves of a colour search.
# The first search result needs these groups, so other work waits while they compile.
PRIORITY_KERNELS = (PLANNING_KERNELS, READING_KERNELS, "color stage")


def is_compiled(name: str) -> bool:
    return _get_marker_path(name).exists()


@contextmanager
def compile_once(name: str) -> Iterator[None]:
    """Wrap a block that runs kernel group `name`. Until it has completed once, a lock admits one process at a time."""
    if not is_compiled(name):
        if name not in PRIORITY_KERNELS:
            _wait_for_priority_kernels()
        with _get_lock(name):
            if not is_compiled(name):
                with suspend_gc() if name in PRIORITY_KERNELS else nullcontext():  # Faster, but uses more memory.
                    yield
                with suppress(OSError):  # numba cannot write its cache there either.
                    _get_marker_path(name).parent.mkdir(parents=True, exist_ok=True)
                    _get_marker_path(name).touch()
                return
        _wait_for_priority_kernels()
    yield


def _wait_for_priority_kernels() -> None:
    for name in PRIORITY_KERNELS:
        with _get_lock(name):
            pass


def _get_lock(name: str) -> FileLock:
    return FileLock(get_home() / "locks" / f"compile-{name}")


def _get_marker_path(name: str) -> Path:
    return Path(os.environ["NUMBA_CACHE_DIR"], f"{name}.compiled")
