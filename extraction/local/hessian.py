"""SURF's fast-Hessian detector: box filters on an integral image (Bay et al. 2008, section 3).

It departs from the paper in three ways. Each octave has its own slightly blurred, halved image, so that the filters
read adjacent pixels and vectorise. The boxes are sized so that all three derivatives smooth by the same variance,
which, with the blur, removes most of the paper's loss of repeatability at 45 degrees. The third is SLANT_PENALTY.
"""

import cv2
import numpy as np
from numba import njit

from extraction.local.keypoints import KEYPOINT_DTYPE, compute_curvature_ratio

BLUR_SIGMA = 1.0  # In pixels of each octave's image. Chosen empirically.
# A row per layer: length and width of a lobe of Dxx and Dyy, and side of a square of Dxy.
FILTERS = np.array([(1, 1, 1), (3, 5, 3), (5, 9, 6), (7, 13, 8)])
SIGMAS = np.sqrt(BLUR_SIGMA**2 + FILTERS[:, 0] ** 2 / 4)
PADDING_PIXELS = 11  # The radius of the largest filter.
MARGIN_PIXELS = 3  # Nearer to the border, a blob would be mostly padding.
MIN_SIDE_PIXELS = 12
GRAY_STEPS = 64  # Fixed-point steps per grey level in the integral image, as blurring gives fractional levels.
THRESHOLD = 1.0  # In grey levels squared: just above sensor and JPEG noise.
# Box filters give false responses along edges between an axis and a diagonal. Without this penalty, a 30 degree
# rotation lost a sixth of the correct matches. Penalising all edges instead lost 0.02 of mAP on landscapes.
SLANT_PENALTY = 0.35


def build_pyramid(gray: np.ndarray) -> list[np.ndarray]:
    """Return a float32 image per octave. Pixel (r, c) of octave n lies at (r, c) * 2**n in the first."""
    octaves = [cv2.GaussianBlur(gray.astype(np.float32), (5, 5), np.sqrt(BLUR_SIGMA**2 - 0.25))]
    while min(octaves[-1].shape) >= 2 * MIN_SIDE_PIXELS:
        # pyrDown blurs by a variance of 1, which yields half of the target variance.
        octaves.append(cv2.GaussianBlur(cv2.pyrDown(octaves[-1]), (5, 5), np.sqrt(0.75 * BLUR_SIGMA**2 - 0.25)))
    return octaves


def detect_keypoints(octaves: list[np.ndarray], sensitivity: float = 1) -> np.ndarray:
    """Return KEYPOINT_DTYPE records for the maxima of the Hessian's determinant over position and scale."""
    octave_peaks = []
    for level, image in enumerate(octaves):
        padded = cv2.copyMakeBorder(
            image, PADDING_PIXELS, PADDING_PIXELS, PADDING_PIXELS, PADDING_PIXELS, cv2.BORDER_REPLICATE
        )
        peaks = _find_peaks(compute_integral_image(padded), FILTERS, SIGMAS, np.float32(THRESHOLD / sensitivity**2))
        peaks[:, :3] *= 2**level
        octave_peaks.append(peaks)
    x, y, scale, strength, dxx, dyy, dxy = np.concatenate(octave_peaks).T
    keypoints = np.zeros(len(x), KEYPOINT_DTYPE)
    keypoints["x"], keypoints["y"], keypoints["scale"], keypoints["strength"] = x, y, scale, strength
    keypoints["edge"] = compute_curvature_ratio(dxx, dyy, dxy)
    return keypoints


