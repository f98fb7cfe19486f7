"""Tone classification: colour, black and white, or a tinted monochrome such as sepia or cyanotype."""

import math

import numpy as np

from extraction.color.space import LIGHTNESS_WEIGHT

# Chroma in CAM16-UCS, tuned by eye on Corel-5k and on treated copies of its photos.
MAX_GRAY_CHROMA = 3.0  # What JPEG noise or a scanner's colour cast adds to a black and white image.
MIN_TINTED_SHARE = 0.4  # Share of tinted pixels in a toned image.
MIN_ACCENT_SHARE = 0.005  # This share of pixels in another colour makes a colour photo.
MAX_HUE_DEVIATION = math.radians(55)  # From the mean hue: sepia runs from red shadows to yellow highlights.
MAX_RMS_RESIDUAL = 1.5  # Residual of a polynomial fit of tint to lightness. Few colour photos are within it.


def classify_tone(points: np.ndarray) -> str:
    """Classify (N, 3) CAM16-UCS `points` as "bw", "toned" (one hue, with a tint that follows lightness) or "color"."""
    tints = points[:, 1] + 1j * points[:, 2]
    chroma = np.abs(tints)
    if np.mean(chroma > MAX_GRAY_CHROMA) < MIN_TINTED_SHARE:
        return "color" if np.mean(chroma > 2.5 * MAX_GRAY_CHROMA) >= MIN_ACCENT_SHARE else "bw"
    other_hue = (chroma > 2 * MAX_GRAY_CHROMA) & (
        np.abs(np.angle(tints * tints.mean().conjugate())) > MAX_HUE_DEVIATION
    )
    powers = np.vander(points[:, 0] / (50 * LIGHTNESS_WEIGHT) - 1, 5)
    residuals = np.abs(powers @ np.linalg.lstsq(powers, tints)[0] - tints)
    has_accent = np.mean(other_hue | (residuals > 3 * MAX_GRAY_CHROMA)) >= MIN_ACCENT_SHARE
    return "color" if has_accent or np.sqrt(np.mean(residuals**2)) > MAX_RMS_RESIDUAL else "toned"
