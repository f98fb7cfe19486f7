"""Cosine search and vector lookup across the segments of a snapshot."""

from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from indexfiles.lookup import locate_rows, read_field
from indexfiles.store import PhotoIdBitmap, Segment, Snapshot
from indexfiles.vectors import scan
from indexfiles.vectors.layout import INT16_SCALE

# Rows read by each stage per million allowed rows. Tuned for a recall above 0.95 with benchmarks/model/search.py.
MIN_LIMIT = 20
HEAD_BUDGET = 18_500  # For a limit of MIN_LIMIT.
TAILS_PER_RESULT, EXTRA_TAILS = 6, 450  # Tails scanned, per result and in addition.
EXACT_PER_RESULT, EXTRA_EXACT = 1.5, 80  # Full vectors scored, likewise.
_SCAN_ARRAYS = ("rows", "mean", "axes", "scales", "center heads", "center tails", "radii", "starts", "heads", "tails")


def find_most_similar(
    snapshot: Snapshot, query: np.ndarray, allowed: PhotoIdBitmap, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the top `limit` `allowed` IDs and their exact dot products with `query`. Large segments may miss a few."""
    query, results = _validate_query(snapshot, query), []
    for segment in snapshot.segments:
        rows = _select_rows(segment, query, allowed, max(limit, MIN_LIMIT))
        results.append(scan.rank_rows(segment.records["vector"], segment.ids, rows, query, limit))
    if len(results) == 1:
        return results[0]
    ids, scores = map(np.concatenate, zip((np.zeros(0, np.int64), np.zeros(0, np.float32)), *results, strict=True))
    order = np.argsort(-scores, kind="stable")[:limit]
    return ids[order], scores[order]


def read_vectors(snapshot: Snapshot, ids: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """Return those `ids` that are indexed, in input order, and their float32 vectors."""
    id_array = np.asarray(ids, np.int64)
    is_indexed, vectors = read_field(snapshot, id_array, "vector")
    return id_array[is_indexed], vectors[is_indexed] * np.float32(1 / INT16_SCALE)


def compute_similarities(snapshot: Snapshot, ids: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Return the dot product of `query` with the vector of each of `ids`, or NaN if it has none."""
    query, scores = _validate_query(snapshot, query), np.full(len(ids), np.nan, np.float32)
    for segment, indices, rows in locate_rows(snapshot, ids):
        scores[indices] = scan.compute_dot_products(segment.records["vector"], rows, query)
    return scores


def _validate_query(snapshot: Snapshot, query: np.ndarray) -> np.ndarray:
    """Return `query` as contiguous float32, after checking its length: the kernels do not check bounds."""
    if snapshot.segments and query.shape != snapshot.segments[0].records["vector"].shape[1:]:
        raise ValueError(f"The index has vectors of another length than {query.shape}")
    return np.ascontiguousarray(query, np.float32)


def _select_rows(segment: Segment, query: np.ndarray, allowed: PhotoIdBitmap, limit: int) -> np.ndarray:
    """Return the rows of `segment` to score exactly: a shortlist if it has inverted lists, else all allowed rows."""
    if not segment.derived:
        return np.flatnonzero(np.unpackbits(allowed.get_row_bitmap(segment).view(np.uint8), bitorder="little")).astype(
            np.int32
        )
    lists = segment.cache.get("listed")
    if not lists or lists[0].entry is not segment.entry:
        view = replace(segment, ids=segment.derived["ids"], cache={})  # So that its row bitmaps are in list order.
        lists = segment.cache["listed"] = view, tuple(segment.derived[name] for name in _SCAN_ARRAYS)
    # With fewer rows, the top scores are better separated. Filtered rows are still spread over all the lists.
    million_rows, selectivity = len(segment.ids) / 1e6, min(len(allowed) / len(segment.ids), 1)
    head_budget = HEAD_BUDGET * (limit / MIN_LIMIT) ** 0.5 * million_rows**0.25 * selectivity**0.6
    extra_scale = (million_rows * selectivity) ** 0.25
    tail_count = TAILS_PER_RESULT * limit + EXTRA_TAILS * extra_scale
    exact_count = EXACT_PER_RESULT * limit + EXTRA_EXACT * extra_scale
    return scan.select_candidate_rows(
        query, allowed.get_row_bitmap(lists[0]), limit, int(head_budget), int(tail_count), int(exact_count), *lists[1]
    )
