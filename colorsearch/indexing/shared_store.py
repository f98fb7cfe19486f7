"""A segment store that several machines share. Each searches a verified copy in its home directory.

Segments are published to the storage. The manifest is published in the database, where a commit replaces it only if
it is still the one that the writer started from. So a writer that has lost its lock cannot undo another's commit.
"""

import logging
import shutil
import threading
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path

from django.core.files import File
from django.core.files.storage import default_storage
from django.db import Error, connection, transaction

from colorsearch.library import locks
from colorsearch.library.models import PublishedIndex
from colorsearch.library.storage.originals import compute_digest, iter_file_names
from indexfiles.store import DamagedIndexError, IndexLayout, Segment, SegmentStore, Snapshot, files
from indexfiles.store.manifest import Manifest, SegmentEntry

STORAGE_PREFIX = "indexes"
SYNC_TIMEOUT_SECONDS = 0.5  # A search waits this long for a new commit, then uses the previous one.

logger = logging.getLogger(__name__)


class SharedStore(SegmentStore):
    sync_in_background = False  # True in a web process, which must respond while a large segment downloads.

    def __init__(self, directory: Path, layout: IndexLayout) -> None:
        super().__init__(directory, layout)
        self.name = directory.name
        self._synced_snapshot: Snapshot | None = None  # After the last sync. Another sync cannot fix its problems.
        self._sync_thread: threading.Thread | None = None
        self._sync_deadline = 0.0
        self._thread_state = threading.local()

    def get_snapshot(self) -> Snapshot:
        if not getattr(self._thread_state, "writing", False) and self.is_behind():
            self._sync_with_timeout() if self.sync_in_background else self.sync_local_copy()
        return super().get_snapshot()

    def is_behind(self) -> bool:
        local = super().get_snapshot()
        with connection.cursor() as cursor:  # Plain SQL, as every search asks.
            cursor.execute("SELECT checksum FROM library_publishedindex WHERE name = %s", [self.name])
            (published,) = cursor.fetchone() or [None]
        if published is None:
            return False
        has_new_problems = bool(local.problems) and local is not self._synced_snapshot
        return published != files.compute_checksum(self._read_manifest() or b"") or has_new_problems

    def sync_local_copy(self) -> None:
        """Update the local copy to the latest commit, downloading missing and damaged segments."""
        with super().lock_for_writing():
            while (content := self._read_published()) is not None:
                manifest = _parse_manifest(content)
                valid = {segment.entry.name for segment in super().get_snapshot().valid_segments}
                fetched = [self._download_segment(entry) for entry in manifest.entries if entry.name not in valid]
                if all(fetched) or content == self._read_published():  # Otherwise it may just have been merged away.
                    if content != self._read_manifest():
                        super()._replace_manifest(content, manifest)
                    break
            self._synced_snapshot = super().get_snapshot()

    @contextmanager
    def lock_for_writing(self) -> Iterator[None]:
        if getattr(self._thread_state, "writing", False):
            yield
            return
        self.get_snapshot()  # Download before taking the lock, which blocks other machines.
        with locks.acquire_lock(f"write-{self.name}"), super().lock_for_writing():
            self._thread_state.writing = True
            try:
                if self._read_published() is None and (unpublished := super().get_snapshot()).valid_segments:
                    # This index was built or restored before the storage was shared.
                    for segment in unpublished.valid_segments:
                        self._publish_segment(self.get_segment_path(segment.entry.name))
                    self._commit_entries(unpublished, [segment.entry for segment in unpublished.valid_segments])
                self.sync_local_copy()
                yield
            finally:
                self._thread_state.writing = False

    def iter_published_problems(self) -> Iterator[tuple[SegmentEntry, str]]:
        """Yield each segment that is missing or damaged in the storage, with a message. Ignore the local copy."""
        for entry in _parse_manifest(self._read_published()).entries:
            try:
                with default_storage.open(self._get_storage_name(entry.name)) as content:
                    problem = "" if compute_digest(content, files.create_hasher) == entry.checksum else "is damaged"
            except FileNotFoundError:
                problem = "is missing"
            if problem and entry.name in {current.name for current in _parse_manifest(self._read_published()).entries}:
                yield entry, f"segment {entry.name} {problem} in the storage"

    def repair_published(self) -> None:
        """Upload the local copy of each segment that is missing or damaged in the storage."""
        for entry, _ in self.iter_published_problems():
            with self.lock_for_writing():
                if entry.name in {segment.entry.name for segment in self.get_snapshot().valid_segments}:
                    self._publish_segment(self.get_segment_path(entry.name))

    def _try_merge_lock(self) -> AbstractContextManager[bool]:
        return locks.acquire_lock(f"merge-{self.name}", wait=False)

    def _finish_merge(self, sources: list[Segment], temp_path: Path, merged: SegmentEntry) -> None:
        self._publish_segment(temp_path)  # Before the write lock is taken.
        with self.lock_for_writing():
            # With both locks held no upload awaits its commit, so a segment in no manifest is an orphan of a crash.
            stored_names = {Path(name).stem for name in iter_file_names(f"{STORAGE_PREFIX}/{self.name}")}
            super()._finish_merge(sources, temp_path, merged)
            self._delete_unlisted(stored_names, _parse_manifest(self._read_manifest()))

    def _replace_manifest(self, content: bytes, manifest: Manifest) -> None:
        previous = self._read_published()
        row, _ = PublishedIndex.objects.get_or_create(name=self.name, defaults={"checksum": None})
        base_manifest = b"" if previous is None else self._read_manifest()
        unchanged = PublishedIndex.objects.filter(pk=row.pk, manifest=base_manifest)
        if not unchanged.update(manifest=content, checksum=files.compute_checksum(content)):
            raise OSError(f"Another machine wrote to the {self.name} index meanwhile")
        super()._replace_manifest(content, manifest)
        self._delete_unlisted({entry.name for entry in _parse_manifest(previous).entries}, manifest)

    def _read_published(self) -> bytes | None:
        rows = PublishedIndex.objects.filter(name=self.name).exclude(checksum=None)
        return next(map(bytes, rows.values_list("manifest", flat=True)), None)

    def _sync_with_timeout(self) -> None:
        """Start a sync thread unless one is running, and wait until SYNC_TIMEOUT_SECONDS after its start."""
        with self._open_lock:
            if not (self._sync_thread and self._sync_thread.is_alive()):
                self._sync_deadline = time.monotonic() + SYNC_TIMEOUT_SECONDS
                self._sync_thread = threading.Thread(target=self._run_sync_thread, daemon=True)
                self._sync_thread.start()
            thread = self._sync_thread
        thread.join(max(self._sync_deadline - time.monotonic(), 0))

    def _run_sync_thread(self) -> None:
        try:
            self.sync_local_copy()
        except (OSError, Error) as error:
            logger.error("Searches use an earlier %s index, as the latest cannot be fetched: %s", self.name, error)
            connection.close()
            time.sleep(5)  # While this thread lives, no search starts another or waits for it.
        finally:
            connection.close()

    def _download_segment(self, entry: SegmentEntry) -> bool:
        """Download a segment. Return False if it is missing or damaged. An outage raises, as it is not damage."""
        path = self.get_segment_path(entry.name)
        try:
            with (
                default_storage.open(self._get_storage_name(entry.name)) as remote,
                files.open_atomically(path) as local,
            ):
                shutil.copyfileobj(remote, local)
                if compute_digest(local, files.create_hasher) != entry.checksum:
                    raise DamagedIndexError(f"Segment {entry.name} does not match its checksum.")
        except FileNotFoundError, DamagedIndexError:
            return False
        return True

    def _publish_segment(self, path: Path) -> None:
        with path.open("rb") as content:
            default_storage.save(self._get_storage_name(path.stem), File(content))

    def _delete_unlisted(self, names: set[str], manifest: Manifest) -> None:
        """After the transaction commits, delete the stored segments in `names` that `manifest` does not list."""

        def delete_segments() -> None:
            with suppress(OSError):  # The next merge deletes the rest.
                for name in names - {entry.name for entry in manifest.entries}:
                    default_storage.delete(self._get_storage_name(name))

        transaction.on_commit(delete_segments)

    def _get_storage_name(self, name: str) -> str:
        return f"{STORAGE_PREFIX}/{self.name}/{name}.segment"


def _parse_manifest(content: bytes | None) -> Manifest:
    """Parse `content`, or return an empty manifest if it is damaged. The local store reports the damage."""
    with suppress(DamagedIndexError):
        return Manifest.from_bytes(content or b"")
    return Manifest()
