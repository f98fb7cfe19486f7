"""The background task that compares newly indexed photos with the earlier ones."""

import time

import numpy as np
from django.db import IntegrityError, transaction
from django.db.models import F

from colorsearch.duplicates.models import Comparison
from colorsearch.indexing import stores
from colorsearch.indexing.base import BackgroundTask
from colorsearch.indexing.pipeline import BATCH_SECONDS
from colorsearch.library import jobs, locks
from colorsearch.library.db_utils import fetch_ids
from colorsearch.library.models import Photo
from colorsearch.search.match import local_features
from colorsearch.search.match.engine.duplicates import find_earlier_duplicate
from colorsearch.search.match.step import STEP as MATCH_STEP
from indexfiles.store import Snapshot

BATCH_SIZE = 500
_finished_snapshots: list[Snapshot] = []  # The last fully compared snapshot, so that idle workers skip the queries.


def get_uncompared_ids() -> np.ndarray:
    indexed = stores.get_store(MATCH_STEP).get_snapshot().get_photo_ids()
    return np.setdiff1d(indexed, fetch_ids(Comparison.objects.filter(rendition=F("photo__rendition")), "photo"))


def compare_batch() -> bool:
    """Compare one batch; return True if it was saved. Indexing goes first, as an original may not be indexed yet."""
    snapshot = stores.get_store(MATCH_STEP).get_snapshot()
    if snapshot in _finished_snapshots or snapshot.problems or jobs.get_waiting().filter(stage="features").exists():
        return False
    with locks.acquire_lock("duplicates", wait=False) as is_acquired:
        if not is_acquired:
            return False
        ids = np.intersect1d(get_uncompared_ids(), snapshot.get_photo_ids())[:BATCH_SIZE].tolist()
        comparisons, deadline = [], time.monotonic() + BATCH_SECONDS
        for photo in Photo.objects.filter(id__in=ids).order_by("id").only("width", "height", "rendition"):
            comparisons.append(_compare_photo(snapshot, photo))
            if time.monotonic() > deadline:
                break
        if not comparisons:
            _finished_snapshots[:] = [snapshot]
            return False
        return _save_comparisons(comparisons)


def _compare_photo(snapshot: Snapshot, photo: Photo) -> Comparison:
    def get_size(photo_id: int) -> tuple[int, int]:
        if photo_id == photo.id:
            return photo.width, photo.height
        return Photo.objects.filter(id=photo_id).values_list("width", "height").first() or (0, 0)

    copy = find_earlier_duplicate(snapshot, local_features.get_codebook(), photo.id, get_size)
    fields = {"original_id": copy.original_id, "overlap": copy.overlap, "mirrored": copy.mirrored} if copy else {}
    return Comparison(photo=photo, rendition=photo.rendition, **fields)


def _save_comparisons(comparisons: list[Comparison]) -> bool:
    try:
        with transaction.atomic():
            outdated = Comparison.objects.filter(photo__in=[comparison.pk for comparison in comparisons])
            Comparison.objects.filter(original__in=outdated.values("photo")).delete()  # They matched the old pixels.
            outdated.delete()
            Comparison.objects.bulk_create(comparisons)
    except IntegrityError:  # A photo was deleted concurrently. A retry succeeds once it has left the index.
        return False
    return True


TASKS = [BackgroundTask("near-duplicates", compare_batch)]
