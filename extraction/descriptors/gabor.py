"""Gabor texture (Manjunath and Ma 1996): the energy in 4 scales and 6 orientations."""

from functools import cache

import cv2
import numpy as np

SIDE_PIXELS = 96
SCALE_COUNT = 4
ORIENTATION_COUNT = 6
MIN_FREQUENCY, MAX_FREQUENCY = 0.05, 0.4  # Cycles per pixel, an octave between scales.


def compute_gabor_texture(rgb: np.ndarray) -> np.ndarray:
    """Return the square roots of the mean and deviation of each filter's magnitude: (scale, orientation, 2), flat."""
    gray = cv2.resize(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY), (SIDE_PIXELS, SIDE_PIXELS), interpolation=cv2.INTER_AREA)
    spectrum = np.fft.fft2(gray.astype(np.float32) / 255, norm="forward").ravel()
    statistics = []
    for indices, gains in _build_filter_bank():
        magnitudes = np.abs(np.fft.ifft2(spectrum[indices] * gains, norm="forward"))
        statistics.append(np.stack([magnitudes.mean(axis=(1, 2)), magnitudes.std(axis=(1, 2))], axis=-1))
    return np.sqrt(statistics, dtype=np.float32).ravel()


@cache
def _build_filter_bank() -> list[tuple[np.ndarray, np.ndarray]]:
    """Return, for each scale from the finest, the flat spectrum indices and gains of each orientation's window.

    A filter is nearly zero outside its window, and shifting the window to the origin preserves magnitudes, so a small
    inverse FFT replaces a full one.
    """
    ratio = (MAX_FREQUENCY / MIN_FREQUENCY) ** (1 / (SCALE_COUNT - 1))
    half_peak = np.sqrt(2 * np.log(2))
    angles = (np.arange(ORIENTATION_COUNT) * np.pi / ORIENTATION_COUNT)[:, None, None]
    bank = []
    for center in SIDE_PIXELS * MAX_FREQUENCY / ratio ** np.arange(SCALE_COUNT):
        # Widths at which neighbouring filters touch at half their peak.
        radial = center * (ratio - 1) / (ratio + 1) / half_peak
        tangential = np.tan(np.pi / 2 / ORIENTATION_COUNT) * np.sqrt((center / half_peak) ** 2 - radial**2)
        size = cv2.getOptimalDFTSize(int(np.ceil(4 * radial)))
        offsets = np.arange(size) - size // 2
        u = np.rint(center * np.cos(angles)).astype(int) + offsets
        v = np.rint(center * np.sin(angles)).astype(int) + offsets[:, None]
        along, across = u * np.cos(angles) + v * np.sin(angles), v * np.cos(angles) - u * np.sin(angles)
        gains = np.exp(-0.5 * (((along - center) / radial) ** 2 + (across / tangential) ** 2))
        gains *= ((u != 0) | (v != 0)) & (np.maximum(abs(u), abs(v)) < SIDE_PIXELS // 2)  # Exclude DC and aliases.
        bank.append((v % SIDE_PIXELS * SIDE_PIXELS + u % SIDE_PIXELS, gains.astype(np.float32)))
    return bank
