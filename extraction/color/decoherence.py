"""A pixel order in which consecutive pixels are far apart (Gibara, "Minimizing spatial cohesion")."""

from functools import cache

import numpy as np


@cache
def compute_decohered_order(height: int, width: int) -> np.ndarray:
    """Return row-major pixel indices along an inverted Morton curve, so that every prefix covers the whole frame."""
    bits = (max(height, width) - 1).bit_length()
    steps = np.arange(1 << 2 * bits)
    x, y = np.zeros_like(steps), np.zeros_like(steps)
    for bit in range(bits):
        x |= (steps >> 2 * bit & 1) << bits - 1 - bit
        y |= (steps >> 2 * bit + 1 & 1) << bits - 1 - bit
    return (y * width + x)[(x < width) & (y < height)]
