"""Reading of a directory, or of its changed paths: new and changed files first, then removed ones."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import batched
from pathlib import Path

from django.conf import settings

from colorsearch.imports.models import ImportLogEntry, ImportPart, KnownFile
from colorsearch.imports.readers.batch_writer import BATCH_SIZE, BatchWriter
from colorsearch.imports.readers.files import FileReader
from colorsearch.imports.sources import directories, directory_scanner
from colorsearch.imports.sources.entries import FileEntry, FileKind
from colorsearch.library.storage.paths import to_disk_path
from colorsearch.tasks import leases
from extraction.decoding import UnreadableImageError

UNMOUNTED = "The folder is empty, like a disk that is not mounted, so its photos were left as they are."


class DirectoryReader(FileReader):
    def __init__(self, writer: BatchWriter) -> None:
        super().__init__(writer)
        self.unstable_paths: list[str] = []

    def read_directory(self, root: Path) -> Iterator[None]:
        part, writer = self.part, self.writer
        if directories.is_unmounted(root):
            writer.log_outcome(part.name, ImportLogEntry.Outcome.NOTE, UNMOUNTED)
            return
        writer.rewritten, listed, skipped = [], set[str](), list[str]()
        if part.paths is None:
            part.files = directory_scanner.count_files(root, settings.HOME)
            scan = directory_scanner.walk_directory(root, settings.HOME, writer.log_failure)
        else:
            part.files = len(part.paths)
            scan = directory_scanner.walk_paths(
                root, list(map(to_disk_path, part.paths)), settings.HOME, writer.log_failure
            )
        for entries in batched(scan, BATCH_SIZE):
            listed.update(entry.location for entry in entries)
            skipped += (entry.location for entry in entries if entry.kind == FileKind.SKIPPED)
            yield from self._read_changed(entries)
        yield from self._read_rewritten()
        yield from self._mark_removed(directories.find_removed(part.paths or [part.name], listed), may_return=True)
        yield from self._mark_removed(directories.find_excluded(skipped), may_return=False)
        if self.unstable_paths:
            fields = {"paths": self.unstable_paths, "due_at": leases.compute_deadline(directories.STABLE_SECONDS)}
            writer.new_parts.append(ImportPart(run=part.run, name=part.name, machine=part.machine, **fields))

    def is_ready(self, entry: FileEntry) -> bool:
        """Return False, and defer `entry`, if it is in a watched directory and may still be being written."""
        if self.part.run.watched and entry.path and not directories.is_stable(entry):
            self.unstable_paths.append(entry.location)
            return False
        return True

    def _mark_removed(self, batches: Iterator[Sequence[str]], may_return: bool) -> Iterator[None]:
        for paths in batches:
            with self.writer.lock_part():
                self.writer.log_entries += directories.mark_removed(paths, may_return)
            yield from self.writer.commit_if_due()

    def _read_changed(self, entries: Sequence[FileEntry]) -> Iterator[None]:
        unchanged = directories.find_unchanged(entries, self.part.run.restore)
        self.part.unchanged += 0 if self.part.run.watched else len(unchanged - self.logged_locations)
        self.part.files_read += len(unchanged)
        if self.part.run.albums:
            with self.writer.lock_part():
                files = KnownFile.objects.filter(path__in=unchanged)
                self.writer.fill_albums(dict(files.values_list("path", "origin")))
        yield from self.read_entries(entry for entry in entries if entry.location not in unchanged)
        yield from self.writer.commit_if_due()

    def _read_rewritten(self) -> Iterator[None]:
        self.writer.commit_batch()
        rewritten, self.writer.rewritten = self.writer.rewritten or [], None
        for future in rewritten:
            with suppress(UnreadableImageError):
                future.result().signature  # noqa: B018  Decode it now, while no lock is held.
            self.writer.images.append(future)
            yield from self.writer.commit_if_due()
        if rewritten:
            self.writer.commit_batch()
