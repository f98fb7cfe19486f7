"""Progress of an import's stages: uploading, reading and indexing."""

from dataclasses import dataclass

from django.db.models import Count, Exists, OuterRef, Q, Sum
from django.template.defaultfilters import filesizeformat

from colorsearch.imports.models import Import, ImportLogEntry, ImportPart
from colorsearch.library import jobs

ESTIMATED_FILE_BYTES = 2 * 1024**2  # Chosen empirically. Weights a directory's files against zips, which have a size.


@dataclass(frozen=True)
class ImportStage:
    name: str
    done: float
    total: float
    text: str


def get_pending_stages(run: Import) -> list[ImportStage]:
    return [stage for stage in (_measure_upload(run), _measure_reading(run), _measure_indexing(run)) if stage]


def _measure_upload(run: Import) -> ImportStage | None:
    uploads = run.parts.filter(uploaded=True).exclude(state__in=ImportPart.STOPPED)
    sums = uploads.aggregate(done=Sum("received"), total=Sum("size"))
    if sums["done"] == sums["total"]:
        return None
    return ImportStage("Uploading", text=f"{filesizeformat(sums['done'])} of {filesizeformat(sums['total'])}", **sums)


def _measure_reading(run: Import) -> ImportStage | None:
    if not run.parts.filter(state__in=ImportPart.ACTIVE).exists():
        return None
    done = total = read_count = 0
    parts = run.parts.exclude(state__in=ImportPart.STOPPED)
    for state, size, files, files_read in parts.values_list("state", "size", "files", "files_read").iterator():
        weight = size or max(files, 1) * ESTIMATED_FILE_BYTES
        total += weight
        done += weight if state == ImportPart.State.DONE else weight * min(files_read, files) // max(files, 1)
        read_count += files_read
    return ImportStage("Reading", done, total, f"{read_count:,} files read")


def _measure_indexing(run: Import) -> ImportStage | None:
    is_pending = Q(Exists(jobs.get_runnable().filter(photo=OuterRef("origin__photo"))))
    imported = ImportLogEntry.objects.filter(
        part__run=run, outcome__in=[ImportLogEntry.Outcome.IMPORTED, ImportLogEntry.Outcome.UPDATED]
    )
    total, pending = imported.aggregate(total=Count("id"), left=Count("id", filter=is_pending)).values()
    return (
        ImportStage("Indexing", total - pending, total, f"{total - pending:,} of {total:,} photos") if pending else None
    )
