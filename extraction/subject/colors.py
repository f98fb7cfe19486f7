"""Colour features of a product that are nearly invariant to the illumination."""

import cv2
import numpy as np

from extraction.subject.focus import Focus

BLACK_LEVEL = 20  # Levels added before the logarithm, so that noise in dark pixels does not count as colour.
# From log R, G and B to red-green, yellow-blue and lightness. The illuminant only adds an offset to these.
OPPONENT_MATRIX = np.array([[0.707, -0.707, 0], [0.408, 0.408, -0.816], [1 / 3, 1 / 3, 1 / 3]], np.float32)
MAX_TINT = 0.25  # Opponent units. A cast stronger than shop lighting is treated as the product's own colour.
MAX_LIGHTNESS_SHIFT = 0.6  # Natural log units. Chosen empirically, like the other constants here.

BINS = np.array([14, 14, 4])
HISTOGRAM_MIN, HISTOGRAM_MAX = np.array([-0.9, -0.9, 3.1]), np.array([1.2, 1.2, 5.8])
HISTOGRAM_LENGTH = int(BINS.prod())
_SMOOTHING_MATRICES = [np.eye(count) + 0.135 * (np.eye(count, k=1) + np.eye(count, k=-1)) for count in BINS]


def to_opponent_colors(rgb: np.ndarray) -> np.ndarray:
    """Convert (H, W, 3) sRGB levels to float32 log opponent colours: red-green, yellow-blue and lightness."""
    return cv2.transform(np.log(rgb + np.float32(BLACK_LEVEL)), OPPONENT_MATRIX)


def balance_white(rgb: np.ndarray) -> np.ndarray:
    """Return the opponent colours of `rgb`, shifted within limits so that its brightest tenth is white."""
    colors = to_opponent_colors(rgb)
    sample = colors.reshape(-1, 3)[::7]
    brightest = sample[np.argsort(-sample[:, 2])[: len(sample) // 10 + 1]].mean(axis=0)
    limits = np.array([MAX_TINT, MAX_TINT, MAX_LIGHTNESS_SHIFT])
    return colors - (brightest - (0, 0, np.log(255))).clip(-limits, limits).astype(np.float32)


def compute_subject_histogram(focus: Focus) -> np.ndarray:
    """Return the square roots of the product's colour shares. Dot products range from 0 (disjoint) to 1 (equal)."""
    bins = (
        (balance_white(focus.rgb).reshape(-1, 3) - HISTOGRAM_MIN) * (BINS / (HISTOGRAM_MAX - HISTOGRAM_MIN))
    ).astype(int)
    flat_bins = np.ravel_multi_index(tuple(bins.T), tuple(BINS), mode="clip")
    counts: np.ndarray = np.bincount(flat_bins, focus.weights.ravel() ** 2 + 1e-9, HISTOGRAM_LENGTH).reshape(BINS)
    for smoothing in _SMOOTHING_MATRICES:  # Smooth each axis in turn, to reduce the effect of bin edges.
        counts = counts.reshape(len(smoothing), -1).T @ smoothing
    return np.sqrt(counts.ravel() / counts.sum())
