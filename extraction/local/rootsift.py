"""OpenCV's SIFT with square-rooted descriptors (Arandjelovic and Zisserman 2012): the alternative to SURF."""

import cv2
import numpy as np

from extraction.local.keypoints import KEYPOINT_DTYPE, KeypointSelector, compute_curvature_ratio, select_keypoints

DIMENSIONS = 128
# Descriptor permutation for a mirrored image: reverses the rows of cells and the order of the orientation bins.
MIRROR = np.arange(DIMENSIONS).reshape(4, 4, 8)[::-1, :, -np.arange(8)].ravel()
CONTRAST_THRESHOLD = 0.02  # Half of OpenCV's default, so that low-contrast photos also fill their budget.


def detect_and_describe(
    gray: np.ndarray, selector: KeypointSelector, sensitivity: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return KEYPOINT_DTYPE records and float32 unit descriptors (N, 128) for the uint8 image `gray`."""
    sift = cv2.SIFT.create(contrastThreshold=CONTRAST_THRESHOLD / sensitivity)
    detected = sift.detect(gray, None)
    keypoints = np.array([(*p.pt, p.size / 2, np.radians(p.angle), p.response, 1) for p in detected], KEYPOINT_DTYPE)
    keypoints["edge"] = _compute_edge_ratios(gray, keypoints)
    selected = select_keypoints(keypoints, selector)
    if not len(selected):
        return keypoints[:0], np.empty((0, DIMENSIONS), np.float32)
    _, histograms = sift.compute(gray, [detected[n] for n in selected])
    return keypoints[selected], np.sqrt(histograms / np.maximum(histograms.sum(axis=1, keepdims=True), 1))


def _compute_edge_ratios(gray: np.ndarray, keypoints: np.ndarray) -> np.ndarray:
    """Estimate curvature ratios, which OpenCV does not report, on a 3 x 3 grid of boxes of each keypoint's size."""
    integral = cv2.integral(gray, sdepth=cv2.CV_64F)
    borders = np.maximum(np.rint(2 * keypoints["scale"]), 1)[:, None] * (np.arange(4) - 1.5) + 1
    rows = (keypoints["y"][:, None] + borders).astype(int).clip(0, gray.shape[0])
    columns = (keypoints["x"][:, None] + borders).astype(int).clip(0, gray.shape[1])
    boxes = np.diff(np.diff(integral[rows[:, :, None], columns[:, None, :]], axis=1), axis=2)
    dxx, dyy = np.diff(boxes.mean(axis=1), 2)[:, 0], np.diff(boxes.mean(axis=2), 2)[:, 0]
    return compute_curvature_ratio(dxx, dyy, (boxes[:, 0, 0] + boxes[:, 2, 2] - boxes[:, 0, 2] - boxes[:, 2, 0]) / 4)
