"""JIT compilation of the colour search's two kernel groups, in two processes at the first start."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache

from colorsearch.core.jit import PLANNING_KERNELS, READING_KERNELS, compile_once, is_compiled
from colorsearch.paths import get_home
from colorsearch.tasks.supervisor import build_python_command, run_guarded


@contextmanager
def precompile_in_background() -> Iterator[None]:
    """Compile READING_KERNELS in a child process during a block, unless they are cached."""
    stopping = threading.Event()
    if not is_compiled(READING_KERNELS):
        get_home().mkdir(mode=0o700, parents=True, exist_ok=True)
        # Not `start_thread`, which ends the process on an error: if the child cannot start, a web process compiles.
        threading.Thread(target=run_guarded, args=(build_python_command(__name__), stopping), daemon=True).start()
    try:
        yield
    finally:
        stopping.set()


@cache
def compile_color_search() -> None:
    """Compile or load only the kernels of a plain colour search. Wait if another process is compiling them."""
    _compile_group(PLANNING_KERNELS)
    _compile_group(READING_KERNELS)


def _compile_group(name: str) -> None:
    with compile_once(name):
        from colorsearch.search.color.engine import warmup

        (warmup.warm_up_planning if name == PLANNING_KERNELS else warmup.warm_up_reading)()


if __name__ == "__main__":
    _compile_group(READING_KERNELS)
