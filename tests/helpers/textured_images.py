"""Textured images for the match tests, and perspective views of them."""

from functools import cache

import cv2
import numpy as np
import skimage.data
from PIL import Image

SAMPLE_NAMES = ("astronaut", "coffee", "chelsea", "camera", "rocket")


@cache
def load_sample_image(name):
    return Image.fromarray(getattr(skimage.data, name)()).convert("RGB")


def make_noise_image(seed, size=(320, 240)):
    """Return an image of smooth noise that is distinct for each `seed`."""
    noise = np.random.default_rng(seed).integers(0, 256, (size[1] // 4, size[0] // 4), np.uint8)
    return Image.fromarray(noise).resize(size, Image.Resampling.BICUBIC).convert("RGB")


def make_perspective_view(image, size=(480, 400)):
    """Return a dimmed perspective view of the centre of `image`, and the view's corners in `image`'s pixels."""
    corners = np.float32([(0.3, 0.1), (0.9, 0.3), (0.75, 0.9), (0.1, 0.7)]) * np.float32(image.size)
    view_corners = np.float32([(0, 0), (1, 0), (1, 1), (0, 1)]) * np.float32(size)
    view = cv2.warpPerspective(np.asarray(image), cv2.getPerspectiveTransform(corners, view_corners), size)
    return Image.fromarray((view * 0.7 + 20).astype(np.uint8)), corners
