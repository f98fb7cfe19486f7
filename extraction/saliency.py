"""Saliency maps: how much each pixel differs from the image's background."""

import cv2
import numpy as np
from numba import njit

BORDER_FRACTION = 0.06  # Width of the edge strips that count as background, over the shorter side. Chosen empirically.


def compute_saliency(rgb: np.ndarray) -> np.ndarray:
    """Return the (H, W) saliency, from 0 to 1, of the (H, W, 3) uint8 image `rgb`.

    It is the minimum barrier distance plus the colour contrast with the border strips, weighted towards the centre
    (Zhang et al. 2015, "Minimum barrier salient object detection at 80 FPS").
    """
    lab = cv2.cvtColor(cv2.GaussianBlur(rgb, (3, 3), 0), cv2.COLOR_RGB2Lab).astype(np.float32)
    rows, columns = np.meshgrid(*(np.linspace(-1, 1, side) for side in rgb.shape[:2]), indexing="ij")
    centrality = 1 - np.hypot(rows, columns) / np.sqrt(2)
    contrast = _normalize_range(compute_barrier_distance(lab)) + _normalize_range(_compute_border_contrast(lab))
    return _normalize_range(contrast * centrality).astype(np.float32)


def compute_barrier_distance(lab: np.ndarray) -> np.ndarray:
    """Return each pixel's minimum barrier distance to the border, summed over the channels of (H, W, 3) `lab`."""
    return np.sum([_scan_barrier_distance(np.ascontiguousarray(lab[..., channel])) for channel in range(3)], axis=0)


def _normalize_range(values: np.ndarray) -> np.ndarray:
    return (values - values.min()) / max(float(np.ptp(values)), 1e-6)


@njit(cache=True, nogil=True)
def _scan_barrier_distance(channel: np.ndarray) -> np.ndarray:
    """Approximate, by raster scans, the minimum range of values on any path from each pixel to the border."""
    height, width = channel.shape
    distance = np.zeros_like(channel)
    distance[1:-1, 1:-1] = np.inf
    path_max, path_min = channel.copy(), channel.copy()
    for step in (1, -1, 1):
        for row in range(1, height - 1):
            for column in range(1, width - 1):
                y, x = (row, column) if step == 1 else (height - 1 - row, width - 1 - column)
                for from_y, from_x in ((y - step, x), (y, x - step)):
                    high = max(path_max[from_y, from_x], channel[y, x])
                    low = min(path_min[from_y, from_x], channel[y, x])
                    if high - low < distance[y, x]:
                        distance[y, x], path_max[y, x], path_min[y, x] = high - low, high, low
    return distance


def _compute_border_contrast(lab: np.ndarray) -> np.ndarray:
    """Sum the Mahalanobis distances to the four border strips, except the largest: the subject may touch one."""
    strip_width = max(2, round(BORDER_FRACTION * min(lab.shape[:2])))
    contrasts = []
    for border in (lab[:strip_width], lab[-strip_width:], lab[:, :strip_width], lab[:, -strip_width:]):
        colors = border.reshape(-1, 3)
        offsets = lab - colors.mean(axis=0)
        precision = np.linalg.inv(np.cov(colors.T, bias=True) + 10 * np.eye(3))
        contrasts.append(_normalize_range(np.sqrt((offsets @ precision * offsets).sum(axis=2))))
    return np.sum(contrasts, axis=0) - np.max(contrasts, axis=0)
