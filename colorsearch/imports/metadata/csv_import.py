"""Apply the metadata in a CSV, or in a separately imported sidecar, to existing photos."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import batched
from posixpath import basename, dirname, join, normpath

from django.db import transaction
from django.db.models import Exists, OuterRef

from colorsearch.imports.metadata import late_sidecars
from colorsearch.imports.metadata.cell_parsers import InvalidRowError, parse_rows
from colorsearch.imports.metadata.csv_io import InvalidCsvError, MissingColumnError
from colorsearch.imports.models import ImportLogEntry, ImportPart, KnownFile, Origin, WriteLock
from colorsearch.imports.sources.directory_scanner import NO_IMAGE_REASON
from colorsearch.imports.sources.entries import FileKind, SourceError, classify_name, fold_path, get_name_key
from colorsearch.library import catalog, metadata_merge
from colorsearch.library.models import Photo

BATCH_SIZE = 500


def apply_metadata(part: ImportPart) -> Iterator[ImportLogEntry]:
    """Apply the CSV or sidecar in `part`, and yield its log entries. An empty cell changes nothing."""
    if classify_name(basename(part.name)) == FileKind.SIDECAR:
        yield from _apply_sidecar(part)
        return
    warnings: list[str] = []
    try:
        rows = parse_rows(bytes(part.sheet or b""), warnings.append)
    except MissingColumnError as error:
        yield _make_note(part, f"Not read as metadata. {error}")
        return
    except InvalidCsvError as error:
        raise SourceError(str(error)) from error
    yield from (_make_note(part, warning) for warning in warnings)
    photo_count = 0
    for batch in batched(rows, BATCH_SIZE):
        values: dict[Origin, dict] = {}
        errors = []
        with transaction.atomic():
            WriteLock.acquire()
            finder = _OriginFinder(part, [row.file for row in batch])
            for row in batch:
                try:
                    if isinstance(row.values, InvalidRowError):
                        raise row.values
                    values.setdefault(finder.find_origin(row.file), {}).update(row.values)
                except InvalidRowError as error:
                    errors.append(f"Line {row.line}: {error}")
            _merge_values("sheet", values, part)
        photo_count += len(values)
        yield from (
            ImportLogEntry(location=part.name, outcome=ImportLogEntry.Outcome.FAILED, detail=error) for error in errors
        )
    yield _make_note(part, f"Photos described by it: {photo_count:,}.")


def _apply_sidecar(part: ImportPart) -> Iterator[ImportLogEntry]:
    """Merge the sidecar in `part` into its photos, and yield a SKIPPED entry if there are none that it may change."""
    with transaction.atomic():
        WriteLock.acquire()
        values_by_origin = late_sidecars.read_values_by_origin(part)
        # Unless the import publishes, clear the Takeout hold first: merging the sidecar would publish a photo with it.
        if part.run.rights.change and not part.run.publish:
            Photo.objects.filter(origin__in=values_by_origin, hold=Photo.Hold.TAKEOUT).update(hold="", hold_reason="")
        photo_count = _merge_values("sidecar", values_by_origin, part)
    if not photo_count:
        yield ImportLogEntry(location=part.name, outcome=ImportLogEntry.Outcome.SKIPPED, detail=NO_IMAGE_REASON)


def _merge_values(source: str, values: dict[Origin, dict], part: ImportPart) -> int:
    """Merge `values` into the photos that the user of `part` may change, and return their number."""
    by_photo = {origin.photo_id: fields for origin, fields in values.items()}
    with catalog.edit_photos(by_photo) as photos:
        permitted = list(filter(part.run.rights.can_change, photos.values()))
        for photo in permitted:
            metadata_merge.merge_source(photo, source, by_photo[photo.id])
    return len(permitted)


def _make_note(part: ImportPart, text: str) -> ImportLogEntry:
    return ImportLogEntry(location=part.name, outcome=ImportLogEntry.Outcome.NOTE, detail=text)


class _OriginFinder:
    """Resolves a CSV's file names: relative to the CSV, then within its import, then among all changeable photos."""

    def __init__(self, part: ImportPart, files: list[str]) -> None:
        self.parent = dirname(part.name)
        is_changeable = Exists(part.run.rights.get_editable().filter(id=OuterRef("photo")))
        known_files = KnownFile.objects.filter(path__in=map(self._join_path, files), gone=False).select_related(
            "origin"
        )
        self.by_path = {file.path: file.origin for file in known_files if part.run.rights.change}
        named_origins = Origin.objects.filter(is_changeable, name_key__in=map(get_name_key, files))
        self.imported_ids = set(named_origins.filter(lines__part__run=part.run_id).values_list("id", flat=True))
        self.by_name: dict[str, list[Origin]] = defaultdict(list)
        for origin in named_origins.select_related("photo"):
            self.by_name[origin.name_key].append(origin)

    def find_origin(self, file: str) -> Origin:
        """Return the origin that the CSV's `file` value names. Raise InvalidRowError unless exactly one matches."""
        if origin := self.by_path.get(self._join_path(file)):
            return origin
        path, matches = fold_path(file), self.by_name[get_name_key(file)]
        if "." in basename(path):  # Without an extension, any extension matches.
            matches = [item for item in matches if basename(fold_path(item.location)) == basename(path)]
        for predicate in (
            lambda item: item.id in self.imported_ids or (self.parent and item.location.startswith(f"{self.parent}/")),
            lambda item: fold_path(item.location) == fold_path(self._join_path(file)),
            lambda item: f"/{fold_path(item.location)}".endswith(f"/{path}"),
            lambda item: not item.photo.missing,
        ):
            matches = list(filter(predicate, matches)) or matches
        if len(matches) != 1:
            raise InvalidRowError(
                f"{len(matches) or 'No'} photos are named {file!r}." + " Add the folder." * bool(matches)
            )
        return matches[0]

    def _join_path(self, file: str) -> str:
        return normpath(join(self.parent, file.replace("\\", "/")))
