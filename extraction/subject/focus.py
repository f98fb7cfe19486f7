"""The focus of an image: per-pixel weights for where the product is, from a plain backdrop or around a point."""

from dataclasses import dataclass

import cv2
import numpy as np
from PIL import Image

from extraction.local.keypoints import KeypointSelector
from extraction.pixels import resize_to_long_side

SIDE_PIXELS = 96  # Chosen empirically, like the other constants here.
DETAIL_SIDE_PIXELS = 160  # Enough resolution to detect a different word on a package.
CENTER = 0.5 + 0.5j
BACKDROP_TOLERANCE = 12  # Maximum difference of a backdrop pixel from the backdrop colour, in 8-bit levels.
MIN_BACKDROP_SHARE = 0.75  # Fraction of the border pixels. It is below 1 because a product often touches the border.
MIN_INTERIOR_WEIGHT = 0.9
EDGE_THRESHOLD = 12  # Laplacian magnitude, in grey levels. Chosen empirically.
STRENGTH_EXPONENT = 0.2  # Low, so that faint print on the product outranks strong edges in the background.


@dataclass(frozen=True)
class Focus:
    """An image padded at the right or bottom to a square, and how likely each pixel is to show the product."""

    rgb: np.ndarray  # (SIDE_PIXELS, SIDE_PIXELS, 3) uint8
    weights: np.ndarray  # (SIDE_PIXELS, SIDE_PIXELS) float32, from 0 to 1
    detail_rgb: np.ndarray  # (DETAIL_SIDE_PIXELS, DETAIL_SIDE_PIXELS, 3) uint8
    has_plain_backdrop: bool = False

    def sample_weights(self, positions: np.ndarray) -> np.ndarray:
        """Return the weights at `positions`, which are x + iy in units of the image's longer side."""
        rows, columns = (
            (axis * SIDE_PIXELS).astype(int).clip(0, SIDE_PIXELS - 1) for axis in (positions.imag, positions.real)
        )
        return self.weights[rows, columns]

    def compute_edge_share(self) -> float:
        """Return the share of edge pixels in the product's interior: near 0 if it has no print or texture."""
        interior = cv2.erode((self.weights > MIN_INTERIOR_WEIGHT).astype(np.uint8), np.ones((5, 5), np.uint8)) > 0
        edges = np.abs(cv2.Laplacian(cv2.cvtColor(self.rgb, cv2.COLOR_RGB2GRAY), cv2.CV_16S)) > EDGE_THRESHOLD
        return float(edges[interior].mean()) if interior.any() else 0

    def build_selector(self, budget: int, long_side: int) -> KeypointSelector:
        """Return a selector of the top `budget` keypoints by strength and, without a plain backdrop, by weight.

        `long_side` is the image's longer side, in the keypoints' pixels.
        """

        def select_keypoints(keypoints: np.ndarray) -> np.ndarray:
            weights = (
                1
                if self.has_plain_backdrop
                else self.sample_weights((keypoints["x"] + 1j * keypoints["y"]) / long_side)
            )
            return np.argsort(-(keypoints["strength"] ** STRENGTH_EXPONENT) * weights)[:budget]

        return select_keypoints


def compute_focus(image: Image.Image, crop: float, center: complex = CENTER) -> Focus:
    """Return the focus of `image`: the product's mask on a plain backdrop, else a Gaussian at `center` (fractions).

    The Gaussian is a soft form of Chen and Hennebert's proportional crop, which removes the share `crop` of the width
    and height. The weight is exp(-crop) at the crop's edge, so a product that extends past it loses little.
    """
    detail_rgb = resize_to_long_side(image, DETAIL_SIDE_PIXELS)
    rgb = resize_to_long_side(Image.fromarray(detail_rgb), SIDE_PIXELS)
    height, width = rgb.shape[:2]
    weights = _find_foreground(rgb)
    has_plain_backdrop = weights is not None
    if weights is None:
        row_weights, column_weights = (
            np.exp(-crop * (((np.arange(count) + 0.5) / count - mean) * 2 / (1 - crop)) ** 2)
            for count, mean in ((height, center.imag), (width, center.real))
        )
        weights = np.outer(row_weights, column_weights)
    return Focus(
        _pad_to_square(rgb),
        _pad_to_square(weights.astype(np.float32), cv2.BORDER_CONSTANT),
        _pad_to_square(detail_rgb),
        has_plain_backdrop,
    )


def warp_square(square: np.ndarray, transform: np.ndarray, side: int, replicate: bool = False) -> np.ndarray:
    """Resample the image `square` to `side` x `side` pixels. `transform` (3x3) maps output to input unit squares.

    Pixels outside the image are 0, or replicate its border if `replicate`.
    """
    to_pixels = np.array([[len(square), 0, -0.5], [0, len(square), -0.5], [0, 0, 1]])
    from_pixels = np.array([[1 / side, 0, 0.5 / side], [0, 1 / side, 0.5 / side], [0, 0, 1]])
    flags, border = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP, cv2.BORDER_REPLICATE if replicate else cv2.BORDER_CONSTANT
    return cv2.warpPerspective(
        square, to_pixels @ transform @ from_pixels, (side, side), flags=flags, borderMode=border
    )


def apply_blur(values: np.ndarray, sigma: float) -> np.ndarray:
    """Return `values` after a Gaussian blur of `sigma` pixels."""
    kernel_size = 2 * round(2.2 * sigma) + 1
    return cv2.GaussianBlur(values, (kernel_size, kernel_size), sigma)


def _pad_to_square(pixels: np.ndarray, border: int = cv2.BORDER_REPLICATE) -> np.ndarray:
    height, width = pixels.shape[:2]
    return cv2.copyMakeBorder(pixels, 0, max(width - height, 0), 0, max(height - width, 0), border)


def _find_foreground(rgb: np.ndarray) -> np.ndarray | None:
    """Return the mask of the foreground on a plain backdrop, or None if `rgb` has no plain backdrop."""
    color = np.median(_get_border_pixels(rgb), axis=0)
    if (np.abs(_get_border_pixels(rgb) - color).max(axis=1) <= BACKDROP_TOLERANCE).mean() < MIN_BACKDROP_SHARE:
        return None
    differs = (np.abs(rgb - color).max(axis=2) > BACKDROP_TOLERANCE).astype(np.uint8)
    # A white carton on white differs only by its print and its edges, so gaps are closed and holes filled.
    closed = cv2.morphologyEx(differs, cv2.MORPH_CLOSE, np.ones((7, 7), np.uint8))
    contours, _ = cv2.findContours(closed, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
    mask = cv2.erode(cv2.drawContours(closed, contours, -1, (1,), cv2.FILLED), np.ones((3, 3), np.uint8))
    return mask if mask.any() else None


def _get_border_pixels(rgb: np.ndarray) -> np.ndarray:
    return np.concatenate([rgb[0], rgb[-1], rgb[:, 0], rgb[:, -1]])
