"""Detect the pixels that belong to a plain backdrop, letterbox bars or a mat (the margin of a mounted print)."""

from functools import cache

import numpy as np
from numba import njit

from extraction.color.borders import find_content_box
from extraction.color.space import LIGHTNESS_WEIGHT

# All thresholds were chosen empirically. Distances are in CAM16-UCS with lightness at its full weight, because a white
# object on a grey backdrop differs in nothing else.
MAX_PLAIN_DISTANCE = 8.0  # Maximum distance of a backdrop sample from the border's median colour.
MAX_SHADED_DISTANCE = 25.0  # The same for shaded parts, which are reached in steps of at most MAX_STEP_DISTANCE.
MAX_STEP_DISTANCE = 3.0
MAX_GRAIN = 2.0  # Lightness. Most neighbouring samples of a backdrop differ by less; those of grass or waves do not.
MAX_MOUNT_LIGHTNESS = 22.0  # A darker border is treated as a slide mount or letterbox bars.

MIN_PLAIN_FRACTION = 0.65  # Fraction of the border. The subject may touch the rest.
MIN_FRAMED_FRACTION = 0.8  # Fraction of the width or height that an image fills between black bars or in a frame.
MIN_SUBJECT_SHARE = 0.005
FRAME_SAMPLES = 3  # Approximate width of a scanned slide's dark frame. The real backdrop is inside it.


def compute_backdrop_mask(rgb: np.ndarray, points: np.ndarray, opaque: np.ndarray) -> np.ndarray:
    """Return a (rows, columns) mask of the samples that are not part of the subject.

    `rgb` and `points` are the (rows, columns, 3) samples in sRGB and CAM16-UCS; `opaque` marks the visible ones.
    """
    points = points / np.array([LIGHTNESS_WEIGHT, 1, 1], np.float32)
    box, mask = find_content_box(rgb), np.ones(opaque.shape, bool)
    if points[0, 0, 0] < MAX_MOUNT_LIGHTNESS and np.max(np.divide(mask[box].shape, mask.shape)) > MIN_FRAMED_FRACTION:
        mask[box] = _grow_from_border(np.ascontiguousarray(points[box]), opaque[box])  # It may have its own backdrop.
    elif (backdrop := _grow_from_border(points, opaque)).any():  # The content of a wide mat may be a plain box.
        mask = backdrop
    else:
        mask[box] = False
    return mask if np.mean(opaque & ~mask) >= MIN_SUBJECT_SHARE else np.zeros_like(mask)


def _grow_from_border(points: np.ndarray, opaque: np.ndarray) -> np.ndarray:
    """Return a mask of the `points` connected to a plain border; all False if there is none, or no subject remains.

    A dark border is masked as a frame, and the flood fill starts inside it. A textured fill (MAX_GRAIN) is discarded.
    """
    insets = _compute_insets(*opaque.shape)
    mask = np.zeros(opaque.shape, bool)
    ring = insets == 0
    color = _find_plain_color(points[ring], opaque[ring])
    if color is not None and color[0] < MAX_MOUNT_LIGHTNESS and insets.max() > FRAME_SAMPLES:
        # A flood fill from the frame would include every shadow that touches it.
        mask, ring = insets < FRAME_SAMPLES, insets == FRAME_SAMPLES
        color = _find_plain_color(points[ring], opaque[ring])
    if color is not None:
        distances = np.linalg.norm(points - color, axis=2)
        flooded = _flood_fill(points, distances, ring & (distances < MAX_PLAIN_DISTANCE))
        pairs = flooded[1:] & flooded[:-1]
        steps = np.abs(np.diff(points[..., 0], axis=0))[pairs]
        if np.count_nonzero(steps > MAX_GRAIN) <= len(steps) / 4:
            mask |= flooded
    return mask if np.mean(opaque & ~mask) >= MIN_SUBJECT_SHARE else np.zeros_like(mask)


def _find_plain_color(border: np.ndarray, opaque: np.ndarray) -> np.ndarray | None:
    """Return the median colour of the (N, 3) `border` points, or None if too few of them are close to it."""
    color = np.sort(border, axis=0)[len(border) // 2]
    is_plain = (np.linalg.norm(border - color, axis=1) < MAX_PLAIN_DISTANCE) & opaque
    return color if np.mean(is_plain) >= MIN_PLAIN_FRACTION else None


@cache
def _compute_insets(rows: int, columns: int) -> np.ndarray:
    """Return each sample's distance from the nearest edge."""
    y, x = np.indices((rows, columns))
    return np.minimum(np.minimum(y, rows - 1 - y), np.minimum(x, columns - 1 - x))


@njit(cache=True, nogil=True)
def _flood_fill(points: np.ndarray, distances: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Grow `mask` in place over similar neighbours, and return it. `distances` are from the backdrop's colour."""
    rows, columns = mask.shape
    frontier = [(y, x) for y in range(rows) for x in range(columns) if mask[y, x]]
    while frontier:
        y, x = frontier.pop()
        for next_y, next_x in ((y - 1, x), (y + 1, x), (y, x - 1), (y, x + 1)):
            if (
                0 <= next_y < rows
                and 0 <= next_x < columns
                and not mask[next_y, next_x]
                and distances[next_y, next_x] < MAX_SHADED_DISTANCE
            ):
                squared_step = 0.0
                for axis in range(3):
                    squared_step += (points[next_y, next_x, axis] - points[y, x, axis]) ** 2
                if distances[next_y, next_x] < MAX_PLAIN_DISTANCE / 2 or squared_step < MAX_STEP_DISTANCE**2:
                    mask[next_y, next_x] = True
                    frontier.append((next_y, next_x))
    return mask
