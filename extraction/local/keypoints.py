"""The keypoint record shared by all detectors, and policies for selecting keypoints."""

from collections.abc import Callable

import numpy as np

KEYPOINT_DTYPE = np.dtype(
    [
        ("x", "f4"),  # Pixels; (0, 0) is the centre of the top left one.
        ("y", "f4"),
        ("scale", "f4"),  # Sigma of the blob, in pixels.
        ("angle", "f4"),  # Radians from the x axis towards the y axis. SURF sets it only after selection.
        ("strength", "f4"),  # Comparable within one method only.
        ("edge", "f4"),  # Ratio of the principal curvatures: 1 for a round blob, large along an edge.
    ]
)

# Tuned on crops of INRIA Holidays that have 15% of a photo's width and height.
GRID_CELLS = 12  # Cell count along the image's longer side.
STRONGEST_COUNT = 700
MIN_QUERY_SCALE = 1.4 / 640  # Fraction of the longer side. Finer keypoints of a large photo occur only in its crops.

KeypointSelector = Callable[[np.ndarray], np.ndarray]
"""Takes all detected keypoints, strongest first, and returns the indices of those to describe."""


def make_strongest_selector(budget: int) -> KeypointSelector:
    """Return a selector of the `budget` strongest keypoints."""
    return lambda keypoints: np.arange(min(budget, len(keypoints)))


def make_balanced_selector(budget: int) -> KeypointSelector:
    """Return a selector of the strongest keypoints, then of grid cells round-robin, so that every crop has some."""

    def select_balanced(keypoints: np.ndarray) -> np.ndarray:
        if not len(keypoints):
            return np.arange(0)
        x, y = keypoints["x"] + 1, keypoints["y"] + 1
        side = max(x.max(), y.max())
        ranks = rank_within_cells(
            (y * (GRID_CELLS / side)).astype(np.int16) * (GRID_CELLS + 1) + (x * (GRID_CELLS / side)).astype(np.int16)
        )
        ranks[np.flatnonzero(keypoints["scale"] >= MIN_QUERY_SCALE * side)[: min(budget // 2, STRONGEST_COUNT)]] = -1
        return np.argsort(ranks, kind="stable")[:budget]

    return select_balanced


def rank_within_cells(cells: np.ndarray) -> np.ndarray:
    """Return, for each element of `cells`, the number of earlier elements with the same cell."""
    by_cell = np.argsort(cells, kind="stable")
    ranks = np.empty(len(cells), np.int32)
    ranks[by_cell] = np.arange(len(cells)) - np.searchsorted(cells[by_cell], cells[by_cell])
    return ranks


def select_keypoints(keypoints: np.ndarray, selector: KeypointSelector) -> np.ndarray:
    """Apply `selector` to unsorted `keypoints` and return the selected indices."""
    order = np.argsort(-keypoints["strength"], kind="stable")
    return order[selector(keypoints.take(order))]


def compute_curvature_ratio(dxx: np.ndarray, dyy: np.ndarray, dxy: np.ndarray) -> np.ndarray:
    """Divide the larger eigenvalue of each Hessian by the smaller (Lowe 2004, section 4.1)."""
    mean, spread = np.abs(dxx + dyy) / 2, np.hypot((dxx - dyy) / 2, dxy)
    return (mean + spread + 1e-9) / np.maximum(mean - spread, 1e-9)
