"""The MPEG-7 edge histogram (Won, Park and Park 2002): the edge directions in each cell of a 4x4 grid."""

import cv2
import numpy as np

GRID_SIZE = 4
BLOCKS_PER_IMAGE = 1100
EDGE_THRESHOLD = 11  # Minimum filter response of an edge, in grey levels.
EDGE_TYPES = ("vertical", "horizontal", "45 degrees", "135 degrees", "non-directional")
GLOBAL_WEIGHT = 5

_ROOT_2 = np.sqrt(2)
# One row for each edge type, over a block's quadrants: top left, top right, bottom left, bottom right.
_FILTERS = np.array(
    [[1, -1, 1, -1], [1, 1, -1, -1], [_ROOT_2, 0, 0, -_ROOT_2], [0, _ROOT_2, -_ROOT_2, 0], [2, -2, -2, 2]], np.float32
)


def compute_edge_histogram(rgb: np.ndarray) -> np.ndarray:
    """Return 150 values: 80 local bins, 65 for rows, columns and 2x2 groups of cells, and 5 for the whole image.

    A square root replaces the standard's 3-bit non-linear quantiser.
    """
    cells = compute_edge_shares(rgb)
    groups = [cells[y : y + 2, x : x + 2].mean(axis=(0, 1)) for y, x in ((0, 0), (0, 2), (2, 0), (2, 2), (1, 1))]
    parts = [cells, cells.mean(axis=0), cells.mean(axis=1), np.array(groups), GLOBAL_WEIGHT * cells.mean(axis=(0, 1))]
    return np.sqrt(np.concatenate([part.ravel() for part in parts]), dtype=np.float32)


def compute_edge_shares(rgb: np.ndarray) -> np.ndarray:
    """Return the share of blocks with each of EDGE_TYPES in each cell of `rgb`, with shape (4, 4, 5)."""
    aspect = np.clip(rgb.shape[1] / rgb.shape[0], 1 / 16, 16)
    blocks_per_cell = BLOCKS_PER_IMAGE / GRID_SIZE**2
    columns, rows = round(np.sqrt(blocks_per_cell * aspect)), round(np.sqrt(blocks_per_cell / aspect))
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    means = cv2.resize(gray, (2 * GRID_SIZE * columns, 2 * GRID_SIZE * rows), interpolation=cv2.INTER_AREA)
    quadrants = means.reshape(GRID_SIZE, rows, 2, GRID_SIZE, columns, 2).transpose(2, 5, 0, 3, 1, 4).reshape(4, -1)
    strengths = np.abs(_FILTERS @ quadrants)
    bins = np.repeat(np.arange(GRID_SIZE**2), rows * columns) * len(EDGE_TYPES) + strengths.argmax(axis=0)
    counts = np.bincount(bins[strengths.max(axis=0) >= EDGE_THRESHOLD], minlength=GRID_SIZE**2 * len(EDGE_TYPES))
    return counts.reshape(GRID_SIZE, GRID_SIZE, -1) / (rows * columns)
