"""The registry of global descriptors, and the function that computes them."""

from collections.abc import Callable, Iterable

import numpy as np
from PIL import Image

from extraction.descriptors.color_histogram import compute_color_histogram
from extraction.descriptors.color_layout import compute_color_layout
from extraction.descriptors.edge_histogram import compute_edge_histogram
from extraction.descriptors.gabor import compute_gabor_texture
from extraction.pixels import resize_to_long_side

WORKING_SIDE_PIXELS = 192

DESCRIPTORS: dict[str, Callable[[np.ndarray], np.ndarray]] = {
    "edge_histogram": compute_edge_histogram,
    "color_layout": compute_color_layout,
    "color_histogram": compute_color_histogram,
    "gabor": compute_gabor_texture,
}


def compute_descriptors(image: Image.Image, names: Iterable[str] = DESCRIPTORS) -> dict[str, np.ndarray]:
    """Return the descriptors `names` of an `image` of any size, each as a float32 vector."""
    rgb = resize_to_long_side(image, WORKING_SIDE_PIXELS)
    return {name: DESCRIPTORS[name](rgb) for name in names}
