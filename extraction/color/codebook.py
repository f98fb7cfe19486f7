"""The codebook: a few thousand colours that quantise sRGB, so that a colour is one small integer, its code."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numba.extending import register_jitable

from extraction.color.disk_cache import cache_on_disk
from extraction.color.lattice import find_nearest_steps, find_unique_steps
from extraction.color.space import to_ucs

SPACING = 5.0  # CAM16-UCS. On Corel-5k, 4 ranks 0.004 better (nDCG) and nearly doubles the time to plan a search.
LEVELS = 64  # Quantisation levels per channel, in the lookup table from sRGB to codes.


@dataclass(frozen=True, eq=False)
class Codebook:
    rgb: np.ndarray  # (codes, 3) uint8
    points: np.ndarray  # (codes, 3) in the colour space
    table: np.ndarray  # (LEVELS, LEVELS, LEVELS) codes

    def encode_colors(self, rgb: np.ndarray) -> np.ndarray:
        """Return the code of each colour in (..., 3) `rgb`."""
        cell = quantize_channel(rgb.astype(np.uint16))
        return self.table[cell[..., 0], cell[..., 1], cell[..., 2]]

    def compute_squared_distances(self, points: np.ndarray) -> np.ndarray:
        """Return the (codes, N) squared distances from every code to (N, 3) `points`."""
        codes, others = self.points.astype(float), points.astype(float)
        left = np.column_stack([codes, (codes**2).sum(1), np.ones(len(codes))])
        return left @ np.column_stack([-2 * others, np.ones(len(others)), (others**2).sum(1)]).T  # In one pass.


@register_jitable
def quantize_channel(channel: Any) -> Any:
    """Map an 8-bit `channel` value, or an array of them, to an index below LEVELS."""
    return (channel * (LEVELS - 1) + 127) // 255


@cache_on_disk
def get_codebook() -> Codebook:
    """Return the codebook. Each code is the mean of the sRGB colours that are nearest to one lattice point."""
    levels = np.linspace(0, 255, LEVELS).round().astype(np.uint8)
    cube = np.stack(np.meshgrid(levels, levels, levels, indexing="ij"), -1).reshape(-1, 3)
    points = np.concatenate([to_ucs(chunk) for chunk in np.split(cube, LEVELS)])  # Chunks fit the CPU cache.
    codes = find_unique_steps(find_nearest_steps(points, SPACING))[1]
    sums = np.stack([np.bincount(codes, column) for column in (*cube.T, *points.T)], 1)
    means = sums / np.bincount(codes)[:, None]
    return Codebook(
        np.rint(means[:, :3]).astype(np.uint8), means[:, 3:].astype(np.float32), codes.reshape((LEVELS,) * 3)
    )
