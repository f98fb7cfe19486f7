"""Reading of one import part, by the reader for its type."""

from collections.abc import Generator
from dataclasses import replace

from django.db.models import QuerySet

from colorsearch.imports.metadata import csv_import, late_sidecars
from colorsearch.imports.models import ImportPart
from colorsearch.imports.readers.batch_writer import BatchWriter
from colorsearch.imports.readers.directory import DirectoryReader
from colorsearch.imports.readers.files import FileReader
from colorsearch.imports.sources import directory_scanner
from colorsearch.imports.sources.entries import FileKind
from colorsearch.imports.uploads import sessions
from colorsearch.library.storage.paths import to_disk_path


def read_part(part: ImportPart, leased: QuerySet) -> Generator[None]:
    """Read `part`, yielding after each commit but the last. `leased` selects it while this worker holds its lease."""
    writer, path = BatchWriter(part, leased), to_disk_path(part.name)
    if part.sheet is not None:
        part.lines.all().delete()
        writer.log_entries += csv_import.apply_metadata(part)
    elif not part.uploaded and path.is_dir():
        yield from DirectoryReader(writer).read_directory(path)
    else:
        entry = (
            sessions.build_entry(part) if part.uploaded else directory_scanner.build_file_entry(path, part.in_export)
        )
        by_name = entry.kind == FileKind.IMAGE and not (part.uploaded and "/" in part.name)
        part.files, writer.options = 1, replace(writer.options, by_name=by_name)
        reader = FileReader(writer, archive_bytes=entry.size)
        (entry,) = late_sidecars.attach_sidecars([entry], part.run)
        yield from reader.read_zip(entry, 1) if entry.kind == FileKind.ZIP else reader.read_entries([entry])
    writer.commit_batch()
