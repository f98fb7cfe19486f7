"""The log of changed photo IDs per revision, from which each process updates its caches incrementally."""

from collections.abc import Sequence

import numpy as np
from django.db import connection

from colorsearch.library.models import Change, Revision

RETAINED_REVISION_COUNT = 500  # A cache that is further behind is rebuilt.
MAX_INCREMENTAL_PHOTOS = 50_000  # With more changed photos, a full rebuild is faster.
ID_DTYPE = np.dtype("<u4")


def record_change(ids: Sequence[int]) -> None:
    revision, _ = Revision.objects.select_for_update().get_or_create(id=1)
    revision.number += 1
    revision.save()
    Change.objects.create(revision=revision.number, photos=np.array(ids, ID_DTYPE).tobytes())
    if revision.number % 50 == 0:
        Change.objects.filter(revision__lte=revision.number - RETAINED_REVISION_COUNT).delete()


def get_revision() -> int:
    with connection.cursor() as cursor:  # Raw SQL, as every search calls this: the ORM takes ten times as long.
        cursor.execute("SELECT max(revision) FROM library_change")
        return cursor.fetchone()[0] or 0


def get_changed_ids(old_revision: int, new_revision: int) -> np.ndarray | None:
    """Return the IDs changed after `old_revision`, up to `new_revision`, or None if the cache must be rebuilt."""
    if old_revision < 0:
        return None
    rows = Change.objects.filter(revision__range=(old_revision + 1, new_revision)).values_list("photos", flat=True)
    ids = np.unique(np.frombuffer(b"".join(rows), ID_DTYPE))
    return ids if len(rows) == new_revision - old_revision and len(ids) <= MAX_INCREMENTAL_PHOTOS else None


def get_max_photo_id() -> int:
    """Return the highest photo ID in the log, even if that photo is deleted."""
    return int(np.frombuffer(b"".join(Change.objects.values_list("photos", flat=True)), ID_DTYPE).max(initial=0))
