"""Buffering and committing of what has been read from an import part."""

import time
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, QuerySet

from colorsearch.imports import importer
from colorsearch.imports.file_inspection import InspectedFile
from colorsearch.imports.flickr.batch import FlickrBatch
from colorsearch.imports.models import ImportLogEntry, ImportPart, WriteLock
from colorsearch.imports.sources import albums, directories
from colorsearch.library.storage.originals import lock_originals
from colorsearch.tasks import celery

BATCH_SIZE = 500
BATCH_SECONDS = 0.5
Outcome = ImportLogEntry.Outcome
ALBUM_OUTCOMES = (Outcome.IMPORTED, Outcome.UPDATED, Outcome.KNOWN)


class LeaseLostError(Exception):
    """The part was cancelled, or another worker has claimed it."""


class FileRemovedError(Exception):
    """A file stored for this batch was removed along with a deleted photo that had the same bytes."""


class BatchWriter:
    def __init__(self, part: ImportPart, leased: QuerySet) -> None:
        self.part, self.leased = part, leased
        self.options = importer.ImportOptions(part.run.rights, part.run.publish, part.run.restore)
        self.rewritten: list[Future[InspectedFile]] | None = None  # Deferred until the directory scan ends.
        part.lines.filter(outcome=Outcome.FAILED).delete()
        failures = ImportLogEntry.objects.filter(part__run=part.run, outcome=Outcome.FAILED, part__sheet=None)
        self.failure_ids = {} if part.uploaded else dict(failures.values_list("location", "id"))
        self.deadline = 0.0
        self._start_batch()

    def log_outcome(self, location: str, outcome: str, detail: str = "") -> None:
        self.log_entries.append(ImportLogEntry(location=location, outcome=outcome, detail=detail))

    def log_failure(self, location: str, reason: str) -> None:
        self.log_outcome(location, Outcome.FAILED, reason)

    def commit_if_due(self) -> Iterator[None]:
        if len(self.images) + len(self.log_entries) >= BATCH_SIZE or time.monotonic() > self.deadline:
            self.commit_batch()
            yield
            self.deadline = time.monotonic() + BATCH_SECONDS

    def commit_batch(self) -> None:
        self._postpone_rewritten()
        images = [future.result() for future in self.images]
        importer.prescreen_replacements(images, self.options.permissions)
        try:
            for step in self.flickr.iter_save_steps():
                with self.lock_part():
                    step()
            with self.lock_part():
                if not lock_originals({image.file for image in images if image.file}):
                    raise FileRemovedError
                self._save_log(self.log_entries + importer.import_batch(images, self.options))
                progress = {name: getattr(self.part, name) for name in ("files", "files_read", "unchanged")}
                self.leased.update(attempts=0 if images else F("attempts"), **progress)
        except LeaseLostError, FileRemovedError:
            importer.release_unused_files(images + [future.result() for future in self.rewritten or ()])
            raise
        self._start_batch()

    def fill_albums(self, origins: dict[str, int]) -> None:
        """Add the photos of `origins` (origin IDs by location) to their directories' albums, if enabled."""
        if self.part.run.albums and self.options.permissions.albums:
            root = self.part.name
            if root in origins:  # A single image. An upload's name starts with the selected directory.
                root = "" if self.part.uploaded else root.rpartition("/")[0]
            albums.add_to_albums(origins, root, self.options.publish)

    @contextmanager
    def lock_part(self) -> Iterator[None]:
        with transaction.atomic():
            WriteLock.acquire()
            if not self.leased.select_for_update().exists():
                raise LeaseLostError
            yield

    def _start_batch(self) -> None:
        self.images: list[Future[InspectedFile]] = []
        self.log_entries: list[ImportLogEntry] = []
        self.new_parts: list[ImportPart] = []
        self.flickr = FlickrBatch(self.part.run)
        self.deadline = time.monotonic() + BATCH_SECONDS

    def _postpone_rewritten(self) -> None:
        """Defer overwritten files, so that a renamed file claims its photo and visibility before its successor does."""
        if self.rewritten is not None and (paths := directories.find_overwritten([*map(Future.result, self.images)])):
            self.rewritten += (future for future in self.images if future.result().entry.location in paths)
            self.images = [future for future in self.images if future.result().entry.location not in paths]

    def _save_log(self, logs: list[ImportLogEntry]) -> None:
        if outdated := [self.failure_ids.pop(log.location) for log in logs if log.location in self.failure_ids]:
            ImportLogEntry.objects.filter(id__in=outdated).delete()
        for log in logs:
            log.part = self.part
        ImportLogEntry.objects.bulk_create(logs)
        self.fill_albums({log.location: log.origin.id for log in logs if log.origin and log.outcome in ALBUM_OUTCOMES})
        if ImportPart.objects.bulk_create(self.new_parts):
            celery.wake_workers()
