"""Greedy variance minimisation (Gibara, "Fast spatial clustering"), in one pass over the points."""

import numpy as np
from numba import njit


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
def cluster_points(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Assign (N, 3) `points`, in decohered order and with positive `weights`, to at most `count` clusters.

    Merging two clusters costs m1·m2/(m1+m2)·|mean1-mean2|². A point joins its cheapest cluster unless the cheapest pair
    merges for less, which frees a cluster for it. Unlike the paper, points are then reassigned to their nearest mean.
    Returns (N,) labels.
    """
    count = min(count, len(points))
    means, masses = points[:count].T.copy(), weights[:count].copy()
    costs, labels = np.empty(count, np.float32), np.empty(len(points), np.int64)
    _grow_clusters(points, weights, means, masses, costs)
    _assign_labels(points, means, costs, labels)
    return labels


@njit(cache=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False)
def _grow_clusters(
    points: np.ndarray, weights: np.ndarray, means: np.ndarray, masses: np.ndarray, costs: np.ndarray
) -> None:
    """Add the remaining `points` to the clusters, updating (3, K) `means` and (K,) `masses`. `costs` is scratch."""
    count = len(masses)
    pair_cost = np.float32(0)  # Pair costs only rise, so this is recomputed only when a point's cost exceeds it.
    for i in range(count, len(points)):
        _compute_squared_distances(means, points[i], costs)
        for j in range(count):
            costs[j] *= masses[j] * weights[i] / (masses[j] + weights[i])
        target = _find_min_index(costs)
        if costs[target] > pair_cost:
            pair_cost, survivor, freed = _find_cheapest_pair(means, masses)
            if costs[target] > pair_cost:
                _merge_into(means, masses, survivor, means[:, freed], masses[freed])
                target, masses[freed], pair_cost = freed, 0, np.float32(0)
        _merge_into(means, masses, target, points[i], weights[i])


@njit(cache=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True, no_cpython_wrapper=True, _nrt=False)
def _assign_labels(points: np.ndarray, means: np.ndarray, costs: np.ndarray, labels: np.ndarray) -> None:
    for i in range(len(points)):
        _compute_squared_distances(means, points[i], costs)
        labels[i] = _find_min_index(costs)


@njit(inline="always")
def _compute_squared_distances(means: np.ndarray, point: np.ndarray, out: np.ndarray) -> None:
    x, y, z = point[0], point[1], point[2]
    for j in range(len(out)):
        out[j] = (means[0, j] - x) ** 2 + (means[1, j] - y) ** 2 + (means[2, j] - z) ** 2


@njit(inline="always")
def _find_min_index(costs: np.ndarray) -> int:
    min_index, cost = 0, costs[0]
    for j in range(1, len(costs)):
        if costs[j] < cost:
            min_index, cost = j, costs[j]
    return min_index


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy", no_cfunc_wrapper=True)
def _find_cheapest_pair(means: np.ndarray, masses: np.ndarray) -> tuple[np.float32, int, int]:
    """Return the lowest cost of merging two clusters, and their indices."""
    min_cost, first, second = np.float32(1e30), 0, 0
    for i in range(len(masses)):
        for j in range(i):
            gap = (means[0, i] - means[0, j]) ** 2 + (means[1, i] - means[1, j]) ** 2 + (means[2, i] - means[2, j]) ** 2
            cost = gap * masses[i] * masses[j] / (masses[i] + masses[j])
            if cost < min_cost:
                min_cost, first, second = cost, i, j
    return min_cost, first, second


@njit(inline="always")
def _merge_into(means: np.ndarray, masses: np.ndarray, target: int, mean: np.ndarray, mass: float) -> None:
    """Merge a point or cluster with `mean` and `mass` into cluster `target`."""
    masses[target] += mass
    fraction = mass / masses[target]
    for axis in range(3):
        means[axis, target] += (mean[axis] - means[axis, target]) * fraction
