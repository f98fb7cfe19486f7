"""The queue of indexing jobs. `Job` rows are the source of truth; a Celery message only wakes a worker."""

import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from django.db import transaction
from django.db.models import F, QuerySet

from colorsearch.library import embedding_model
from colorsearch.library.models import Job, Photo
from colorsearch.library.stages import MODEL_STAGES, STAGES
from colorsearch.tasks import leases

BATCH_SIZE = 128
RETRY_SECONDS = 2
MIN_CACHED_COUNT = 5000
RECOUNT_SECONDS = 3

_cached_count = (0, 0.0)  # The last count of pending photos, and its monotonic time.


def enqueue_photos(photos: QuerySet, stages: Iterable[str] = STAGES) -> None:
    """Create or reset the jobs of `photos`. A running job loses its lease, so that stale work is never committed."""
    rows = list(photos.filter(missing=False).values_list("id", "kind", "width"))
    # Without the model a new photo needs no job, as a repair adds its index row. An old photo's row may be stale.
    skipped_stages = () if embedding_model.get_source() else MODEL_STAGES
    Job.objects.bulk_create(
        (
            Job(photo_id=photo_id, stage=stage)
            for stage in stages
            for photo_id, kind, width in rows
            if kind == STAGES[stage] and (width or stage not in skipped_stages)
        ),
        update_conflicts=True,
        unique_fields=["photo", "stage"],
        update_fields=["attempts", "owner", "due_at", "error", "failed"],
    )


def get_waiting() -> QuerySet:
    return Job.objects.filter(failed=False)


def has_waiting_published_photos(stage: str) -> bool:
    """Return True if a published photo waits for `stage`. Visitors see the answer, so hidden photos do not count."""
    jobs = get_waiting().filter(stage=stage, photo__published=True, photo__missing=False, photo__deleted_at=None)
    return jobs.exists()


def get_runnable() -> QuerySet:
    """Return the waiting jobs, except those that need a disabled or failed embedding model."""
    unavailable_stages = embedding_model.get_unavailable_stages()
    return get_waiting().filter(stage__in=[stage for stage in STAGES if stage not in unavailable_stages])


def count_pending_photos() -> int:
    """Count the photos with a runnable job. A long queue is slow to count, so its count is cached for a few seconds."""
    global _cached_count
    count, counted_at = _cached_count
    if count < MIN_CACHED_COUNT or time.monotonic() - counted_at > RECOUNT_SECONDS:
        _cached_count = count, time.monotonic()  # Other threads need not count too.
        count = get_runnable().values("photo").distinct().count()
        _cached_count = count, time.monotonic()
    return count


def has_due_jobs(stage: str) -> bool:
    """Return True if `stage` has a job to claim. This takes no write lock."""
    return _get_due_jobs(stage).exists()


@contextmanager
def claim_batch(stage: str) -> Iterator[tuple[str, list[Photo]]]:
    """Yield a lease owner and a batch of photos, which are leased to it until the block ends."""
    if not (owner := _lease_batch(stage)):
        yield owner, []
        return
    try:
        with leases.keep_renewed(get_leased(owner)):
            yield owner, list(Photo.objects.filter(jobs__owner=owner).order_by("id"))
    finally:
        release_jobs(get_leased(owner))


def get_leased(owner: str) -> QuerySet:
    return Job.objects.filter(owner=owner)


def release_jobs(jobs: QuerySet, error: str = "", delay: float = 0) -> None:
    """Requeue `jobs` without counting the attempt: they were not started, or their photos did not cause `error`."""
    jobs.update(owner="", attempts=F("attempts") - 1, error=error, due_at=leases.compute_deadline(delay))


def retry_jobs(jobs: QuerySet, error: str) -> None:
    jobs.update(owner="", error=error, due_at=leases.compute_deadline(RETRY_SECONDS))


def fail_jobs(jobs: QuerySet, error: str) -> None:
    jobs.update(owner="", error=error, failed=True)


def _get_due_jobs(stage: str) -> QuerySet:
    return leases.filter_due(get_waiting().filter(stage=stage))


def _lease_batch(stage: str) -> str:
    """Lease a batch of due jobs and return its owner. Mark jobs that have no attempts left as failed."""
    due = _get_due_jobs(stage).order_by("due_at")
    with transaction.atomic():
        while rows := list(due.select_for_update(skip_locked=True).values_list("id", "attempts", "error")[:BATCH_SIZE]):
            if not (exhausted := {job: error for job, attempts, error in rows if attempts >= leases.MAX_ATTEMPTS}):
                break
            for job, error in exhausted.items():
                fail_jobs(Job.objects.filter(id=job), error or "Reading this photo crashed or hung the worker.")
        # A job with earlier attempts may have crashed its worker, so it is leased alone and fails alone.
        retried_ids = [job_id for job_id, attempts, _ in rows if attempts]
        return leases.acquire_lease(Job.objects.filter(id__in=retried_ids[:1] or [job_id for job_id, _, _ in rows]))
