"""The mood of an image: its saturation, lightness and warmth."""

import math
from typing import NamedTuple

import numpy as np

from extraction.color.space import LIGHTNESS_WEIGHT

WARMEST_HUE_RADIANS = math.radians(42)  # Red-orange. Sky blue is opposite, and foliage green at a right angle.
VIVID_AREA_DIVISOR = 4  # A vivid subject that fills a quarter of the frame makes a vivid photo, even on white.

# Thresholds for the ends of each scale. Chosen by eye on 500 ordinary photos, so that each selects about a fifth.
MUTED, VIVID = 120, 210
DARK, LIGHT = 380, 590
COOL, WARM = -45, 45


class Mood(NamedTuple):
    """Mood values in tenths of CAM16-UCS units. The field names are also database columns."""

    saturation: int  # The mean chroma of the most colourful quarter of the pixels.
    lightness: int  # From 0 to 1000.
    warmth: int  # Negative if cool.


def compute_mood(points: np.ndarray) -> Mood:
    """Return the mood of the (N, 3) CAM16-UCS colours `points`."""
    lightness, a, b = points.mean(axis=0)
    saturation = np.sort(np.hypot(points[:, 1], points[:, 2]))[-len(points) // VIVID_AREA_DIVISOR :].mean()
    warmth = a * math.cos(WARMEST_HUE_RADIANS) + b * math.sin(WARMEST_HUE_RADIANS)
    return Mood(*(round(10 * float(value)) for value in (saturation, lightness / LIGHTNESS_WEIGHT, warmth)))
