"""The length-ratio check of He et al. 2012: a cheap test that matched points are geometrically consistent.

The paper requires the segment between two points to have the same length ratio, query to photo, for many pairs. Here
the ratio is a complex number, so it includes the segment's rotation, and it must agree with the change of scale and
angle of both keypoints. Each pair is tested independently, so scenes with depth pass, though no one transform fits.
"""

import numpy as np
from numba import njit

from colorsearch.search.match.engine.constants import FULL_SUPPORT_DISTANCE, RATIO_TOLERANCE


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def compute_support(
    source: np.ndarray, source_frames: np.ndarray, target: np.ndarray, target_frames: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    """Return, for each of N matches, the summed `weights` of the other matches that are consistent with it.

    `source` (query) and `target` (photo) are positions; they and their frames are complex64 (N,).
    """
    changes = target_frames / source_frames
    x, y, u, v = source.real.copy(), source.imag.copy(), target.real.copy(), target.imag.copy()
    cos, sin, scales = changes.real.copy(), changes.imag.copy(), np.abs(source_frames)
    sums = np.empty(len(weights), np.float32)
    for i in range(len(weights)):
        total = np.float32(0)
        for j in range(len(weights)):
            dx, dy, du, dv = x[i] - x[j], y[i] - y[j], u[i] - u[j], v[i] - v[j]
            error = max(
                _compute_squared_error(dx, dy, du, dv, cos[i], sin[i]),
                _compute_squared_error(dx, dy, du, dv, cos[j], sin[j]),
            )
            is_consistent = error < np.float32(RATIO_TOLERANCE**2) * (du * du + dv * dv)
            separation = np.sqrt(dx * dx + dy * dy) / (np.float32(FULL_SUPPORT_DISTANCE / 2) * (scales[i] + scales[j]))
            total += weights[j] * min(separation, np.float32(1)) * np.float32(is_consistent)
        sums[i] = total
    return sums


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _compute_squared_error(dx: float, dy: float, du: float, dv: float, cos: float, sin: float) -> float:
    """Return the squared magnitude of (`dx` + i `dy`)(`cos` + i `sin`) - (`du` + i `dv`)."""
    along, across = dx * cos - dy * sin - du, dx * sin + dy * cos - dv
    return along * along + across * across
