"""Voting: rank photos for verification by their features' distances to the query's."""

import numpy as np
from numba import njit

from colorsearch.search.match.engine import ratios
from colorsearch.search.match.engine.constants import (
    NEIGHBOR_COUNT,
    RAW_VOTE_WEIGHT,
    RESCORED_PAIRS,
    RESCORED_PHOTOS,
    UNRELATED_DISTANCE,
    VOTE_OFFSET,
)
from colorsearch.search.match.engine.neighbors import FeatureNeighbors
from colorsearch.search.match.engine.query import FeaturePoints
from extraction.local.codes import unpack_geometry


def rank_photos_by_votes(points: FeaturePoints, neighbors: FeatureNeighbors) -> tuple[np.ndarray, np.ndarray]:
    """Return the photo IDs in `neighbors` and their scores, best first.

    A neighbour's vote is how much nearer it is than the feature's mean neighbour (Jegou et al. 2011), which discounts
    patterns common in the library. Each feature votes once per photo, which discounts patterns repeated within one.
    """
    features, distances = neighbors.features, neighbors.distances
    mean_distances = UNRELATED_DISTANCE + np.bincount(features, distances - UNRELATED_DISTANCE) / NEIGHBOR_COUNT
    margins = (mean_distances[features] + VOTE_OFFSET - distances).astype(np.float32)
    voting = np.flatnonzero(margins > 0)

    # One integer sort orders by photo, then by descending margin; it is several times faster than lexsort.
    keys = neighbors.photos[voting].astype(np.uint64) << np.uint64(32)
    keys |= ((1 - margins[voting]) * 1023).astype(np.uint64) << np.uint64(22) | voting.astype(np.uint64)
    order = (np.sort(keys) & np.uint64(2**22 - 1)).astype(np.intp)
    order = order[_mark_first_votes(neighbors.photos[order], features[order], neighbors.records["place"][order])]

    photos, features, weights = neighbors.photos[order], features[order], margins[order] ** 2
    starts = np.flatnonzero(np.diff(photos, prepend=-1, append=-1))
    votes = np.add.reduceat(weights, starts[:-1])
    rescored = np.argsort(-votes, kind="stable")[:RESCORED_PHOTOS]
    geometry = unpack_geometry(neighbors.records["place"][order])
    consistency = _score_consistency(
        starts, rescored, points.positions[features], points.frames[features], *geometry, weights
    )
    scores = consistency + RAW_VOTE_WEIGHT * votes[rescored]
    ranking = np.argsort(-scores, kind="stable")
    return photos[starts[rescored[ranking]]], scores[ranking]


@njit(cache=True, nogil=True)
def _mark_first_votes(photos: np.ndarray, features: np.ndarray, geometry: np.ndarray) -> np.ndarray:
    """Return a mask of the pairs whose query feature and photo position both occur first within their photo."""
    is_first = np.zeros(len(photos), np.bool_)
    photo_by_feature = np.full(features.max() + 1 if len(features) else 0, -1, np.int64)
    photo_by_cell = np.full(1 << 16, -1, np.int64)
    for n, photo in enumerate(photos):
        cell = geometry[n] >> 2 & 0xFF | geometry[n] >> 4 & 0xFF00  # The top 8 bits of x and of y.
        if photo_by_feature[features[n]] != photo and photo_by_cell[cell] != photo:
            is_first[n], photo_by_feature[features[n]], photo_by_cell[cell] = True, photo, photo
    return is_first


@njit(cache=True, nogil=True)
def _score_consistency(
    starts: np.ndarray,
    rescored: np.ndarray,
    source: np.ndarray,
    source_frames: np.ndarray,
    target: np.ndarray,
    target_frames: np.ndarray,
    weights: np.ndarray,
) -> np.ndarray:
    """Return the length-ratio score of each `rescored` photo. Photo n has the pairs `starts[n]:starts[n + 1]`."""
    scores = np.zeros(len(rescored), np.float32)
    for n, group in enumerate(rescored):
        top = slice(starts[group], min(starts[group + 1], starts[group] + RESCORED_PAIRS))
        if top.stop - top.start > 1:
            sums = ratios.compute_support(
                source[top], source_frames[top], target[top], target_frames[top], weights[top]
            )
            scores[n] = np.sqrt((sums * weights[top]).sum())
    return scores
