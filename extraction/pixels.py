"""Small opaque RGB copies of a decoded image, for the features that describe the whole frame."""

import cv2
import numpy as np
from PIL import Image


def resize_to_long_side(image: Image.Image, long_side: int) -> np.ndarray:
    """Return `resize_to_rgb` of `image` with its aspect ratio kept and a longer side of `long_side` pixels."""
    width, height = (max(1, round(side * long_side / max(image.size))) for side in image.size)
    return resize_to_rgb(image, width, height)


def resize_to_rgb(image: Image.Image, width: int, height: int) -> np.ndarray:
    """Return `image` as a (height, width, 3) uint8 array, with transparent pixels composited on white."""
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image.convert("RGBA"))
    # Reduction by an integer factor is several times faster than averaging over fractional pixels.
    reduced = image.reduce((max(1, image.width // width), max(1, image.height // height))).convert("RGB")
    return cv2.resize(np.asarray(reduced), (width, height), interpolation=cv2.INTER_AREA)