@njit(cache=True, nogil=True)
def compute_integral_image(image: np.ndarray) -> np.ndarray:
    """Return the summed-area table of `image` * GRAY_STEPS. It may overflow int32; box differences stay exact."""
    height, width = image.shape
    integral = np.zeros((height + 1, width + 1), np.int32)
    for y in range(height):
        above, row, pixels = integral[y, 1:], integral[y + 1, 1:], image[y]
        for x in range(width):
            row[x] = np.int32(pixels[x] * np.float32(GRAY_STEPS))
        row_sum = 0
        for x in range(width):
            row_sum += row[x]
            row[x] = row_sum + above[x]
    return integral


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _compute_determinants(
    integral: np.ndarray, y: int, boxes: np.ndarray, sigma: float, strips: np.ndarray, out: np.ndarray
) -> None:
    """Fill `out` with row `y` of scale-normalised determinants. The boxes are separable: rows first, then columns."""
    lobe, breadth, square = boxes[0], boxes[1], boxes[2]
    inner, outer, side = lobe // 2, lobe // 2 + lobe, breadth // 2
    y += PADDING_PIXELS
    strip_xx, strip_yy, strip_xy = strips[0], strips[1], strips[2]
    a, b = integral[y - side], integral[y + side + 1]
    for x in range(len(a)):
        strip_xx[x] = b[x] - a[x]
    a, b, c, d = integral[y - outer], integral[y - inner], integral[y + inner + 1], integral[y + outer + 1]
    for x in range(len(a)):
        strip_yy[x] = d[x] - a[x] - 3 * (c[x] - b[x])
    a, b, c, d = integral[y - square], integral[y], integral[y + 1], integral[y + square + 1]
    for x in range(len(a)):
        strip_xy[x] = d[x] - c[x] - b[x] + a[x]

    # These gains make each filter exact on a quadratic surface, which replaces the paper's weight of 0.9.
    axial_gain = np.float32((sigma**2 / (GRAY_STEPS * lobe**3 * breadth)) ** 2)
    mixed_gain = np.float32((sigma**2 / (GRAY_STEPS * (square * (square + 1)) ** 2)) ** 2)
    a, b = strip_xx[PADDING_PIXELS - outer :], strip_xx[PADDING_PIXELS - inner :]
    c, d = strip_xx[PADDING_PIXELS + inner + 1 :], strip_xx[PADDING_PIXELS + outer + 1 :]
    e, f = strip_yy[PADDING_PIXELS - side :], strip_yy[PADDING_PIXELS + side + 1 :]
    g, h = strip_xy[PADDING_PIXELS - square :], strip_xy[PADDING_PIXELS:]
    i, j = strip_xy[PADDING_PIXELS + 1 :], strip_xy[PADDING_PIXELS + square + 1 :]
    for x in range(len(out)):
        dxx = np.float32(np.int32(d[x] - a[x] - 3 * (c[x] - b[x])))
        dyy = np.float32(np.int32(f[x] - e[x]))
        dxy = np.float32(np.int32(j[x] - i[x] - h[x] + g[x]))
        stretch, shear = axial_gain * (dxx - dyy) ** 2, np.float32(4) * mixed_gain * dxy * dxy
        slant = stretch * shear / (stretch + shear + np.float32(1e-9))  # Greatest on an edge at 22.5 degrees.
        out[x] = axial_gain * dxx * dyy - mixed_gain * dxy * dxy - np.float32(SLANT_PENALTY) * slant


