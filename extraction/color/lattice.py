"""Body-centred cubic lattices, which cover the colour space with fewer points than any other lattice.

A lattice point is given by three integer coordinates ("steps") along BASIS. `spacing` is the side of the cube.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

BASIS = np.array([[-1, 1, 1], [1, -1, 1], [1, 1, -1]]) / 2
MAX_STEPS = 32  # Steps range from -MAX_STEPS to MAX_STEPS.


def find_nearest_steps(points: np.ndarray, spacing: float) -> np.ndarray:
    """Return the (N, 3) steps of the lattice point nearest to each of (N, 3) `points`."""
    scaled = points / np.float32(spacing)
    corners = np.rint(scaled)
    centered = np.abs(scaled - corners) @ np.ones(3, np.float32) > 0.75  # Beyond the corner's truncated octahedron.
    x, y, z = np.where(centered[:, None], np.floor(scaled) + 0.5, corners).T
    return np.stack(to_steps(x, y, z, 1), 1).astype(np.int32)


def find_unique_steps(steps: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return `np.unique(steps, axis=0, return_inverse=True)`, in a twentieth of its time."""
    shape = (2 * MAX_STEPS,) * 3
    cells = np.ravel_multi_index(tuple(steps.T + MAX_STEPS), shape)
    indices = np.zeros(cells.max() + 1, np.uint16)
    indices[cells] = 1
    used = np.flatnonzero(indices)
    indices[used] = np.arange(len(used))
    return np.stack(np.unravel_index(used, shape), 1) - MAX_STEPS, indices[cells]


def to_points(steps: np.ndarray, spacing: float) -> np.ndarray:
    """Convert (N, 3) `steps` to points in the colour space."""
    return (steps @ BASIS * spacing).astype(np.float32)


@register_jitable
def to_steps(x: Any, y: Any, z: Any, spacing: float) -> tuple[Any, Any, Any]:
    """Convert the point (x, y, z) to fractional steps."""
    return (y + z) / spacing, (x + z) / spacing, (x + y) / spacing


@register_jitable
def compute_corner(u: Any, v: Any, w: Any, corner: int) -> tuple[Any, Any, Any, Any]:
    """Return the steps and barycentric weight of `corner` (0-3) of the lattice tetrahedron that contains (u, v, w).

    (u, v, w) are fractional steps. The corners are reached by stepping along the axis with the largest fraction first.
    """
    du, dv, dw = u - np.floor(u), v - np.floor(v), w - np.floor(w)
    high, low = np.maximum(np.maximum(du, dv), dw), np.minimum(np.minimum(du, dv), dw)
    middle = du + dv + dw - high - low
    weight = (1 - high, high - middle, middle - low, low)[corner]
    u_rank, v_rank, w_rank = 1 * (dv > du) + (dw > du), 1 * (du >= dv) + (dw > dv), 1 * (du >= dw) + (dv >= dw)
    return np.floor(u) + (u_rank < corner), np.floor(v) + (v_rank < corner), np.floor(w) + (w_rank < corner), weight
