"""Nearest-neighbour search among int8 vectors in a segment store.

A large segment stores a 32-byte sketch of each vector: its projection onto that segment's own principal axes, so no
prior training is needed. A search scans the sketches and computes exact distances only for a shortlist.
"""

import numpy as np
from numba import njit

from indexfiles.store import Columns, IndexLayout, PhotoIdBitmap, Segment, Snapshot

SKETCH_AXES = 32
MIN_SKETCHED_ROWS = 4096  # Below this, an exhaustive search is about as fast.
SAMPLE_ROWS = 4096
BLOCK_ROWS = 256  # Sketches are stored axis by axis within a block, so that the scan fills whole SIMD registers.
CHUNK_ROWS = 32 * BLOCK_ROWS
MIN_SHORTLIST_ROWS = 1500  # Per segment. Chosen empirically.
# Weight of the squared norm outside the sketch's axes: below 1, as neighbours share much of it. Chosen empirically.
RESIDUAL_WEIGHT = 0.5
MAX_ESTIMATE = np.finfo(np.float32).max


def build_sketch_layout(length: int, fingerprint: str) -> IndexLayout:
    """Return a layout whose only field, "vector", holds `length` int8 values."""
    return IndexLayout(np.dtype([("vector", np.int8, length)]), fingerprint, derive=_build_sketches, max_rows=1 << 20)


def find_nearest_vectors(
    snapshot: Snapshot, query: np.ndarray, allowed: PhotoIdBitmap, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the `limit` nearest `allowed` IDs and their exact squared distances. Ties go to the highest ID."""
    ids, distances = [np.zeros(0, np.int64)], [np.zeros(0, np.int32)]
    for segment in snapshot.segments:
        rows = _select_candidate_rows(
            segment, query, allowed.get_row_bitmap(segment), max(MIN_SHORTLIST_ROWS, 5 * limit)
        )
        ids.append(segment.ids[rows])
        distances.append(_compute_squared_distances(segment.records["vector"], rows, query))
    all_ids, all_distances = np.concatenate(ids), np.concatenate(distances)
    order = np.argsort((all_distances.astype(np.int64) << 32) - all_ids)[:limit]
    return all_ids[order], all_distances[order]


def _select_candidate_rows(segment: Segment, query: np.ndarray, allowed_rows: np.ndarray, count: int) -> np.ndarray:
    """Return the `count` allowed rows that are nearest by sketch, or all of them if `segment` has no sketches."""
    if not segment.derived:
        return np.flatnonzero(np.unpackbits(allowed_rows.view(np.uint8), bitorder="little"))
    derived = segment.derived
    weights = -2 * derived["steps"] * (derived["axes"] @ (query - derived["mean"]))
    rows = _scan_sketches(derived["sketches"], derived["lengths"], weights, allowed_rows, count)
    return rows[rows >= 0]


def _build_sketches(records: Columns) -> Columns:
    """Return a segment's derived arrays: its principal axes and sketches, or none if it is small."""
    vectors = records["vector"]
    if len(vectors) < MIN_SKETCHED_ROWS:
        return {}
    sample = vectors[np.linspace(0, len(vectors) - 1, SAMPLE_ROWS).astype(int)].astype(np.float32)
    mean = sample.mean(axis=0)
    sample -= mean
    axes = np.ascontiguousarray(np.linalg.eigh(sample.T @ sample)[1].T[-SKETCH_AXES:])
    steps = np.maximum(np.abs(sample @ axes.T).max(axis=0), 1) * 1.5 / 127  # 1.5: headroom for unsampled rows.

    block_count = -(-len(vectors) // BLOCK_ROWS)
    sketches = np.zeros((block_count * BLOCK_ROWS, SKETCH_AXES), np.int8)
    norms = np.zeros(block_count * BLOCK_ROWS, np.float32)
    for start in range(0, len(vectors), CHUNK_ROWS):
        centered = vectors[start : start + CHUNK_ROWS] - mean
        rows = slice(start, start + len(centered))
        projections = centered @ axes.T
        sketches[rows] = np.rint(projections / steps).clip(-127, 127)
        residuals = np.vecdot(centered, centered) - np.vecdot(projections, projections)
        norms[rows] = np.square(sketches[rows] * steps).sum(axis=1) + RESIDUAL_WEIGHT * residuals
    by_axis = sketches.reshape(block_count, BLOCK_ROWS, SKETCH_AXES).transpose(0, 2, 1)
    return {"mean": mean, "axes": axes, "steps": steps, "sketches": by_axis, "lengths": norms.reshape(block_count, -1)}


@njit(cache=True, nogil=True, fastmath=True)
def _scan_sketches(
    sketches: np.ndarray, norms: np.ndarray, weights: np.ndarray, allowed_rows: np.ndarray, count: int
) -> np.ndarray:
    """Return the `count` allowed rows with the lowest estimated distance, norm + weights · sketch, padded with -1."""
    rows, estimates = np.full(count, -1), np.full(count, MAX_ESTIMATE)
    block_estimates = np.empty(BLOCK_ROWS, np.float32)
    for block in range(len(sketches)):
        for i in range(BLOCK_ROWS):
            block_estimates[i] = norms[block, i]
        for axis, weight in enumerate(weights):
            for i in range(BLOCK_ROWS):
                block_estimates[i] += weight * np.float32(sketches[block, axis, i])
        threshold = estimates[0]
        for i in range(min(BLOCK_ROWS, 64 * len(allowed_rows) - block * BLOCK_ROWS)):
            row = block * BLOCK_ROWS + i
            if block_estimates[i] < threshold and allowed_rows[row >> 6] >> np.uint64(row & 63) & np.uint64(1):
                _replace_heap_max(rows, estimates, row, block_estimates[i])
                threshold = estimates[0]
    return rows


@njit(cache=True, nogil=True)
def _replace_heap_max(rows: np.ndarray, estimates: np.ndarray, row: int, estimate: float) -> None:
    """Replace the root of the max-heap (`rows`, `estimates`). numba's own partition is slow to compile."""
    parent, child = 0, 1
    while child < len(rows):
        if child + 1 < len(rows) and estimates[child + 1] > estimates[child]:
            child += 1
        if estimates[child] <= estimate:
            break
        rows[parent], estimates[parent] = rows[child], estimates[child]
        parent, child = child, 2 * child + 1
    rows[parent], estimates[parent] = row, estimate


@njit(cache=True, nogil=True)
def _compute_squared_distances(vectors: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    distances = np.empty(len(rows), np.int32)
    for i, row in enumerate(rows):
        vector, total = vectors[row], np.int32(0)
        for j in range(len(vector)):
            difference = np.int16(vector[j] - query[j])
            total = np.int32(total + difference * difference)
        distances[i] = total
    return distances
