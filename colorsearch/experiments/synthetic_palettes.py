"""Synthetic palettes for capacity tests.

Plain colour-shifted copies would cluster more tightly than real photos, and make the partitioning look better than it
is. So each palette also has its shares resampled, its clusters jittered, and some clusters taken from another photo.
"""

import math

import numpy as np
from numba import njit

from extraction.color.palette import CLUSTER_COUNT, FULL_SHARE

HUE_SIGMA_RADIANS = 0.5  # This and the following constants were chosen empirically.
SATURATION_SIGMA, BRIGHTNESS_SIGMA, SHARE_SIGMA = 0.3, 0.25, 0.6  # Standard deviations of log(factor).
JITTER_SIGMA_LEVELS = 5  # In 8-bit RGB levels.
RANDOM_HUE_FRACTION = 0.15  # Fraction of the palettes: these are rotated by a uniformly random angle.
MAX_SWAPPED_FRACTION = 0.3  # Fraction of a palette's clusters.


def synthesize_palettes(originals: np.ndarray, count: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """Return (`count`, CLUSTERS) palettes derived from `originals` (N, CLUSTERS), and each one's main source index."""
    rng = np.random.default_rng(seed)
    sources, donors = rng.integers(len(originals), size=(2, count))
    swapped = rng.random((count, CLUSTER_COUNT)) < rng.uniform(0, MAX_SWAPPED_FRACTION, (count, 1))
    palettes = originals[np.where(swapped, donors[:, None], sources[:, None]), np.arange(CLUSTER_COUNT)]
    share_factors = np.exp(SHARE_SIGMA * rng.standard_normal((count, CLUSTER_COUNT), np.float32))
    for field in ("share", "subject_share"):
        shares = palettes[field] * share_factors
        palettes[field] = shares / np.maximum(shares.sum(1, keepdims=True), 1) * FULL_SHARE
    angles = np.where(
        rng.random(count) < RANDOM_HUE_FRACTION,
        rng.uniform(0, math.tau, count),
        rng.normal(0, HUE_SIGMA_RADIANS, count),
    )
    gains = np.exp(rng.normal(0, (SATURATION_SIGMA, BRIGHTNESS_SIGMA), (count, 2)))
    jitter = JITTER_SIGMA_LEVELS * rng.standard_normal((count, CLUSTER_COUNT, 3), np.float32)
    palettes["rgb"] = _shift_colors(np.ascontiguousarray(palettes["rgb"]), angles, gains, jitter)
    return palettes, sources


@njit(cache=True, nogil=True)
def _shift_colors(rgb: np.ndarray, angles: np.ndarray, gains: np.ndarray, jitter: np.ndarray) -> np.ndarray:
    """Rotate each palette in `rgb` (N, CLUSTERS, 3) about the grey axis by `angles` (radians), and add `jitter`.

    `gains` (N, 2) scales the saturation and the brightness.
    """
    shifted = np.empty_like(rgb)
    for row in range(len(rgb)):
        cos, sin = math.cos(angles[row]) * gains[row, 0], math.sin(angles[row]) * gains[row, 0] / math.sqrt(3)
        for cluster in range(CLUSTER_COUNT):
            color = rgb[row, cluster]
            gray = (float(color[0]) + color[1] + color[2]) / 3
            for axis in range(3):
                cross_product = float(color[(axis + 2) % 3]) - float(color[(axis + 1) % 3])
                level = (gray + (color[axis] - gray) * cos + cross_product * sin) * gains[row, 1]
                shifted[row, cluster, axis] = min(max(level + jitter[row, cluster, axis], 0), 255)
    return shifted
