"""Repair of the indexes from the database, while searches continue."""

import logging
from itertools import batched

import numpy as np
from numpy.typing import ArrayLike
from tqdm import tqdm

from colorsearch.indexing import completeness, steps, stores, verify
from colorsearch.indexing.base import Step
from colorsearch.indexing.shared_store import SharedStore
from colorsearch.library import jobs, locks
from colorsearch.library.db_utils import SQL_BATCH_SIZE, fetch_ids
from colorsearch.library.models import Job, Photo
from colorsearch.library.stages import STAGES
from colorsearch.tasks import celery

REBUILD_BATCH_SIZE = 50_000

logger = logging.getLogger(__name__)


def auto_repair_indexes(starting: bool) -> None:
    """Repair damaged and incomplete indexes in a worker. Replace outdated segments only if it is `starting`.

    Otherwise two running workers of different releases would keep discarding each other's segments.
    """
    for step in stores.get_indexed_steps():
        store = stores.get_store(step)
        snapshot = store.get_snapshot()
        entries = snapshot.manifest.entries if snapshot.manifest else ()
        outdated = any(entry.fingerprint != store.layout.fingerprint for entry in entries)
        if starting or (not outdated and completeness.is_incomplete(step)):
            with locks.acquire_lock(f"repair-{step.name}", wait=False) as acquired:
                if acquired:
                    for problem in snapshot.problems:
                        logger.warning("Repairing the %s index: %s.", step.name, problem)
                    repair_index(step)


def rebuild_indexes(everything: bool) -> None:
    """Repair the indexes and thumbnails. With `everything`, also rebuild the valid rows and retry failed jobs."""
    for step in stores.get_indexed_steps():
        store = stores.get_store(step)
        if isinstance(store, SharedStore):
            store.repair_published()
        repair_index(
            step, store.get_snapshot().get_photo_ids() if everything else verify.find_stale_ids(step), progress=True
        )
    _enqueue_ids(verify.find_bad_thumbnails(), steps.THUMBNAIL_STAGES)
    if everything:
        for stage in STAGES:
            _enqueue_ids(fetch_ids(Job.objects.filter(failed=True, stage=stage), "photo").tolist(), [stage])


def repair_index(step: Step, extra_ids: ArrayLike = (), progress: bool = False) -> None:
    """Drop invalid segments, and reindex the missing photos and `extra_ids`. Valid rows serve until replaced."""
    store = stores.get_store(step)
    store.drop_invalid_segments()
    missing, orphaned = verify.find_missing_and_orphaned(step)
    if len(orphaned):
        store.commit(delete=orphaned)
    ids = np.union1d(missing, np.asarray(extra_ids, np.int64)).tolist()
    if not step.from_database:
        return _enqueue_ids(ids, [step.stage])
    # Make queued photos searchable meanwhile, from their database fields. After an upgrade, all may be queued.
    unindexed = np.setdiff1d(verify.get_queued_ids(step), store.get_snapshot().get_photo_ids())
    ids = np.union1d(ids, unindexed).astype(np.int64).tolist()
    with tqdm(total=len(ids), desc=step.name, unit=" photos", disable=None if progress and ids else True) as bar:
        for batch in batched(ids, REBUILD_BATCH_SIZE):
            with store.lock_for_writing():  # Read under the lock, so that newer rows are not replaced by older ones.
                maybe_newer = np.intersect1d(verify.get_queued_ids(step), store.get_snapshot().get_photo_ids())
                built_ids, records = step.from_database(np.setdiff1d(batch, maybe_newer).tolist())
                if built_ids:
                    store.commit(built_ids, records)
            bar.update(len(batch))


def _enqueue_ids(ids: list[int], stages: list[str]) -> None:
    for batch in batched(ids, SQL_BATCH_SIZE):
        jobs.enqueue_photos(Photo.objects.filter(id__in=batch), stages)
    if ids:
        celery.wake_workers()
