"""A directory of segments: commits, merges and snapshots.

Writers take a lock; readers take none. After any crash, the last commit is intact.
"""

import threading
from collections.abc import Iterable
from contextlib import AbstractContextManager, ExitStack
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from filelock import FileLock
from numpy.typing import ArrayLike

from indexfiles.store import files, merge_policy
from indexfiles.store.manifest import ID_DTYPE, DamagedIndexError, Manifest, SegmentEntry
from indexfiles.store.segment import (
    IndexLayout,
    Segment,
    generate_segment_name,
    open_segment,
    write_merged_segment,
    write_segment,
)

MANIFEST_FILENAME = "manifest"


@dataclass(frozen=True, eq=False)
class Snapshot:
    """One commit, memory-mapped. It stays readable after later commits."""

    manifest: Manifest | None = None  # None if it is damaged.
    valid_segments: tuple[Segment, ...] = ()
    segments: tuple[Segment, ...] = ()  # The valid segments that have rows, largest first.
    problems: tuple[str, ...] = ()  # A message for each damaged or outdated file.

    def get_photo_ids(self) -> np.ndarray:
        """Return the ids of the indexed photos."""
        return np.concatenate(
            [np.empty(0, ID_DTYPE), *(segment.get_live_photo_ids() for segment in self.valid_segments)]
        )


