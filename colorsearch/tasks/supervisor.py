"""A supervisor: it restarts child processes that die, and none outlives it, even after kill -9."""

import logging
import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

GRACE_SECONDS = 10
MAX_BACKOFF_SECONDS = 30  # Between restarts of a child that keeps failing.
# Leads the child's process group. When this process closes its stdin or dies, it kills the whole group.
GUARD_COMMAND = ["/bin/sh", "-c", "trap '' HUP INT TERM; read -r _; kill -s KILL 0"]
SUPERVISOR_PID_VARIABLE = "SUPERVISOR_PID"

logger = logging.getLogger(__name__)


def build_python_command(module: str, *arguments: object) -> list[str]:
    """Return the command that runs `module`. `-P` keeps the working directory off the import path."""
    return [sys.executable, "-P", "-m", module, *map(str, arguments)]


def start_thread(target: Callable[..., object], *arguments: object, daemon: bool = True) -> threading.Thread:
    """Run `target(*arguments)` in a thread that the process depends on.

    If `target` raises, the error is logged and the process exits with status 1, so that its supervisor restarts it.
    """

    def run_target() -> None:
        try:
            target(*arguments)
        except BaseException:
            logger.exception("Thread %s failed, so process %d exits.", thread.name, os.getpid())
            os._exit(1)

    thread = threading.Thread(target=run_target, name=target.__name__, daemon=daemon)
    thread.start()
    return thread


@contextmanager
def supervise_commands(commands: Sequence[Sequence[str]]) -> Iterator[None]:
    """Keep each command running during a block. Then send SIGTERM, and SIGKILL after GRACE_SECONDS."""
    stopping = threading.Event()
    threads = [start_thread(_run_with_restarts, command, stopping) for command in commands]
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join()


@contextmanager
def handle_stop_signals() -> Iterator[Callable[[], None]]:
    """Let SIGINT and SIGTERM end the block without an error. Yield a function that blocks until then."""

    def wait_for_signal() -> None:
        while True:
            time.sleep(1)  # A signal that lands on another thread is only handled once this one wakes.

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    signal.signal(signal.SIGINT, signal.default_int_handler)  # Shells start background jobs with it ignored.
    with suppress(KeyboardInterrupt):
        yield wait_for_signal


def exit_with_parent(parent_pid: int) -> None:
    """Exit when process `parent_pid` is no longer the parent, in case the guard process was killed with it."""

    def watch_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(1)
        os._exit(1)

    start_thread(watch_parent)


def exit_with_supervisor() -> None:
    exit_with_parent(int(os.environ.get(SUPERVISOR_PID_VARIABLE, os.getppid())))


def _run_with_restarts(command: Sequence[str], stopping: threading.Event) -> None:
    """Run `command` repeatedly until `stopping` is set, with exponential backoff while it keeps failing."""
    backoff = 0.0
    while not stopping.wait(backoff):
        started = time.monotonic()
        try:
            status = run_guarded(command, stopping)
        except OSError as error:  # Out of memory or of processes, perhaps not for long.
            status = error.errno or 1
        if not stopping.is_set():
            logger.warning("`%s` ended with status %s, and is being restarted.", " ".join(command), status)
        failing = status > 0 and time.monotonic() - started < MAX_BACKOFF_SECONDS
        backoff = min(max(2 * backoff, 0.5), MAX_BACKOFF_SECONDS) if failing else 0.1


def run_guarded(command: Sequence[str], stopping: threading.Event) -> int:
    """Run `command` until it exits or `stopping` is set, and return its exit status. It cannot outlive this process."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))}
    environment[SUPERVISOR_PID_VARIABLE] = str(os.getpid())
    with subprocess.Popen(GUARD_COMMAND, stdin=subprocess.PIPE, process_group=0) as guard:
        child = subprocess.Popen(command, stdin=subprocess.DEVNULL, process_group=guard.pid, env=environment)
        while child.poll() is None and guard.poll() is None and not stopping.wait(0.05):
            pass
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(GRACE_SECONDS)
        with suppress(ProcessLookupError, PermissionError):  # Nothing is left of the group.
            os.killpg(guard.pid, signal.SIGKILL)
    return child.wait()
