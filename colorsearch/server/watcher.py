"""The directory watcher: file system events, and periodic scans for the changes that they miss."""

import logging
import os
import sys
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from queue import SimpleQueue

from django.conf import settings
from django.db import Error, connection
from watchdog import events
from watchdog.observers import Observer

from colorsearch.imports import lifecycle
from colorsearch.server.directory_state import DirectoryState
from colorsearch.tasks.supervisor import start_thread

TICK_SECONDS = 0.25
RESCAN_SECONDS = 30  # The minimum interval. Network drives and symlinked directories send no events.
RESCAN_TIME_FRACTION = 0.005  # The maximum fraction of time spent on periodic scans.
TRIGGERED_SCAN_TIME_FRACTION = 0.2  # The same, for scans after a subdirectory event or lost events.
EVENT_TYPES = [
    *(events.FileCreatedEvent, events.FileModifiedEvent, events.FileAttribEvent, events.FileClosedEvent),
    *(events.FileMovedEvent, events.FileDeletedEvent, events.EventsLostEvent),
    *(events.DirCreatedEvent, events.DirMovedEvent, events.DirDeletedEvent),
]

logger = logging.getLogger(__name__)


@contextmanager
def watch_directories(directories: Sequence[Path], albums: bool = False) -> Iterator[None]:
    """Queue an import of `directories`, and of every change to them during a block."""
    stopping = threading.Event()
    threads = [start_thread(_watch_directory, path.resolve(), albums, stopping) for path in directories]
    try:
        yield
    finally:
        stopping.set()
        for thread in threads:
            thread.join(1)  # A network drive may hang it.


class _EventQueue(events.FileSystemEventHandler, SimpleQueue[events.FileSystemEvent]):
    def on_any_event(self, event: events.FileSystemEvent) -> None:
        self.put(event)


def _watch_directory(root: Path, albums: bool, stopping: threading.Event) -> None:
    """Watch `root` until `stopping` is set, and start again after an error or when it is replaced."""
    while not stopping.is_set():
        try:
            if identity := _get_identity(root):
                _import_changes(root, albums, identity, stopping)
                if not stopping.is_set():
                    logger.warning("%s has gone or been replaced. Its photos stay until it is back.", root)
        except Exception:
            logger.exception("Cannot watch %s, will retry", root)
            stopping.wait(RESCAN_SECONDS)
        finally:
            connection.close()
        stopping.wait(TICK_SECONDS)


def _import_changes(root: Path, albums: bool, identity: tuple[int, int], stopping: threading.Event) -> None:
    """Import `root` and its changes until `stopping` is set or its `identity` changes, as on a mount or unmount."""
    started = time.time()
    lifecycle.import_changes(root, None, albums)
    with _observe_events(root) as queue:
        scan_start = time.monotonic()
        state = DirectoryState(root, [settings.HOME], started)
        scan_end, triggered = time.monotonic(), False
        while not stopping.wait(TICK_SECONDS) and _get_identity(root) == identity:
            new_events = [queue.get() for _ in range(queue.qsize())]
            if any(isinstance(event, events.DirDeletedEvent) and event.src_path == state.root for event in new_events):
                return  # A new directory can reuse the inode.
            triggered |= _apply_events(new_events, state)
            duration = scan_end - scan_start
            interval = (
                duration / TRIGGERED_SCAN_TIME_FRACTION
                if triggered
                else max(RESCAN_SECONDS, duration / RESCAN_TIME_FRACTION)
            )
            if time.monotonic() > scan_end + interval:
                scan_start = time.monotonic()
                state.scan_files()
                scan_end, triggered = time.monotonic(), False
            if (hashes := state.collect_stable_changes()) and _get_identity(root) == identity:
                _queue_import(root, albums, hashes, state, stopping)


def _apply_events(new_events: list[events.FileSystemEvent], state: DirectoryState) -> bool:
    """Update `state` from `new_events`. Return True if a scan is needed to find what changed."""
    touched, needs_scan = set(), False
    for event in new_events:
        paths = [path for path in map(os.fsdecode, (event.src_path, event.dest_path)) if state.is_watched(path)]
        if isinstance(event, events.EventsLostEvent):
            state.open_files.clear()
            needs_scan = True
        elif event.is_directory:
            needs_scan |= bool(paths)
        elif type(event) is events.FileModifiedEvent and sys.platform == "linux":  # Only Linux reports the close.
            state.open_files.update(paths)
        elif isinstance(event, events.FileClosedEvent | events.FileMovedEvent):
            state.open_files.difference_update(paths)
        if not event.is_directory:
            touched.update(paths)
    for path in touched:
        state.refresh_file(path)
    return needs_scan


def _queue_import(root: Path, albums: bool, hashes: dict, state: DirectoryState, stopping: threading.Event) -> None:
    try:
        lifecycle.import_changes(root, [Path(path) for path in hashes], albums)
        state.mark_imported(hashes)
    except Error as error:
        logger.error("Changes to %s wait for the database: %s", root, " ".join(str(error).split()))
        stopping.wait(5)
    finally:
        connection.close()


@contextmanager
def _observe_events(root: Path) -> Iterator[_EventQueue]:
    queue, observer = _EventQueue(), Observer()
    observer.start()
    try:
        try:
            observer.schedule(queue, str(root), recursive=True, event_filter=EVENT_TYPES)
        except OSError as error:  # For example, more subdirectories than fs.inotify.max_user_watches.
            logger.warning("Changes to %s are found only by scans, and so take longer: %s", root, error)
        yield queue
    finally:
        observer.stop()
        observer.join()


def _get_identity(root: Path) -> tuple[int, int] | None:
    """Return the device and inode of `root`, or None if it is inaccessible."""
    with suppress(OSError):
        stat = root.stat()
        return stat.st_dev, stat.st_ino
    return None