class SegmentStore:
    """One index on disk. Any number of threads and processes may open the same directory."""

    def __init__(self, directory: Path, layout: IndexLayout) -> None:
        directory.mkdir(parents=True, exist_ok=True)
        self.directory, self.layout = directory, layout
        self._manifest_path = directory / MANIFEST_FILENAME
        self._write_lock = FileLock(directory / "write.lock")
        self._merge_lock = FileLock(directory / "merge.lock")
        self._open_lock = threading.Lock()
        self._cached: tuple[bytes | None, dict[Path, tuple | None], Snapshot] = (None, {}, Snapshot(Manifest()))

    def get_segment_path(self, name: str) -> Path:
        return self.directory / f"{name}.segment"

    def get_snapshot(self) -> Snapshot:
        """Return the latest commit. Each file is verified when first opened, and again if it has changed on disk."""
        content, states, snapshot = self._cached
        if content == self._read_manifest() and all(_get_file_state(path) == state for path, state in states.items()):
            return snapshot
        with self._open_lock:
            while True:
                self._cached = self._open_commit(content := self._read_manifest())
                # A segment that seems missing may just have been merged away by a newer commit.
                if not self._cached[2].problems or content == self._read_manifest():
                    return self._cached[2]

    def lock_for_writing(self) -> AbstractContextManager:
        """Acquire the reentrant write lock. A caller may hold it around `commit`, to decide under it what to commit."""
        return self._write_lock.acquire(poll_interval=0.005)

    def commit(
        self, ids: ArrayLike = (), records: np.ndarray | None = None, delete: ArrayLike = (), rowless: ArrayLike = ()
    ) -> None:
        """Atomically replace the rows of the photos in `ids` with `records`, and remove the photos in `delete`.

        `ids` has one id per record. Photos in `rowless` count as indexed even without a record, and lose their old
        rows.
        """
        row_ids = np.asarray(ids, ID_DTYPE)
        rows = np.zeros(0, self.layout.record) if records is None else records
        if rows.dtype != self.layout.record or len(rows) != len(row_ids):
            raise ValueError(f"Expected {len(row_ids)} records of {self.layout.record}, not {len(rows)} {rows.dtype}")
        photo_ids = np.union1d(row_ids, np.asarray(rowless, ID_DTYPE))
        removed_ids = np.union1d(photo_ids, np.asarray(delete, ID_DTYPE))
        with self.lock_for_writing():
            snapshot = self.get_snapshot()
            valid_segments = {segment.entry.name: segment for segment in snapshot.valid_segments}
            entries = []
            for entry in self._require_manifest(snapshot).entries:
                segment = valid_segments.get(entry.name)
                updated = entry.mark_deleted(segment.filter_contained_ids(removed_ids) if segment else removed_ids)
                if not segment or updated is entry or len(updated.decode_deleted_ids()) < len(segment.photo_ids):
                    entries.append(updated)
            if len(photo_ids):
                self._delete_orphans(self._require_manifest(snapshot))  # Or failed commits would fill the disk.
                columns = {name: np.ascontiguousarray(rows[name]) for name in self.layout.fields}
                path = self.get_segment_path(generate_segment_name())
                with _delete_on_error(path):
                    entries.append(write_segment(path, self.layout, photo_ids, row_ids, columns))
                    self._publish_segment(path)
            self._commit_entries(snapshot, entries)

    def merge_segments(self, min_segments: int = 2) -> bool:
        """Run one merge if one is due and none is running, and return True if so. Commits are not blocked meanwhile."""
        if not merge_policy.select_merge_sources(
            self.get_snapshot().valid_segments, self.layout.max_rows, min_segments
        ):
            return False
        with self._try_merge_lock() as acquired:
            if not acquired:
                return False
            for orphan in self.directory.glob("*.merging"):
                orphan.unlink()
            if sources := merge_policy.select_merge_sources(
                self.get_snapshot().valid_segments, self.layout.max_rows, min_segments
            ):
                temp_path = self.directory / f"{generate_segment_name()}.merging"
                with _delete_on_error(temp_path):
                    self._finish_merge(sources, temp_path, write_merged_segment(temp_path, self.layout, sources))
                return True
        return False

    def drop_invalid_segments(self) -> None:
        """Remove damaged or outdated segments. Their photos count as not indexed until they are committed again."""
        with self.lock_for_writing():
            snapshot = self.get_snapshot()
            if snapshot.problems:
                self._commit_entries(snapshot, [segment.entry for segment in snapshot.valid_segments])

    def _try_merge_lock(self) -> AbstractContextManager[bool]:
        """Try to acquire the merge lock. The context manager yields False if it is taken."""
        return files.hold_lock(self._merge_lock, wait=False)

    def _publish_segment(self, path: Path) -> None:
        """Do nothing. A shared store overrides this to upload a new segment before any manifest lists it."""

    def _finish_merge(self, sources: list[Segment], temp_path: Path, merged: SegmentEntry) -> None:
        """Commit the `merged` segment, which was written to `temp_path`, in place of `sources`."""
        with self.lock_for_writing():
            snapshot = self.get_snapshot()
            entries = {entry.name: entry for entry in self._require_manifest(snapshot).entries}
            for source in sources:  # Photos deleted during the merge must stay deleted.
                current = entries.pop(source.entry.name, None)
                merged = merged.mark_deleted(
                    np.setdiff1d(current.decode_deleted_ids() if current else source.photo_ids, source.deleted_ids)
                )
            if len(merged.decode_deleted_ids()) < merged.arrays["#photos"][1][0]:
                entries[merged.name] = merged
            temp_path.replace(self.get_segment_path(merged.name))
            self._commit_entries(snapshot, entries.values())

    def _commit_entries(self, previous: Snapshot, entries: Iterable[SegmentEntry]) -> None:
        manifest = Manifest(previous.manifest.generation + 1 if previous.manifest else 1, tuple(entries))
        self._replace_manifest(manifest.to_bytes(), manifest)

    def _replace_manifest(self, content: bytes, manifest: Manifest) -> None:
        files.sync_directory(self.directory)  # New segments' names must be durable before a manifest uses them.
        files.replace_file(self._manifest_path, content)
        self._delete_orphans(manifest)

    def _delete_orphans(self, manifest: Manifest) -> None:
        """Delete temporary files, and segments that `manifest` does not list. The caller must hold the write lock."""
        files.delete_temp_files(self.directory)
        live_names = {entry.name for entry in manifest.entries}
        for path in self.directory.glob("*.segment"):
            if path.stem not in live_names:
                path.unlink()

    def _require_manifest(self, snapshot: Snapshot) -> Manifest:
        if snapshot.manifest is None:
            raise DamagedIndexError(
                f"The {self.directory.name} index's manifest is damaged. Run `colorsearch reindex`."
            )
        return snapshot.manifest

    def _read_manifest(self) -> bytes | None:
        try:
            with self._manifest_path.open("rb", buffering=0) as file:
                return file.readall()
        except FileNotFoundError:
            return None

    def _open_commit(self, content: bytes | None) -> tuple[bytes | None, dict[Path, tuple | None], Snapshot]:
        """Open the commit with manifest `content`, reusing unchanged segments. Return the new value of `_cached`."""
        try:
            manifest = Manifest() if content is None else Manifest.from_bytes(content)
        except DamagedIndexError as error:
            return content, {}, Snapshot(problems=(str(error),))
        _, previous_states, previous = self._cached
        mapped = {segment.entry.name: segment for segment in previous.valid_segments}
        states, valid_segments, problems = {}, [], []
        for entry in manifest.entries:
            path = self.get_segment_path(entry.name)
            states[path] = _get_file_state(path)
            segment = mapped.get(entry.name)
            try:
                if not segment or states[path] != previous_states[path]:
                    segment = open_segment(path, entry, self.layout)
                valid_segments.append(segment if segment.entry.dead == entry.dead else replace(segment, entry=entry))
            except DamagedIndexError as error:
                problems.append(str(error))
        searchable = sorted(
            (segment for segment in valid_segments if len(segment.ids)), key=lambda segment: -len(segment.ids)
        )
        return content, states, Snapshot(manifest, tuple(valid_segments), tuple(searchable), tuple(problems))


def _get_file_state(path: Path) -> tuple | None:
    """Return values that change whenever the file at `path` does, or None if it is missing."""
    try:
        status = path.stat()
    except OSError:
        return None
    return status.st_ino, status.st_size, status.st_ctime_ns


def _delete_on_error(path: Path) -> ExitStack:
    """Return a context manager that deletes `path` on an exception, which may be due to a full disk."""
    stack = ExitStack()
    stack.push(lambda error_type, *_: path.unlink(missing_ok=True) if error_type else None)
    return stack
