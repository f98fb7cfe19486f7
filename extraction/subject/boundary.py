"""A shape descriptor: the Fourier spectrum of an outline's distances from its centre (He et al. 2012)."""

import cv2
import numpy as np

SAMPLE_COUNT = 128
HARMONIC_COUNT = 16


def compute_boundary_descriptor(mask: np.ndarray) -> np.ndarray:
    """Return (HARMONIC_COUNT,) amplitudes for an (H, W) `mask`; all zero for a circle or an empty mask.

    Measuring from the centre removes position, dividing by the mean distance removes size, and dropping the phases
    removes rotation. Compare descriptors by Euclidean distance.
    """
    contours, _ = cv2.findContours(mask.astype(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    outline = max(contours, key=len, default=np.empty((0, 1, 2)))[:, 0] @ np.array([1, 1j])
    if len(outline) < 8:
        return np.zeros(HARMONIC_COUNT, np.float32)
    closed = np.append(outline, outline[0])
    arc_lengths = np.append(0, np.cumsum(np.abs(np.diff(closed))))
    points = np.interp(np.linspace(0, arc_lengths[-1], SAMPLE_COUNT, endpoint=False), arc_lengths, closed)
    amplitudes = np.abs(np.fft.rfft(np.abs(points - points.mean())))
    return (amplitudes[1 : HARMONIC_COUNT + 1] / amplitudes[0]).astype(np.float32)
