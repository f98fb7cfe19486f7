"""Detection of indexes that have lost photos. It compares counts only, so it is cheap enough to poll."""

import math
import time
from contextlib import suppress

from django.db.models import QuerySet

from colorsearch.indexing import stores
from colorsearch.indexing.base import Step
from colorsearch.indexing.shared_store import SharedStore
from colorsearch.library.models import Job, Photo
from colorsearch.library.stages import STAGES
from indexfiles.store import Snapshot

RECOUNT_SECONDS = 60  # For an index that has not shrunk. Counting a million photos takes tens of milliseconds.

_last_complete: dict[str, tuple[int, float]] = {}  # By step: the photo count, and when it was last verified.


def get_expected_photos(step: Step) -> QuerySet:
    """Return the photos that belong in `step`'s index. Synthetic ones have no image, so they need `from_database`."""
    kinds = [STAGES[step.stage], *([Photo.Kind.SYNTHETIC] if step.from_database else [])]
    return Photo.objects.filter(kind__in=kinds, missing=False)


def find_incomplete_steps() -> list[Step]:
    """Return the steps whose index is damaged, or lacks photos that have no job. Workers repair them."""
    steps = []
    for step in stores.get_indexed_steps():
        with suppress(OSError):  # Its layout may depend on a storage that is down.
            if is_incomplete(step):
                steps.append(step)
    return steps


def is_incomplete(step: Step) -> bool:
    store = stores.get_store(step)
    snapshot = store.get_snapshot()
    last_count, verified_at = _last_complete.pop(step.name, (0, -math.inf))
    if snapshot.problems:
        return True
    if _count_indexed(snapshot) >= last_count and time.monotonic() - verified_at < RECOUNT_SECONDS:
        _last_complete[step.name] = _count_indexed(snapshot), verified_at
        return False
    # In this order, a photo whose job ends meanwhile is counted at least once.
    finished_count, indexed_count = _count_finished(step), _count_indexed(store.get_snapshot())
    if indexed_count < finished_count:  # Not a loss if photos were just deleted, or a commit is being fetched.
        return indexed_count < _count_finished(step) and not (isinstance(store, SharedStore) and store.is_behind())
    _last_complete[step.name] = indexed_count, time.monotonic()
    return False


def _count_finished(step: Step) -> int:
    return get_expected_photos(step).count() - Job.objects.filter(stage=step.stage).count()


def _count_indexed(snapshot: Snapshot) -> int:
    return sum(len(segment.photo_ids) - len(segment.deleted_ids) for segment in snapshot.valid_segments)
