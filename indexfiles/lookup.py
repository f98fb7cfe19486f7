"""Lookup by photo ID in an index that has one row per photo."""

from collections.abc import Iterator

import numpy as np

from indexfiles.store import PhotoIdBitmap, Segment, Snapshot


def compute_allowed_mask(allowed: PhotoIdBitmap, ids: np.ndarray) -> np.ndarray:
    """Return a boolean array that is True where `ids` is in `allowed`."""
    words = np.append(allowed.bits, np.uint64(0)).take(ids >> 6, mode="clip")
    return (words >> (ids & 63).astype(np.uint64) & 1).astype(bool)


def locate_rows(snapshot: Snapshot, ids: np.ndarray) -> Iterator[tuple[Segment, np.ndarray, np.ndarray]]:
    """Yield each segment, the indices into `ids` of its live photos, and their rows."""
    for segment in snapshot.segments:
        if "rows by id" not in segment.cache:
            order = np.argsort(segment.ids, kind="stable").astype(np.int32)
            segment.cache["rows by id"] = order, segment.ids[order]
        order, sorted_ids = segment.cache["rows by id"]
        rows = order.take(np.searchsorted(sorted_ids, ids.astype(sorted_ids.dtype)), mode="clip")
        indices = np.flatnonzero((segment.ids[rows] == ids) & np.isin(ids, segment.deleted_ids, invert=True))
        yield segment, indices, rows[indices]


def read_field(snapshot: Snapshot, ids: np.ndarray, field: str) -> tuple[np.ndarray, np.ndarray]:
    """Return a mask of the indexed `ids`, and the value of `field` for each ID (zeros if not indexed)."""
    column = snapshot.segments[0].records[field] if snapshot.segments else np.empty((0, 0))
    is_indexed, values = np.zeros(len(ids), bool), np.zeros((len(ids), *column.shape[1:]), column.dtype)
    for segment, indices, rows in locate_rows(snapshot, ids):
        is_indexed[indices], values[indices] = True, segment.records[field][rows]
    return is_indexed, values
