"""Computation of all traits of one image."""

from typing import Any

import numpy as np
from PIL import Image

from extraction.color.borders import crop_borders
from extraction.color.space import to_ucs
from extraction.traits.copy_space import find_copy_space_sides, sides_to_bits
from extraction.traits.mood import compute_mood
from extraction.traits.tone import classify_tone

BLOCK_PIXELS = 3  # Averaging over blocks of this side removes a scan's colour noise and fringes.


def compute_traits(image: Image.Image) -> dict[str, Any]:
    """Return the tone, copy space bits and mood of `image`, ignoring its letterbox bars or mat."""
    pixels = crop_borders(image)
    blocks = np.asarray(Image.fromarray(pixels).reduce(BLOCK_PIXELS))[1:-1, 1:-1]  # A skewed scan retains some border.
    points = to_ucs(blocks.reshape(-1, 3))
    return {
        "tone": classify_tone(points),
        "copy_space_mask": sides_to_bits(find_copy_space_sides(pixels)),
        **compute_mood(points)._asdict(),
    }
