"""Context managers that suspend the garbage collector, to shorten start-up."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager


@contextmanager
def freeze_allocations() -> Iterator[None]:
    """Suspend collection during a block of imports, then exclude its objects from all collections, even at exit."""
    with suspend_gc():
        try:
            yield
        finally:
            gc.freeze()


@contextmanager
def suspend_gc() -> Iterator[None]:
    """Suspend collection during a block that allocates millions of objects, where it would add a third to the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
