"""SURF's orientation and 64-value descriptor (Bay et al. 2008, section 4).

The subregions overlap and are Gaussian-weighted, as in M-SURF (Agrawal et al. 2008). Each holds the sums of the
positive and of the negative wavelet responses along and across the keypoint's direction: the same information as the
paper's sums of d and |d|, but never negative, so that RootSIFT's square root applies.
"""

import cv2
import numpy as np
from numba import njit

from extraction.local import hessian
from extraction.local.keypoints import KeypointSelector, select_keypoints

DIMENSIONS = 64
# Descriptor permutation for a mirrored image: reverses the rows of subregions and swaps the transverse signs.
MIRROR = np.arange(DIMENSIONS).reshape(4, 4, 4)[::-1, :, [0, 1, 3, 2]].ravel()

WORKING_SIDE_PIXELS = 640  # Smaller images are upscaled towards this, or the filters would miss their finest blobs.
MAX_ENLARGEMENT = 2.0

WINDOW_SAMPLES = 24  # Wavelets along a side of the descriptor's window.
SAMPLE_STEP = 0.8  # Their spacing, in keypoint scales.
MIN_STEP_PIXELS = 1.5  # In pixels of an octave. Closer samples would be blurred, so they use the previous octave.
ORIENTATION_SAMPLES = 12  # Wavelets along a side of the orientation window.
ORIENTATION_STEP = 0.75  # Their spacing, in keypoint scales.
ANGLE_BINS = 36
SECTOR_BINS = 8  # Width of the sliding sector: 80 degrees was more stable than the paper's 60.


def _make_gaussian(count: int, center: float, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * ((np.arange(count) - center) / sigma) ** 2).astype(np.float32)


_SUBREGION_WEIGHTS = np.array(
    [_make_gaussian(WINDOW_SAMPLES, 4 + 5 * cell, 2.5) * _make_gaussian(4, 1.5, 1.5)[cell] for cell in range(4)]
)
_ORIENTATION_GAUSSIAN = _make_gaussian(ORIENTATION_SAMPLES, (ORIENTATION_SAMPLES - 1) / 2, 3.2)
_ORIENTATION_WEIGHTS = np.outer(_ORIENTATION_GAUSSIAN, _ORIENTATION_GAUSSIAN)


def detect_and_describe(
    gray: np.ndarray, selector: KeypointSelector, sensitivity: float = 1
) -> tuple[np.ndarray, np.ndarray]:
    """Return KEYPOINT_DTYPE records and float32 unit descriptors (N, 64) for the uint8 image `gray`."""
    zoom = float(np.clip(WORKING_SIDE_PIXELS / max(gray.shape), 1, MAX_ENLARGEMENT))
    if zoom > 1:
        gray = cv2.resize(gray, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)
    octaves = hessian.build_pyramid(gray)
    detected = hessian.detect_keypoints(octaves, sensitivity)

    keypoints = detected.copy()
    keypoints["x"], keypoints["y"] = (detected["x"] + 0.5) / zoom - 0.5, (detected["y"] + 0.5) / zoom - 0.5
    keypoints["scale"] /= zoom
    selected = select_keypoints(keypoints, selector)
    keypoints, detected = keypoints.take(selected), detected.take(selected)

    # Each keypoint is described in the octave whose blur suits the spacing of its samples.
    levels = np.log2(detected["scale"] * SAMPLE_STEP / MIN_STEP_PIXELS).astype(int).clip(0, len(octaves) - 1)
    geometry = np.column_stack([detected["x"], detected["y"], detected["scale"]])
    descriptors = np.empty((len(detected), DIMENSIONS), np.float32)
    for level in np.unique(levels):
        rows = np.flatnonzero(levels == level)
        keypoints["angle"][rows], descriptors[rows] = _describe_rows(
            octaves[level], geometry[rows] / np.float32(2**level)
        )
    return keypoints, descriptors


