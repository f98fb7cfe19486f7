"""Starting, cancelling and retrying imports."""

import os
import socket
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

from django.db import transaction
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Sum
from django.db.models.functions import Greatest
from django.utils import timezone

from colorsearch.imports.flickr import names
from colorsearch.imports.models import FolderAlbum, Import, ImportLogEntry, ImportPart, WriteLock
from colorsearch.imports.sources.entries import is_export_directory
from colorsearch.imports.uploads import chunks
from colorsearch.library import catalog
from colorsearch.library.db_utils import match_prefix
from colorsearch.library.models import Job
from colorsearch.library.storage.paths import to_disk_path, to_text
from colorsearch.tasks import celery


@transaction.atomic
def import_paths(paths: Sequence[Path], user: Any = None, **options: bool) -> Import:
    """Queue an import of local files, directories and zips. If `user` is None, it has every permission."""
    paths = list(dict.fromkeys(Path(os.path.realpath(to_disk_path(path))) for path in paths))
    locations = [to_text(path) for path in paths]
    run = Import.objects.create(title=format_title(locations), user=user, by_command=user is None, **options)
    has_records = is_export_directory((), (path.name for path in paths))
    parts = [ImportPart(run=run, name=name, machine=socket.gethostname()) for name in locations]
    for path, part in zip(paths, parts, strict=True):
        if path.is_file():
            part.size, part.in_export = path.stat().st_size, has_records or is_export_directory(path.parts, ())
    ImportPart.objects.bulk_create(parts)
    celery.wake_workers()
    return run


@transaction.atomic
def import_changes(root: Path, paths: Collection[Path] | None, albums: bool = False) -> Import:
    """Queue an import of the changed `paths` (None for all) of the watched directory `root`.

    Each day's changes share one Import. Subdirectories become albums if `albums` is set or some already are albums.
    """
    WriteLock.acquire()
    directory = Path(os.path.realpath(to_disk_path(root)))
    name = to_text(directory)
    albums = albums or FolderAlbum.objects.filter(match_prefix("path", f"{name}{os.sep}")).exists()
    today = Import.objects.filter(watched=True, title=name, albums=albums, started_at__date=timezone.localdate())
    run = today.last() or Import.objects.create(title=name, watched=True, by_command=True, albums=albums)
    changed = None if paths is None else sorted(to_text(directory / path.relative_to(root)) for path in paths)
    ImportPart.objects.create(run=run, name=name, machine=socket.gethostname(), paths=changed)
    celery.wake_workers()
    return run


def prune_report(part: ImportPart) -> None:
    """Delete earlier failed parts with the name of the successful `part`, and the empty parts of a watched import."""
    name = names.strip_copy_suffix(part.name)
    failed = part.run.parts.filter(state=ImportPart.State.FAILED, id__lt=part.id, name__startswith=name[: -len(".zip")])
    if superseded := [id for id, other in failed.values_list("id", "name") if names.strip_copy_suffix(other) == name]:
        ImportPart.objects.filter(id__in=superseded).delete()
        chunks.delete_uploads(superseded)
    if part.run.watched:  # A scan that found no change needs no report.
        with transaction.atomic():
            WriteLock.acquire()
            part.run.parts.filter(state=ImportPart.State.DONE, lines=None, size=0).delete()
            Import.objects.filter(id=part.run_id, parts=None).delete()


def get_user_imports(user: Any, action: str = "view") -> QuerySet:
    """Return the imports on which `user` may perform `action` ("view" or "change"), always including their own."""
    return Import.objects.all() if user.has_perm(f"imports.{action}_import") else Import.objects.filter(user=user)


def format_title(locations: Sequence[str]) -> str:
    return locations[0] if len(locations) == 1 else f"{locations[0]} and {len(locations) - 1:,} more"


def cancel_import(run: Import) -> None:
    """Cancel the unfinished parts of `run`. Photos already imported remain."""
    run.parts.filter(state__in=ImportPart.UNFINISHED).update(
        state=ImportPart.State.CANCELLED, owner="", touched_at=timezone.now()
    )


@transaction.atomic
def retry_import(run: Import) -> None:
    """Requeue the cancelled parts of `run`, its failed parts whose data still exists, and its failed photos."""
    resume_parts(_get_retryable_parts(run))
    catalog.reindex_photos(
        set(run.rights.get_editable().filter(id__in=_get_failed_ids(run)).values_list("id", flat=True))
    )


def can_retry(run: Import) -> bool:
    return _get_retryable_parts(run).exists() or _get_failed_ids(run).exists()


def _get_retryable_parts(run: Import) -> QuerySet:
    failures = ImportLogEntry.objects.filter(part__run=run, outcome=ImportLogEntry.Outcome.FAILED)
    with_failures = Q(state=ImportPart.State.DONE, uploaded=False, id__in=failures.values("part"))
    discarded = Q(uploaded=True, state=ImportPart.State.FAILED, received=0)
    return run.parts.filter(Q(state__in=ImportPart.STOPPED) | with_failures).exclude(discarded)


def _get_failed_ids(run: Import) -> QuerySet:
    """Return the IDs of the photos of `run` that have a failed job."""
    return Job.objects.filter(failed=True, photo__origin__lines__part__run=run).values_list("photo", flat=True)


def resume_parts(parts: QuerySet) -> None:
    parts.filter(uploaded=True, received__lt=F("size")).update(state=ImportPart.State.UPLOADING, error="")
    parts.update(state=ImportPart.State.WAITING, error="", attempts=0, due_at=timezone.now())
    celery.wake_workers()


def get_active_parts() -> QuerySet:
    """Return the parts that are claimed or claimable. A CSV or sidecar waits for its import's other parts."""
    unfinished = ImportPart.objects.filter(run=OuterRef("run"), sheet=None, state__in=ImportPart.UNFINISHED)
    return ImportPart.objects.filter(Q(sheet=None) | ~Exists(unfinished), state__in=ImportPart.ACTIVE)


def get_blocking_error(run: Import) -> str | None:
    """Return the error that blocks reading of `run`, such as a full disk, or None."""
    return run.parts.filter(state=ImportPart.State.READING).exclude(error="").values_list("error", flat=True).first()


def count_pending_files() -> int:
    """Return the number of unread files, with at least 1 per active part, as its files may not be counted yet."""
    return get_active_parts().aggregate(left=Sum(Greatest(F("files") - F("files_read"), 1)))["left"] or 0
