"""Subject segmentation: saliency gives an initial mask, and GrabCut refines it."""

import cv2
import numpy as np

from extraction.saliency import compute_saliency

WORKING_SIDE_PIXELS = 128  # More pixels slow GrabCut down, and barely improve its overlap with hand-drawn masks.

Box = tuple[float, float, float, float]  # Left, top, right and bottom, as fractions of the image.


def segment_subject(rgb: np.ndarray, box: Box | None = None) -> np.ndarray:
    """Return the (H, W) boolean mask of the main subject of the (H, W, 3) image `rgb`, within `box` if given."""
    height, width = rgb.shape[:2]
    scale = WORKING_SIDE_PIXELS / max(height, width)
    size = (max(8, round(width * scale)), max(8, round(height * scale)))
    small = cv2.resize(rgb, size, interpolation=cv2.INTER_AREA)
    labels = _label_by_saliency(compute_saliency(small)) if box is None else _label_by_box(box, *size)
    subject = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))
    if min(subject.sum(), (~subject).sum()) >= 20:  # GrabCut fits five Gaussians to each class.
        cv2.setRNGSeed(0)
        cv2.grabCut(small, labels, (0, 0, 0, 0), np.zeros((1, 65)), np.zeros((1, 65)), 2, cv2.GC_INIT_WITH_MASK)
        refined = np.isin(labels, (cv2.GC_FGD, cv2.GC_PR_FGD))
        subject = refined if refined.any() else subject
    return cv2.resize(_extract_largest_region(subject), (width, height), interpolation=cv2.INTER_LINEAR) > 127


def _label_by_saliency(scores: np.ndarray) -> np.ndarray:
    levels = (scores * 255).astype(np.uint8)
    threshold, _ = cv2.threshold(levels, 0, 255, cv2.THRESH_OTSU)
    labels = np.where(levels > threshold, cv2.GC_PR_FGD, cv2.GC_PR_BGD).astype(np.uint8)
    labels[levels < 0.3 * threshold] = cv2.GC_BGD
    labels[levels > (threshold + 255) / 2] = cv2.GC_FGD
    return labels


def _label_by_box(box: Box, width: int, height: int) -> np.ndarray:
    left, top, right, bottom = np.round(np.multiply(box, (width, height, width, height))).astype(int)
    labels = np.full((height, width), cv2.GC_BGD, np.uint8)
    labels[top:bottom, left:right] = cv2.GC_PR_FGD
    return labels


def _extract_largest_region(mask: np.ndarray) -> np.ndarray:
    """Return the largest connected region of `mask`, with its holes filled, as values 0 or 255."""
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    region = np.zeros(mask.shape, np.uint8)
    if contours:
        cv2.drawContours(region, [max(contours, key=cv2.contourArea)], -1, (255,), cv2.FILLED)
    return region
