"""A colour histogram over MPEG-7's 256 bins of hue, saturation and value."""

import cv2
import numpy as np

BINS = (16, 4, 4)


def compute_color_histogram(rgb: np.ndarray) -> np.ndarray:
    """Return the square root of each bin's share of `rgb`, so that Euclidean distance is the Hellinger distance."""
    hsv = cv2.cvtColor(rgb, cv2.COLOR_RGB2HSV_FULL)
    counts = cv2.calcHist([hsv], [0, 1, 2], None, BINS, [0, 256] * 3).ravel()
    return np.sqrt(counts / counts.sum())
