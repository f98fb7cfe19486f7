"""Tamura's texture measures (Tamura, Mori and Yamawaki 1978): coarseness, contrast and directionality."""

import cv2
import numpy as np

SIDE_PIXELS = 96
WINDOW_SIZES = (1, 2, 4, 8, 16)
DIRECTION_BIN_COUNT = 16
GRADIENT_THRESHOLD = 12


def compute_tamura(rgb: np.ndarray) -> np.ndarray:
    """Return 18 values of about unit range: coarseness, contrast, and the square root of the direction histogram."""
    gray = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (SIDE_PIXELS, SIDE_PIXELS), interpolation=cv2.INTER_AREA)
    levels = gray.astype(np.float32)
    measures = [np.log2(compute_coarseness(levels)) / 2, compute_contrast(levels) / 128]
    return np.concatenate([measures, np.sqrt(compute_direction_histogram(levels))], dtype=np.float32)


def compute_coarseness(gray: np.ndarray) -> float:
    """Return the mean, over the pixels of `gray`, of the window size that differs most from its neighbour."""
    rows, columns = gray.shape
    best_difference, best_window = np.zeros_like(gray), np.ones_like(gray)
    for window in WINDOW_SIZES:
        before = window // 2
        after = window - before
        means = cv2.copyMakeBorder(cv2.blur(gray, (window, window)), before, after, before, after, cv2.BORDER_REPLICATE)
        horizontal = cv2.absdiff(means[before:-after, window:], means[before:-after, :columns])
        vertical = cv2.absdiff(means[window:, before:-after], means[:rows, before:-after])
        difference = np.maximum(horizontal, vertical)
        best_window[difference >= best_difference] = window
        best_difference = np.maximum(difference, best_difference)
    return float(best_window.mean())


def compute_contrast(gray: np.ndarray) -> float:
    """Return the standard deviation of `gray` divided by the fourth root of its kurtosis."""
    squares = np.square(gray - gray.mean())
    fourth_moment = np.square(squares).mean()
    return float(squares.mean() / fourth_moment**0.25) if fourth_moment else 0.0


def compute_direction_histogram(gray: np.ndarray) -> np.ndarray:
    """Return the normalised histogram of strong gradients' angles over 180 degrees. Bin 0 is for vertical edges."""
    difference, smoothing = np.array([-1, 0, 1], np.float32), np.ones(3, np.float32)
    horizontal = cv2.sepFilter2D(gray, -1, difference, smoothing)
    vertical = cv2.sepFilter2D(gray, -1, smoothing, difference)
    angles = cv2.phase(horizontal, vertical)[np.abs(horizontal) + np.abs(vertical) >= 2 * GRADIENT_THRESHOLD]
    bins = np.rint(angles * (DIRECTION_BIN_COUNT / np.pi)).astype(np.intp) % DIRECTION_BIN_COUNT
    return np.bincount(bins, minlength=DIRECTION_BIN_COUNT) / max(len(bins), 1)
