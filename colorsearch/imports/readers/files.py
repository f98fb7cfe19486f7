"""Reading of single files and zip members, dispatched by kind."""

import shutil
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager

from django.conf import settings

from colorsearch.imports.file_inspection import inspect_file
from colorsearch.imports.flickr.records import MAX_BYTES as MAX_JSON_BYTES
from colorsearch.imports.flickr.records import InvalidRecordError
from colorsearch.imports.metadata import csv_io, late_sidecars
from colorsearch.imports.models import ImportLogEntry, ImportPart
from colorsearch.imports.readers.batch_writer import BatchWriter
from colorsearch.imports.sources import directory_scanner, sidecars, zips
from colorsearch.imports.sources.entries import FileEntry, FileKind, SourceError
from colorsearch.library.transient_errors import is_outage
from extraction.decoding import UnreadableImageError

MAX_ZIP_DEPTH = 3
NOT_PERMITTED = "Your account may not change the library's photos or albums, which this file would do."
Outcome = ImportLogEntry.Outcome


class FileReader:
    def __init__(self, writer: BatchWriter, archive_bytes: int = 0) -> None:
        self.writer, self.part, self.permissions = writer, writer.part, writer.options.permissions
        self.logged_locations = set(self.part.lines.values_list("location", flat=True))
        self.archive_bytes, self.expanded_bytes, self.member_count = archive_bytes, 0, 0

    def read_zip(self, archive: FileEntry, depth: int) -> Iterator[None]:
        if depth > MAX_ZIP_DEPTH:
            raise SourceError(f"Zips are nested deeper than the limit of {MAX_ZIP_DEPTH}. Unzip the outer ones.")
        with ExitStack() as stack:
            stream = stack.enter_context(archive.open())
            if depth > 1:  # Each backward seek in a zip member would decompress it again from the start.
                member, stream = stream, stack.enter_context(tempfile.TemporaryFile(dir=settings.HOME))
                shutil.copyfileobj(member, stream)
            entries = stack.enter_context(zips.open_zip(stream, archive))
            self.expanded_bytes += sum(entry.size for entry in entries)
            self.member_count += len(entries)
            zips.check_limits(self.member_count, self.expanded_bytes, self.archive_bytes)
            self.part.files += len(entries) - 1
            yield from self.read_entries(late_sidecars.attach_sidecars(entries, self.part.run), depth)

    def read_entries(self, entries: Iterable[FileEntry], depth: int = 0) -> Iterator[None]:
        for entry in entries:
            if entry.kind == FileKind.ZIP and depth:
                with self._log_errors(entry):
                    yield from self.read_zip(entry, depth + 1)
                continue
            if entry.location not in self.logged_locations and self.is_ready(entry):
                with self._log_errors(entry):
                    self._read_entry(entry)
            self.part.files_read += 1
            yield from self.writer.commit_if_due()

    def is_ready(self, entry: FileEntry) -> bool:
        """Return True if `entry` can be read now. For an image, this is checked again after reading."""
        return True

    def _read_entry(self, entry: FileEntry) -> None:
        writer, flickr = self.writer, self.writer.flickr
        # Flickr's JSON applies to any photos and albums with its IDs, now or later, so it needs these permissions.
        may_change = self.permissions.change
        required = {FileKind.RECORD: may_change, FileKind.PROFILE: may_change, FileKind.ALBUMS: self.permissions.albums}
        if not required.get(entry.kind, True):
            return writer.log_outcome(entry.location, Outcome.SKIPPED, NOT_PERMITTED)
        if entry.in_export and may_change:
            flickr.add_path(entry)
        match entry.kind:
            case FileKind.IMAGE:
                future = inspect_file(entry)
                if self.is_ready(entry):
                    writer.images.append(future)
            case FileKind.VIDEO:
                writer.log_outcome(entry.location, Outcome.VIDEO)
            case FileKind.SKIPPED:
                writer.log_outcome(entry.location, Outcome.SKIPPED, entry.skip_reason)
            case FileKind.SIDECAR:
                self._add_part(
                    entry, sheet=sidecars.read_content(entry), family=sidecars.compute_group_key(entry.location)
                )
            case FileKind.ZIP:
                self._add_part(entry, in_export=entry.in_export, machine=self.part.machine)
            case FileKind.CSV:
                self._add_part(entry, sheet=entry.read_bytes(csv_io.MAX_BYTES))
            case FileKind.RECORD:
                flickr_id = flickr.add_record(entry, entry.read_bytes(MAX_JSON_BYTES))
                writer.log_entries.append(
                    ImportLogEntry(location=entry.location, outcome=Outcome.RECORD, flickr_id=flickr_id)
                )
            case FileKind.ALBUMS:
                flickr.add_albums(entry.read_bytes(MAX_JSON_BYTES))
            case FileKind.PROFILE:
                flickr.add_profile(entry, entry.read_bytes(MAX_JSON_BYTES))

    def _add_part(self, entry: FileEntry, **fields: object) -> None:
        existing = self.part.run.parts.filter(name=entry.location, sheet__isnull="sheet" not in fields)
        finished = existing.filter(state__in=[ImportPart.State.DONE, ImportPart.State.FAILED])
        finished.exclude(sheet=None).delete()  # A CSV or sidecar is read again.
        state = {"size": entry.size, "modified": entry.modified_ns}
        if not existing.filter(**state).exists():
            self.writer.new_parts.append(ImportPart(run=self.part.run, name=entry.location, **state, **fields))

    @contextmanager
    def _log_errors(self, entry: FileEntry) -> Iterator[None]:
        """Log a file's error as a failure of `entry` only. Re-raise an outage, which blocks the whole part."""
        try:
            yield
        except (UnreadableImageError, InvalidRecordError) as error:
            self.writer.log_failure(entry.location, str(error))
        except directory_scanner.READ_ERRORS as error:
            if is_outage(error):
                raise
            self.writer.log_failure(entry.location, directory_scanner.describe_error(error))
