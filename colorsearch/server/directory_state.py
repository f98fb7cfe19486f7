"""The state of a watched directory: each file's stat hash at its last import, and the changes since."""

import os
import time
from collections.abc import Collection, Iterator
from contextlib import suppress
from pathlib import Path
from stat import S_ISREG
from typing import NamedTuple

from colorsearch.imports.sources import exclusions

DEBOUNCE_SECONDS = 2  # A file that is unchanged for this long counts as complete.
OPEN_FILE_DEBOUNCE_SECONDS = 300  # The same, if a program is known to have it open for writing.
BATCH_WINDOW_SECONDS = 3  # Complete files wait for others, to import swapped names and sidecars together.

StatHash = int | None  # A hash of a file's size and times. None if there is no such file.


class FileChange(NamedTuple):
    stat_hash: StatHash
    detected_at: float


class DirectoryState:
    def __init__(self, root: Path, excluded: Collection[Path], imported_at: float) -> None:
        """Scan `root`, except `excluded`. Files that were stable at the Unix time `imported_at` count as imported."""
        self.root = str(root)
        self.excluded = {str(path.resolve()) for path in excluded}
        self.imported: dict[str, StatHash] = {}
        self.changed: dict[str, FileChange] = {}
        self.open_files: set[str] = set()
        for path, stat in self._iter_files():
            if stat.st_ctime < imported_at - DEBOUNCE_SECONDS:
                self.imported[path] = _hash_stat(stat)
            else:
                self._record_hash(path, _hash_stat(stat))

    def is_watched(self, path: str) -> bool:
        """Return True if `path` is under the root and is not excluded from imports."""
        if not path.startswith(prefix := os.path.join(self.root, "")):  # noqa: PTH118
            return False
        relative = path.removeprefix(prefix)
        return not (
            any(f"{path}/".startswith(f"{directory}/") for directory in self.excluded)
            or any(map(exclusions.is_system_file, relative.split("/")))
            or exclusions.get_parent_skip_reason(relative)
        )

    def refresh_file(self, path: str) -> None:
        stat_hash = None
        with suppress(OSError):
            if S_ISREG((stat := Path(path).stat()).st_mode):
                stat_hash = _hash_stat(stat)
        self._record_hash(path, stat_hash)

    def scan_files(self) -> None:
        missing = set(self.imported)
        for path, stat in self._iter_files():
            missing.discard(path)
            self._record_hash(path, _hash_stat(stat))
        for path in missing:
            self._record_hash(path, None)

    def collect_stable_changes(self) -> dict[str, StatHash]:
        """Return the changes to import now. Each file is checked again, as a network drive sends no events."""
        for path in list(self._find_overdue()):
            self.refresh_file(path)
        overdue = self._find_overdue()
        if len(overdue) < len(self.changed) and max(overdue.values(), default=0) < BATCH_WINDOW_SECONDS:
            return {}
        return {path: self.changed[path].stat_hash for path in overdue}

    def mark_imported(self, hashes: dict[str, StatHash]) -> None:
        for path, stat_hash in hashes.items():
            del self.changed[path]
            self.open_files.discard(path)
            if stat_hash is None:
                self.imported.pop(path, None)
            else:
                self.imported[path] = stat_hash

    def _find_overdue(self) -> dict[str, float]:
        """Return, by path, the seconds since the debounce delay expired, for the changed files where it has."""
        now = time.monotonic()
        overdue = {}
        for path, change in self.changed.items():
            delay = OPEN_FILE_DEBOUNCE_SECONDS if path in self.open_files else DEBOUNCE_SECONDS
            if (seconds := now - change.detected_at - delay) >= 0:
                overdue[path] = seconds
        return overdue

    def _record_hash(self, path: str, stat_hash: StatHash) -> None:
        if stat_hash is None:
            self.open_files.discard(path)
        if stat_hash == self.imported.get(path):
            self.changed.pop(path, None)
        elif path not in self.changed or stat_hash != self.changed[path].stat_hash:
            self.changed[path] = FileChange(stat_hash, time.monotonic())

    def _iter_files(self) -> Iterator[tuple[str, os.stat_result]]:
        """Yield each file's path and stat. Pruning directories is only an optimisation: the importer checks again."""
        directories, visited = [self.root], set(self.excluded)
        while directories:
            if (real_path := os.path.realpath(directory := directories.pop())) in visited:
                continue
            visited.add(real_path)
            entries = []
            with suppress(OSError), os.scandir(directory) as listing:
                entries = sorted(listing, key=lambda entry: entry.name, reverse=True)
            if exclusions.is_library({entry.name for entry in entries}):
                continue
            for entry in entries:
                if exclusions.is_system_file(entry.name):
                    continue
                with suppress(OSError):  # It was just deleted, or is a broken symlink.
                    if entry.is_file():
                        yield entry.path, entry.stat()
                    elif entry.is_dir() and not exclusions.get_skip_reason(entry.path):
                        directories.append(entry.path)


def _hash_stat(stat: os.stat_result) -> int:
    return hash((stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns))
