"""Patches of an image, and their gradient, colour, texture, saliency and shape features.

The paper samples patches at random. A fixed grid makes the score deterministic, and lets patches share their sums:
pixels are summed once into 16x16 cells, and a patch is 2x2 quadrants of 1, 4 or 16 cells each.
"""

import cv2
import numpy as np
from numba import njit
from PIL import Image

from extraction.pixels import resize_to_rgb
from extraction.saliency import compute_barrier_distance

DECODE_SIDE_PIXELS = 640  # The same as for the other features, so that a photo is decoded only once.
SIDE_PIXELS = 128
GRID_SIZE = 16
ORIENTATION_COUNT = 8
PATTERN_COUNT = 10
PATTERN_THRESHOLD = 2  # Grey levels, so that noise in a clear sky does not count as texture.
LAB_FACTORS = np.array([1, 3, 3], np.float32)  # In OpenCV's 8-bit Lab, lightness is stretched about this much.
SHAPE_OFFSETS = ((0, 1), (1, 1), (1, 0), (1, -1), (0, 2), (2, 2), (2, 0), (2, -2))

# Top, left and side of each patch, in cells. Neighbours overlap by half.
PATCHES = np.array(
    [(top, left, side) for side in (2, 4, 8) for top, left in np.ndindex(GRID_SIZE - side + 1, GRID_SIZE - side + 1)
     if top % (side // 2) == left % (side // 2) == 0]
)  # fmt: skip
_TOP, _LEFT, _SIDE = PATCHES.T / GRID_SIZE
_POSITIONS = np.stack([_TOP + _SIDE / 2, abs(_LEFT + _SIDE / 2 - 0.5), _SIDE], axis=1).astype(np.float32)
# The uniform local binary pattern of each 8-bit ring of neighbours: its count of ones, or 9 if it is non-uniform.
_UNIFORM = np.array(
    [ring.bit_count() if (ring ^ (ring >> 1 | ring << 7 & 255)).bit_count() <= 2 else 9 for ring in range(256)]
)


def describe_patches(image: Image.Image) -> dict[str, np.ndarray]:
    """Return a float32 array for each feature name, with a row for each of PATCHES."""
    rgb = resize_to_rgb(image, SIDE_PIXELS, SIDE_PIXELS)
    gray = cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY)
    lab = cv2.cvtColor(_halve_size(_halve_size(rgb)), cv2.COLOR_RGB2Lab).astype(np.float32)

    gradients = _pool_quadrants(_compute_hog(gray))
    colors = _pool_quadrants(_halve_size(lab) * LAB_FACTORS)
    patterns = np.dstack([_compute_lbp(gray, _UNIFORM), _compute_lbp(_halve_size(gray), _UNIFORM)])
    texture = np.sqrt(_pool_quadrants(patterns).mean(axis=0))
    saliency = _halve_size(compute_barrier_distance(lab))[..., None]
    strengths = gradients.mean(axis=0)
    directions = np.sqrt(np.concatenate(gradients, axis=1) / (4 * strengths.sum(axis=1, keepdims=True) + 8))
    shape = np.log1p(_pool_quadrants(_compute_dissimilarity(lab)).mean(axis=0))
    # Two additions to the paper: a patch's position and size, since a horizontal edge in the middle is a horizon, and
    # "surface", which separates sky from sea and grass from rock. The factors balance the variances of the parts.
    return {
        "gradient": np.hstack([directions, _POSITIONS * 0.7]),
        "color": np.concatenate(colors, axis=1),
        "texture": np.hstack([texture, _POSITIONS]),
        "saliency": np.concatenate(_pool_quadrants(saliency / (saliency.max() + 1)), axis=1),
        "shape": np.hstack([shape, _POSITIONS * 4]),
        "surface": np.hstack([colors.mean(axis=0) / 100, np.sqrt(strengths) / 2.5, texture * 1.2, _POSITIONS * 2]),
    }


def _halve_size(pixels: np.ndarray) -> np.ndarray:
    return cv2.resize(pixels, None, fx=0.5, fy=0.5, interpolation=cv2.INTER_AREA)


def _pool_quadrants(cells: np.ndarray) -> np.ndarray:
    """Average (16, 16, C) `cells` over the quadrants of every patch, giving shape (4, patches, C)."""
    return _average_quadrants(cells, PATCHES)


@njit(cache=True, nogil=True, fastmath=True)
def _average_quadrants(cells: np.ndarray, patches: np.ndarray) -> np.ndarray:
    means = np.zeros((4, len(patches), cells.shape[2]), np.float32)
    for patch in range(len(patches)):
        top, left, half = patches[patch, 0], patches[patch, 1], patches[patch, 2] // 2
        weight = np.float32(1 / half**2)
        for y in range(2 * half):
            for x in range(2 * half):
                cell, mean = cells[top + y, left + x], means[2 * (y >= half) + (x >= half), patch]
                for channel in range(len(cell)):
                    mean[channel] += weight * cell[channel]
    return means


def _compute_hog(gray: np.ndarray) -> np.ndarray:
    """Return a histogram of oriented gradients for each cell (Dalal and Triggs 2005)."""
    dx, dy = cv2.Sobel(gray, cv2.CV_32F, 1, 0, ksize=1), cv2.Sobel(gray, cv2.CV_32F, 0, 1, ksize=1)
    return _bin_orientations(*cv2.cartToPolar(dx, dy))


@njit(cache=True, nogil=True, fastmath=True)
def _bin_orientations(magnitudes: np.ndarray, angles: np.ndarray) -> np.ndarray:
    cells = np.zeros((GRID_SIZE, GRID_SIZE, ORIENTATION_COUNT), np.float32)
    size = SIDE_PIXELS // GRID_SIZE
    for y in range(SIDE_PIXELS):
        for x in range(SIDE_PIXELS):
            orientation = int(angles[y, x] * (ORIENTATION_COUNT / np.pi) + 0.5) % ORIENTATION_COUNT
            cells[y // size, x // size, orientation] += magnitudes[y, x] / size**2
    return cells


@njit(cache=True, nogil=True)
def _compute_lbp(gray: np.ndarray, uniform: np.ndarray) -> np.ndarray:
    """Return a histogram of local binary patterns for each cell (Ojala et al. 2002), omitting the outermost pixels."""
    cells = np.zeros((GRID_SIZE, GRID_SIZE, PATTERN_COUNT), np.float32)
    side = len(gray)
    share = np.float32((GRID_SIZE / side) ** 2)
    rings = np.empty(side - 2, np.uint8)
    for y in range(1, side - 1):
        centers = gray[y, 1:]
        rings[:] = 0
        for dy, dx in ((-1, -1), (-1, 0), (-1, 1), (0, 1), (1, 1), (1, 0), (1, -1), (0, -1)):
            neighbors = gray[y + dy, 1 + dx :]
            for x in range(side - 2):
                rings[x] = 2 * rings[x] + (np.int16(neighbors[x] - centers[x]) > PATTERN_THRESHOLD)
        for x in range(side - 2):
            cells[y * GRID_SIZE // side, int((x + 1) * (GRID_SIZE / side)), uniform[rings[x]]] += share
    return cells


@njit(cache=True, nogil=True, fastmath=True)
def _compute_dissimilarity(lab: np.ndarray) -> np.ndarray:
    """Return each cell's colour distance at each of SHAPE_OFFSETS (self-similarity, Shechtman and Irani 2007)."""
    cells = np.zeros((GRID_SIZE, GRID_SIZE, len(SHAPE_OFFSETS)), np.float32)
    side = 2 * GRID_SIZE
    for offset, (dy, dx) in enumerate(SHAPE_OFFSETS):
        for y in range(side):
            for x in range(side):
                other_y, other_x = min(y + dy, side - 1), min(max(x + dx, 0), side - 1)
                squared_distance = np.float32(0)
                for channel in range(3):
                    squared_distance += (lab[y, x, channel] - lab[other_y, other_x, channel]) ** 2
                cells[y // 2, x // 2, offset] += np.sqrt(squared_distance) / 4
    return cells
