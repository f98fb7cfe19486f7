"""Background tasks that claim and read import parts, yielding to more urgent work between commits."""

import logging
import os
import socket
import time
from collections.abc import Generator
from contextlib import closing, suppress

from django.conf import settings
from django.db import Error, transaction
from django.db.models import Q
from django.utils import timezone

from colorsearch.imports import backfill, lifecycle, readers
from colorsearch.imports.models import Import, ImportPart
from colorsearch.imports.readers.batch_writer import FileRemovedError, LeaseLostError
from colorsearch.imports.sources import directories
from colorsearch.imports.sources.directory_scanner import describe_error
from colorsearch.imports.sources.entries import READ_ERRORS
from colorsearch.imports.uploads import chunks
from colorsearch.indexing.base import BackgroundTask
from colorsearch.indexing.tasks import process_urgent_batch
from colorsearch.library import jobs
from colorsearch.library.transient_errors import is_deadlock, is_outage
from colorsearch.tasks import leases
from colorsearch.tasks.celery import is_stopping

SLICE_SECONDS = 1.5  # Reading time before more urgent work runs. Chosen empirically.
SMALL_UPLOAD_BYTES = 64 * 1024**2  # Smaller uploads take priority over a long import.

logger = logging.getLogger(__name__)


def process_parts(small_only: bool = False) -> bool:
    """Read parts for SLICE_SECONDS, finishing any that is started. Return True if there was work."""
    deadline, did_work = time.monotonic() + SLICE_SECONDS, False
    while time.monotonic() < deadline:
        if backfill.backfill_hidden():
            return True
        part = claim_part(Q(uploaded=True, size__lt=SMALL_UPLOAD_BYTES)) or (None if small_only else claim_part())
        if not part:
            break
        did_work = True
        for _ in process_part(part):
            if is_stopping():
                return True
            if time.monotonic() > deadline:
                while process_urgent_batch() or (not small_only and process_parts(small_only=True)):
                    pass
                deadline = time.monotonic() + SLICE_SECONDS
    return did_work


def read_until_jobs_exist(run: Import) -> None:
    """Read the directories of `run` in this process until an indexing job exists, as a worker starts slowly."""
    while not (jobs.get_runnable().exists() or backfill.backfill_hidden()):
        if not (part := claim_part(Q(run=run, size=0) | Q(run=run, sheet__isnull=False))):  # Directories and CSVs.
            return
        try:
            with closing(process_part(part)) as steps:
                any(jobs.get_runnable().exists() for _ in steps)
        except Exception as exception:
            if not is_outage(exception):
                raise
            return  # A worker will hit the same error and report it.
        finally:
            lifecycle.resume_parts(
                ImportPart.objects.filter(id=part.id, owner=part.owner, state=ImportPart.State.READING)
            )


def claim_part(*conditions: Q) -> ImportPart | None:
    due = leases.filter_due(lifecycle.get_active_parts()).filter(*conditions).order_by("id")
    if settings.SHARED_STORAGE:  # Claim another host's path only if it is overdue and readable here.
        foreign = due.exclude(machine__in=["", socket.gethostname()]).values_list("id", "name")
        overdue = foreign.filter(due_at__lt=leases.compute_deadline(-leases.LEASE_SECONDS))
        mounted_ids = [part for part, name in overdue if os.access(name, os.R_OK)]
        due = due.filter(Q(machine__in=["", socket.gethostname()]) | Q(id__in=mounted_ids))
    if not due.exists():  # Avoids taking the write lock when idle.
        return None
    with transaction.atomic():
        if not (part := due.select_for_update(skip_locked=True).first()):
            return None
        claimed = ImportPart.objects.filter(id=part.id)
        leases.acquire_lease(claimed)
        claimed.update(state=ImportPart.State.READING, error="", files=0, files_read=0, unchanged=0)
        return claimed.get()


def process_part(part: ImportPart) -> Generator[None]:
    """Read the claimed `part`, yielding between commits, and record its final state."""
    leased = ImportPart.objects.filter(id=part.id, owner=part.owner)
    if part.attempts > leases.MAX_ATTEMPTS:
        leased.update(state=ImportPart.State.FAILED, error="Reading it crashed the worker several times.")
        return
    message, keep_upload = "", False  # An upload is kept only if a retry could succeed.
    try:
        with leases.keep_renewed(leased), closing(readers.read_part(part, leased)) as steps:
            yield from steps
    except LeaseLostError:
        return
    except Exception as error:
        if isinstance(error, FileRemovedError) or is_deadlock(error):  # The next reader repeats the batch.
            leased.update(state=ImportPart.State.WAITING, owner="", due_at=timezone.now())
            return
        if is_outage(error):  # The part is claimed again when its lease expires.
            with suppress(Error):
                leased.update(attempts=0, error=f"The import is held up: {getattr(error, 'strerror', None) or error}")
            raise
        if isinstance(error, READ_ERRORS):
            message, keep_upload = describe_error(error), isinstance(error, OSError)
        else:
            logger.exception("%r could not be imported", part.name)
            message, keep_upload = f"{type(error).__name__}: {error}", True
    state = ImportPart.State.FAILED if message else ImportPart.State.DONE
    received = 0 if message and not keep_upload else part.received
    is_updated = leased.update(state=state, error=message, owner="", received=received, touched_at=timezone.now())
    if is_updated and part.uploaded and not keep_upload:
        chunks.delete_uploads([part.id])
    if is_updated and not message:
        lifecycle.prune_report(part)


TASKS = [
    BackgroundTask("import", process_parts, lifecycle.count_pending_files),
    BackgroundTask("returning files", directories.restore_reappeared_files),
    BackgroundTask("picture digests", backfill.backfill_batch),
]
