"""An image's palette: 16 clusters of its pixels, each with its mean colour, share, variance and position."""

from functools import cache

import numpy as np
from numba import njit
from PIL import Image

from extraction.color.backdrop import compute_backdrop_mask
from extraction.color.clustering import cluster_points
from extraction.color.decoherence import compute_decohered_order
from extraction.color.space import to_ucs

CLUSTER_COUNT = 16  # 24 ranked no better.
GRID_SIZE = 64  # Samples along each side. A 1% accent gets about 41 of them.
FULL_SHARE = 0xFFFF  # A share of 100%.
CENTER_HALF_WIDTH = 0.3  # Half-width of the centre region, as a fraction of each side.

# The stored format. Unused clusters have share 0.
CLUSTER = np.dtype(
    [
        ("rgb", "u1", 3),
        ("share", "<u2"),  # Fraction of the visible pixels.
        ("subject_share", "<u2"),  # Fraction of the pixels that are not a plain backdrop.
        ("variance", "<f2"),  # In the colour space. Unused; older rows store it in other units.
        ("place", "u1", 3),  # Mean x, mean y, and the fraction in the centre region; 0-255.
    ]
)


def extract_palette(image: Image.Image) -> np.ndarray:
    """Return (CLUSTER_COUNT,) CLUSTER records of an RGB or RGBA `image`, largest first. Alpha weights the pixels."""
    positions = _get_sample_positions()
    columns, rows = (positions * image.size).astype(np.intp).T
    samples = np.asarray(image)[rows, columns]  # Not averaged, which would create new colours along edges.
    rgb = np.ascontiguousarray(samples[:, :3])
    weights = samples[:, 3] / np.float32(255) if image.mode == "RGBA" else np.ones(len(rgb), np.float32)
    points, grid = to_ucs(rgb), (GRID_SIZE, GRID_SIZE)
    subject = ~compute_backdrop_mask(rgb.reshape(*grid, 3), points.reshape(*grid, 3), weights.reshape(grid) > 0).ravel()

    palette = np.zeros(CLUSTER_COUNT, CLUSTER)
    order = compute_decohered_order(GRID_SIZE, GRID_SIZE)
    order = order[weights[order] > 0]
    if not len(order):
        return palette
    labels = cluster_points(points[order], weights[order], CLUSTER_COUNT)
    sums = _sum_clusters(order, labels, weights, subject, rgb, points, positions)
    means = sums[:, 2:] / np.maximum(sums[:, :1], 1e-9)
    palette["share"] = np.rint(sums[:, 0] / sums[:, 0].sum() * FULL_SHARE)
    palette["subject_share"] = np.rint(sums[:, 1] / sums[:, 1].sum() * FULL_SHARE)
    palette["rgb"] = np.rint(means[:, 0:3])
    palette["place"] = np.rint(means[:, 3:6] * 255)
    palette["variance"] = np.maximum(means[:, 9] - (means[:, 6:9] ** 2).sum(1), 0)
    return palette[np.argsort(-sums[:, 0], kind="stable")]


@cache
def _get_sample_positions() -> np.ndarray:
    """Return (GRID_SIZE², 2) x, y in 0-1: one per cell and no two aligned, so thin stripes get their true share."""
    row, column = np.divmod(np.arange(GRID_SIZE * GRID_SIZE), GRID_SIZE)
    offsets = (np.stack([row, column], 1) * 27 % GRID_SIZE + 0.5) / GRID_SIZE
    return (np.stack([column, row], 1) + offsets) / GRID_SIZE


@njit(cache=True, nogil=True)
def _sum_clusters(
    order: np.ndarray,
    labels: np.ndarray,
    weights: np.ndarray,
    subject: np.ndarray,
    rgb: np.ndarray,
    points: np.ndarray,
    positions: np.ndarray,
) -> np.ndarray:
    """Return each cluster's weighted sums of: 1, subject, sRGB (3), x, y, in centre, point (3), squared norm."""
    sums = np.zeros((CLUSTER_COUNT, 12))
    for n, i in enumerate(order):
        total, weight, x, y = sums[labels[n]], weights[i], positions[i, 0], positions[i, 1]
        total[0] += weight
        total[1] += weight * subject[i]
        total[5] += weight * x
        total[6] += weight * y
        total[7] += weight * (max(abs(x - 0.5), abs(y - 0.5)) < CENTER_HALF_WIDTH)
        for axis in range(3):
            total[2 + axis] += weight * rgb[i, axis]
            total[8 + axis] += weight * points[i, axis]
            total[11] += weight * points[i, axis] ** 2
    return sums
