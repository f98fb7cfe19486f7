"""The colours around each keypoint. SURF uses only grey levels, in which the variants of one brand look alike."""

import cv2
import numpy as np
from numba import njit

from extraction.subject.colors import balance_white
from extraction.subject.focus import SIDE_PIXELS, Focus

# Two rings that rotate and scale with the keypoint: one within SURF's window, one well outside it.
RADII, BLUR_SIGMAS = (6, 24), (0.9, 2.6)  # In keypoint scales, and in pixels of the focus. Chosen empirically.
SAMPLE_COUNT = 8
RING_COLORS_SHAPE = (3, len(RADII), SAMPLE_COUNT)  # Red-green, yellow-blue and lightness.
STEPS_PER_UNIT = 50  # Quantisation steps per opponent colour unit.
_RING = np.exp(2j * np.pi * np.arange(SAMPLE_COUNT) / SAMPLE_COUNT).astype(np.complex64)


def sample_ring_colors(focus: Focus, positions: np.ndarray, frames: np.ndarray) -> np.ndarray:
    """Return the (N, *RING_COLORS_SHAPE) int8 colours on the rings around N keypoints.

    `positions` are x + iy and `frames` are scale * exp(i * angle), both in units of the image's longer side.
    """
    colors = balance_white(focus.rgb) - np.array([0, 0, np.log(100)], np.float32)
    sampled = np.zeros((len(positions), *RING_COLORS_SHAPE), np.int8)
    for ring, (radius, sigma) in enumerate(zip(RADII, BLUR_SIGMAS, strict=True) if len(positions) else ()):
        points = (positions[:, None] + frames[:, None] * _RING * radius) * SIDE_PIXELS - (0.5 + 0.5j)
        blurred = cv2.GaussianBlur(colors, (0, 0), sigma)
        values = cv2.remap(blurred, points.real, points.imag, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)
        sampled[:, :, ring] = np.rint(values * STEPS_PER_UNIT).clip(-127, 127).transpose(0, 2, 1)
    return sampled


@njit(cache=True, nogil=True, fastmath=True)
def compare_ring_colors(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Compare M pairs of ring colours, and return (M, 6) features.

    Column 0 is the shift of the inner ring's mean chroma, and 1 is that ring's chroma. Columns 2 and 3 are each ring's
    chroma difference after the shift, and 4 and 5 the same for lightness. Those four are relative, from 0 to about 1.
    """
    features = np.empty((len(first), 6), np.float32)
    for n in range(len(first)):
        a, b = first[n], second[n]
        red = yellow = a_light = b_light = np.float32(0)
        for k in range(SAMPLE_COUNT):
            red += np.float32(a[0, 0, k] - b[0, 0, k]) / SAMPLE_COUNT
            yellow += np.float32(a[1, 0, k] - b[1, 0, k]) / SAMPLE_COUNT
            a_light += np.float32(a[2, 0, k]) / SAMPLE_COUNT
            b_light += np.float32(b[2, 0, k]) / SAMPLE_COUNT
        features[n, 0] = _compute_norm(red, yellow) / STEPS_PER_UNIT
        for ring in (1, 0):
            chroma = chroma_error = contrast = contrast_error = np.float32(0)
            for k in range(SAMPLE_COUNT):
                chroma += _compute_norm(a[0, ring, k], a[1, ring, k]) + _compute_norm(b[0, ring, k], b[1, ring, k])
                chroma_error += _compute_norm(
                    a[0, ring, k] - b[0, ring, k] - red, a[1, ring, k] - b[1, ring, k] - yellow
                )
                a_offset, b_offset = a[2, ring, k] - a_light, b[2, ring, k] - b_light
                contrast += abs(a_offset) + abs(b_offset)
                contrast_error += abs(a_offset - b_offset)
            features[n, 1] = chroma / (STEPS_PER_UNIT * SAMPLE_COUNT)
            features[n, 2 + ring] = chroma_error / (0.2 * STEPS_PER_UNIT * SAMPLE_COUNT + chroma)
            features[n, 4 + ring] = contrast_error / (0.1 * STEPS_PER_UNIT * SAMPLE_COUNT + contrast)
    return features


@njit(cache=True, nogil=True, fastmath=True, inline="always")
def _compute_norm(x: float, y: float) -> float:
    return np.sqrt(np.float32(x * x + y * y))