@njit(cache=True, nogil=True, fastmath=True)
def _find_peaks(integral: np.ndarray, filters: np.ndarray, sigmas: np.ndarray, threshold: float) -> np.ndarray:
    """Return rows of x, y, scale, strength, dxx, dyy, dxy. Only three rows per layer are buffered, to fit in cache."""
    height, width = integral.shape[0] - 1 - 2 * PADDING_PIXELS, integral.shape[1] - 1 - 2 * PADDING_PIXELS
    layer_count = len(filters)
    responses = np.empty((layer_count, 3, width), np.float32)
    strips = np.empty((3, integral.shape[1]), np.int32)
    is_peak = np.zeros(width, np.bool_)
    cube = np.empty((3, 3, 3), np.float32)
    peaks = np.empty((height * width // 4 + 1, 7), np.float32)
    peak_count = 0
    for row in range(MARGIN_PIXELS - 1, height - MARGIN_PIXELS + 1):
        for layer in range(layer_count):
            _compute_determinants(integral, row, filters[layer], sigmas[layer], strips, responses[layer, row % 3])
        y = row - 1
        if y < MARGIN_PIXELS:
            continue
        for layer in range(1, layer_count - 1):
            _mark_maxima(
                responses[layer, (y - 1) % 3],
                responses[layer, y % 3],
                responses[layer, row % 3],
                threshold,
                is_peak[1:],
            )
            for x in range(MARGIN_PIXELS, width - MARGIN_PIXELS):
                if is_peak[x] and _is_local_maximum(responses, layer, y, x, cube):
                    _refine_peak(cube, sigmas[layer - 1 : layer + 2], peaks[peak_count])
                    peaks[peak_count, 0] += x
                    peaks[peak_count, 1] += y
                    _compute_curvatures(
                        integral, y + PADDING_PIXELS, x + PADDING_PIXELS, filters[layer, 0], peaks[peak_count, 4:]
                    )
                    peak_count += 1
    return peaks[:peak_count]


@njit(cache=True, nogil=True, fastmath=True)
def _mark_maxima(above: np.ndarray, row: np.ndarray, below: np.ndarray, threshold: float, out: np.ndarray) -> None:
    """Set `out[x]` if `row[x + 1]` exceeds `threshold` and its eight neighbours. Ties go to the earlier pixel."""
    for x in range(len(row) - 2):
        earlier = max(max(above[x], above[x + 1]), max(above[x + 2], row[x]))
        later = max(max(below[x], below[x + 1]), max(below[x + 2], row[x + 2]))
        out[x] = (row[x + 1] > max(earlier, threshold)) & (row[x + 1] >= later)


@njit(cache=True, nogil=True, inline="always")
def _is_local_maximum(responses: np.ndarray, layer: int, y: int, x: int, cube: np.ndarray) -> bool:
    """Return True if no neighbour in position and scale is higher; `cube` then holds the 3 x 3 x 3 neighbourhood."""
    value = responses[layer, y % 3, x]
    for j in range(3):
        row = (y + j - 1) % 3
        for i in range(3):
            for k in range(3):
                cube[i, j, k] = responses[layer + i - 1, row, x + k - 1]
                if cube[i, j, k] > value:
                    return False
    return True


@njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _refine_peak(cube: np.ndarray, sigmas: np.ndarray, peak: np.ndarray) -> None:
    """Fit a quadratic to `cube`; write its maximum's x and y offsets, scale and value to `peak` (Brown, Lowe 2002)."""
    center = cube[1, 1, 1]
    gx, gy = (cube[1, 1, 2] - cube[1, 1, 0]) / 2, (cube[1, 2, 1] - cube[1, 0, 1]) / 2
    hxx, hyy = cube[1, 1, 2] + cube[1, 1, 0] - 2 * center, cube[1, 2, 1] + cube[1, 0, 1] - 2 * center
    hxy = (cube[1, 2, 2] - cube[1, 2, 0] - cube[1, 0, 2] + cube[1, 0, 0]) / 4
    determinant = max(hxx * hyy - hxy * hxy, 1e-12)
    dx = min(max((hxy * gy - hyy * gx) / determinant, -0.7), 0.7)
    dy = min(max((hxy * gx - hxx * gy) / determinant, -0.7), 0.7)

    # The layers are unevenly spaced, so the parabola over log scale is fitted from its two secant slopes.
    down, up = np.log(sigmas[1] / sigmas[0]), np.log(sigmas[2] / sigmas[1])
    rise, fall = (center - cube[0, 1, 1]) / down, (center - cube[2, 1, 1]) / up
    shift = -down / 2 + (down + up) / 2 * rise / max(rise + fall, 1e-12)
    peak[0], peak[1], peak[2], peak[3] = dx, dy, sigmas[1] * np.exp(shift), center + max(gx * dx + gy * dy, 0) / 2


@njit(cache=True, nogil=True)
def _compute_curvatures(integral: np.ndarray, y: int, x: int, lobe: int, out: np.ndarray) -> None:
    """Write dxx, dyy and dxy to `out`, up to a common factor, from a 3 x 3 grid of boxes around (`x`, `y`)."""
    out[:] = 0
    for row in range(-1, 2):
        for column in range(-1, 2):
            top, left = y + row * lobe - lobe // 2, x + column * lobe - lobe // 2
            box = np.int32(
                integral[top + lobe, left + lobe]
                - integral[top, left + lobe]
                - integral[top + lobe, left]
                + integral[top, left]
            )
            out[0] += box * (3 * column * column - 2) / 3
            out[1] += box * (3 * row * row - 2) / 3
            out[2] += box * row * column / 4