@njit(cache=True, nogil=True, fastmath=True)
def _describe_rows(image: np.ndarray, geometry: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the angles and descriptors of keypoints whose `geometry` is given as rows of x, y and scale."""
    angles = np.empty(len(geometry), np.float32)
    descriptors = np.empty((len(geometry), DIMENSIONS), np.float32)
    angle_grid, window = _allocate_grid(ORIENTATION_SAMPLES + 1), _allocate_grid(WINDOW_SAMPLES + 1)
    histogram = np.empty((2, ANGLE_BINS + SECTOR_BINS), np.float32)
    responses = np.empty((4, WINDOW_SAMPLES * (WINDOW_SAMPLES + 1)), np.float32)
    for n in np.argsort(geometry[:, 1]):  # Top to bottom, for cache locality.
        x, y, scale = geometry[n]
        angles[n] = _compute_orientation(
            _sample_window(image, x, y, scale * ORIENTATION_STEP, 0.0, angle_grid), histogram
        )
        _pool_responses(_sample_window(image, x, y, scale * SAMPLE_STEP, angles[n], window), responses, descriptors[n])
    return angles, descriptors


@njit(cache=True, nogil=True)
def _allocate_grid(side: int) -> np.ndarray:
    """Allocate a buffer for `side` x `side` samples: two rows of centred coordinates and five scratch rows."""
    grid = np.empty((7, side * side), np.float32)
    for n in range(side * side):
        grid[0, n], grid[1, n] = n % side - (side - 1) / 2, n // side - (side - 1) / 2
    return grid


@njit(cache=True, nogil=True, fastmath=True)
def _sample_window(image: np.ndarray, x: float, y: float, step: float, angle: float, grid: np.ndarray) -> np.ndarray:
    """Sample `image` bilinearly on `grid`, centred at (`x`, `y`) and rotated by `angle`. Borders are replicated."""
    height, width = image.shape
    cos, sin = np.float32(step * np.cos(angle)), np.float32(step * np.sin(angle))
    last_x, last_y, zero = np.float32(width - 1.01), np.float32(height - 1.01), np.float32(0)
    along, across, dx, dy, values = grid[0], grid[1], grid[2], grid[3], grid[4]
    corners = grid[5].view(np.uint32)
    for n in range(len(values)):
        u = min(max(x + cos * along[n] - sin * across[n], zero), last_x)
        v = min(max(y + sin * along[n] + cos * across[n], zero), last_y)
        dx[n], dy[n] = u - np.floor(u), v - np.floor(v)
        corners[n] = np.int32(v) * np.int32(width) + np.int32(u)
    pixels = image.ravel()
    top_right, bottom_left, bottom_right = pixels[1:], pixels[width:], pixels[width + 1 :]
    for n in range(len(values)):
        index = corners[n]
        upper = pixels[index] + dx[n] * (top_right[index] - pixels[index])
        lower = bottom_left[index] + dx[n] * (bottom_right[index] - bottom_left[index])
        values[n] = upper + dy[n] * (lower - upper)
    return values


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compute_orientation(samples: np.ndarray, histogram: np.ndarray) -> float:
    """Return the angle in radians of the longest sum of wavelet responses within a sliding sector."""
    histogram[:] = 0
    side = ORIENTATION_SAMPLES + 1
    for row in range(ORIENTATION_SAMPLES):
        upper, lower = samples[row * side :], samples[(row + 1) * side :]
        for column in range(ORIENTATION_SAMPLES):
            diagonal, antidiagonal = lower[column + 1] - upper[column], upper[column + 1] - lower[column]
            dx, dy = diagonal + antidiagonal, diagonal - antidiagonal
            # Within a quadrant this ratio approximates the angle to 4 degrees, which is enough to choose a bin.
            ratio = dx / (abs(dx) + abs(dy) + np.float32(1e-9))
            pseudo_angle = np.float32(2) + np.copysign(np.float32(1) - ratio, dy)
            angle_bin = np.uint32(pseudo_angle * np.float32(ANGLE_BINS / 4 - 1e-4))
            histogram[0, angle_bin] += dx * _ORIENTATION_WEIGHTS[row, column]
            histogram[1, angle_bin] += dy * _ORIENTATION_WEIGHTS[row, column]
    for n in range(SECTOR_BINS):
        histogram[0, ANGLE_BINS + n], histogram[1, ANGLE_BINS + n] = histogram[0, n], histogram[1, n]
    best_x = best_y = np.float32(0)
    for first in range(ANGLE_BINS):
        sum_x = sum_y = np.float32(0)
        for n in range(SECTOR_BINS):
            sum_x += histogram[0, first + n]
            sum_y += histogram[1, first + n]
        if sum_x * sum_x + sum_y * sum_y > best_x * best_x + best_y * best_y:
            best_x, best_y = sum_x, sum_y
    return np.arctan2(best_y, best_x)


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _pool_responses(samples: np.ndarray, responses: np.ndarray, descriptor: np.ndarray) -> None:
    """Sum the Haar wavelet responses of `samples` into `descriptor`: 4 x 4 subregions of 4 values."""
    side, zero = WINDOW_SAMPLES + 1, np.float32(0)
    top_right, bottom_left, bottom_right = samples[1:], samples[side:], samples[side + 1 :]
    forward, backward, right, left = responses[0], responses[1], responses[2], responses[3]
    for n in range(len(bottom_right)):
        diagonal, antidiagonal = bottom_right[n] - samples[n], top_right[n] - bottom_left[n]
        along, across = diagonal + antidiagonal, diagonal - antidiagonal
        forward[n], backward[n] = max(along, zero), max(-along, zero)
        right[n], left[n] = max(across, zero), max(-across, zero)

    columns = np.empty(WINDOW_SAMPLES, np.float32)
    for channel in range(4):
        for cell_row in range(4):
            columns[:] = 0
            for row in range(max(5 * cell_row - 1, 0), min(5 * cell_row + 10, WINDOW_SAMPLES)):
                weight, line = _SUBREGION_WEIGHTS[cell_row, row], responses[channel, row * side :]
                for column in range(WINDOW_SAMPLES):
                    columns[column] += weight * line[column]
            for cell_column in range(4):
                total = zero
                for column in range(WINDOW_SAMPLES):
                    total += columns[column] * _SUBREGION_WEIGHTS[cell_column, column]
                descriptor[16 * cell_row + 4 * cell_column + channel] = total
    norm = np.float32(1) / (descriptor.sum() + np.float32(1e-9))
    for n in range(DIMENSIONS):
        descriptor[n] = np.sqrt(descriptor[n] * norm)
