"""An import's report. It is computed on request, so that it reflects Flickr records imported later."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from django.db.models import Case, Count, Exists, OuterRef, Q, Subquery, Sum, When

from colorsearch.imports.flickr import names
from colorsearch.imports.models import FlickrPart, FlickrRecord, FlickrVideo, Import, ImportLogEntry, ImportPart, Origin
from colorsearch.library.models import Job, Photo

Outcome, FlickrStatus = ImportLogEntry.Outcome, Origin.FlickrStatus
HEADER = ("outcome", "file", "detail", "photo")

_errors = Job.objects.filter(photo=OuterRef("origin__photo"), failed=True)
_unreadable = Q(Exists(_errors.filter(photo__missing=False)))  # Valid header, but decoding failed.
_has_photo = Q(outcome__in=[Outcome.IMPORTED, Outcome.UPDATED, Outcome.KNOWN]) & ~_unreadable
_is_new = Q(outcome__in=[Outcome.IMPORTED, Outcome.UPDATED], origin__photo__deleted_at=None)
_is_video = Exists(FlickrVideo.objects.filter(id=OuterRef("flickr_id")))
_has_file = Exists(Origin.objects.filter(flickr_id=OuterRef("flickr_id"))) | _is_video
_unpublished_origins = Origin.objects.filter(
    flickr_status=FlickrStatus.PUBLIC, photo__published=False, photo__hold="", photo__deleted_at=None
)
_has_file_entry = Exists(
    ImportLogEntry.objects.filter(origin=OuterRef("id"), part__run=OuterRef(OuterRef("part__run")))
)
# A photo is matched by its file's log entry, or by its record's if the import did not include the file.
_unpublished_file = _has_photo & Q(Exists(_unpublished_origins.filter(id=OuterRef("origin"))))
_unpublished_record = Q(Exists(_unpublished_origins.filter(~_has_file_entry, flickr_id=OuterRef("flickr_id"))))


@dataclass(frozen=True)
class ReportSection:
    label: str
    condition: Q
    advice: str = ""
    lists_files: bool = True  # Whether the page lists the section's files.


IMPORTED = ReportSection("Imported", Q(outcome=Outcome.IMPORTED) & ~_unreadable, lists_files=False)
KNOWN = ReportSection("Already there", Q(outcome=Outcome.KNOWN) & ~_unreadable, lists_files=False)
FAILED = ReportSection("Failed", Q(outcome=Outcome.FAILED) | _unreadable)
HELD_BACK = ReportSection(
    "Held back",
    _is_new & Q(origin__photo__hold__in=[Photo.Hold.HIDDEN, Photo.Hold.REJECTED]),
    "These are unpublished. Publish them from the photo list if visitors may see them.",
)
SECTIONS = (
    IMPORTED,
    ReportSection("Updated", Q(outcome=Outcome.UPDATED) & ~_unreadable, lists_files=False),
    KNOWN,
    HELD_BACK,
    ReportSection(
        "Without Takeout's JSON",
        Q(origin__photo__hold=Photo.Hold.TAKEOUT),
        "They may be archived or locked, so they wait for the zip with their JSON file. Or publish them yourself.",
    ),
    ReportSection(
        "Waiting for review",
        _is_new & Q(origin__photo__hold=Photo.Hold.REVIEW),
        "Visitors will see them once an editor has published them.",
        lists_files=False,
    ),
    ReportSection(
        "Private",
        _has_photo & Q(origin__flickr_status=FlickrStatus.PRIVATE),
        "Not public and safe on Flickr, so not published here.",
        lists_files=False,
    ),
    ReportSection(
        "Public on Flickr, unpublished here",
        _unpublished_file | (Q(outcome=Outcome.RECORD) & _unpublished_record),
        "Their files or records were imported with publishing off, or staff unpublished them. "
        "Publish them from the photo list if visitors may see them.",
    ),
    ReportSection(
        "Files without a record",
        _has_photo & Q(origin__flickr_status=FlickrStatus.WAITING),
        "They wait, unpublished, for the account data part that holds their record.",
    ),
    ReportSection(
        "Records without a file",
        Q(outcome=Outcome.RECORD) & ~Q(_has_file),
        "They wait for the media part that holds their file.",
    ),
    ReportSection("Flickr records read", Q(outcome=Outcome.RECORD), lists_files=False),
    ReportSection("Videos skipped", Q(outcome=Outcome.VIDEO), lists_files=False),
    ReportSection("Skipped", Q(outcome=Outcome.SKIPPED)),
    ReportSection("Deleted earlier", Q(outcome=Outcome.DELETED), "Left out. Import with “restore” to bring them back."),
    ReportSection(
        "No longer in the folder",
        Q(outcome=Outcome.MISSING, origin__photo__missing=True),
        "Hidden until their files return.",
    ),
    ReportSection("To check", _has_photo & Q(origin__remark__gt="")),
    ReportSection("Notes", Q(outcome=Outcome.NOTE)),
    FAILED,
)


def count_sections(run: Import) -> list[tuple[ReportSection, int]]:
    """Return (section, file count) for IMPORTED and for every other non-empty section."""
    aggregates = {f"n{n}": Count("id", filter=section.condition) for n, section in enumerate(SECTIONS)}
    totals = ImportLogEntry.objects.filter(part__run=run).aggregate(**aggregates)
    parts = run.parts.aggregate(known=Sum("unchanged"), failed=Count("id", filter=Q(state=ImportPart.State.FAILED)))
    extra = {KNOWN.label: parts["known"] or 0, FAILED.label: parts["failed"]}
    pairs = [(section, totals[f"n{n}"] + extra.get(section.label, 0)) for n, section in enumerate(SECTIONS)]
    return [(section, count) for section, count in pairs if count or section is IMPORTED]


def iter_files(run: Import, section: ReportSection, limit: int | None = None) -> Iterator[tuple[str, str, int | None]]:
    """Yield (location, detail, photo ID) for the files of `run` in `section`."""
    if section is FAILED:
        failed = run.parts.filter(state=ImportPart.State.FAILED).values_list("name", "error")
        yield from ((name, error, None) for name, error in failed[:limit])
    entries = ImportLogEntry.objects.filter(section.condition, part__run=run)
    entries = entries.annotate(error=Subquery(_errors.values("error")[:1])).order_by("id")
    reasons = ["origin__photo__hold_reason"] if section is HELD_BACK else ["error", "origin__remark", "detail"]
    photo_id = Case(When(origin__photo__deleted_at=None, then="origin__photo"))
    for location, *details, photo in entries.values_list("location", *reasons, photo_id)[:limit].iterator():
        yield location, next(filter(None, details), ""), photo


def find_missing_parts(run: Import) -> list[str]:
    """Describe the missing parts of the Flickr exports in `run`, counting parts from other imports as present."""
    if not run.flickr_parts.exists():
        return []
    exports = _map_parts_to_exports()
    run_exports = sorted({export for part, export in exports.items() if part.run_id == run.id})
    return [
        f"{gap} of {export}" if len(run_exports) > 1 and export else gap
        for export in run_exports
        for gap in names.find_missing_parts(part.name for part in exports if exports[part] == export)
    ]


def _map_parts_to_exports() -> dict[FlickrPart, str]:
    """Return each part's export name, taken from its own name, else its photos' records, else its import's parts."""
    parts = list(FlickrPart.objects.all())
    records = FlickrRecord.objects.only("export").in_bulk({id for part in parts for id in part.some_ids})
    exports = {
        part: names.get_export_name(part.name)
        or next((records[id].export for id in part.some_ids if id in records), "")
        for part in parts
    }
    by_run = defaultdict(set)
    for part, export in exports.items():
        if export and part.run_id:
            by_run[part.run_id].add(export)
    only_export = {run_id: candidates.pop() for run_id, candidates in by_run.items() if len(candidates) == 1}
    return {part: export or only_export.get(part.run_id or 0, "") for part, export in exports.items()}


def iter_rows(run: Import) -> Iterator[tuple]:
    """Yield the whole report as CSV rows."""
    yield HEADER
    yield from (("Missing parts", gap, "", "") for gap in find_missing_parts(run))
    for name, unchanged in run.parts.filter(unchanged__gt=0).values_list("name", "unchanged"):
        yield KNOWN.label, name, f"Unchanged files: {unchanged}.", ""
    for section in SECTIONS:
        for location, detail, photo in iter_files(run, section):
            yield section.label, location, detail or section.advice, photo or ""
