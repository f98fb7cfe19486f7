"""Rendering of a memorability map as a translucent overlay for its photo."""

import cv2
import numpy as np
from PIL import Image

HIGHLIGHT_COLOR = (255, 170, 0)
MAX_TINT_ALPHA, MAX_SHADE_ALPHA = 0.55, 0.8  # Chosen empirically.
MIN_DEVIATION = 5e-4  # About half a typical map's standard deviation, so that a blank image's noise is not amplified.


def render_overlay(region_map: np.ndarray, size: tuple[int, int]) -> Image.Image:
    """Return an RGBA image of `size` (width, height): orange where `region_map` is high, black where it is low."""
    deviations = (region_map - region_map.mean()) / (2 * max(float(region_map.std()), MIN_DEVIATION))
    levels = cv2.resize(deviations, size, interpolation=cv2.INTER_CUBIC).clip(-1, 1)
    rgba = np.zeros((*levels.shape, 4), np.uint8)
    rgba[levels > 0, :3] = HIGHLIGHT_COLOR
    rgba[..., 3] = 255 * np.where(levels > 0, MAX_TINT_ALPHA * levels, -MAX_SHADE_ALPHA * levels)
    return Image.fromarray(rgba)
