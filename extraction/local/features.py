"""Extraction of an image's local features with SURF or RootSIFT."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from extraction.local import rootsift, surf
from extraction.local.keypoints import KeypointSelector, make_balanced_selector, make_strongest_selector

FEATURE_METHODS = {"surf": surf, "rootsift": rootsift}
QUERY_SIDE_PIXELS = 640  # Query and product images are downscaled to this longer side before extraction.
QUERY_KEYPOINT_BUDGET = 1000
PHOTO_SIDE_PIXELS = 1024  # Library photos are indexed at a higher resolution, so that small crops match.
PHOTO_KEYPOINT_BUDGET = 2000
# Divides the detector's contrast threshold, for crops of sky or walls. Tuned on crops of INRIA Holidays.
SCENE_SENSITIVITY = 2.5
_DEFAULT_SELECTOR, _PHOTO_SELECTOR = (
    make_strongest_selector(QUERY_KEYPOINT_BUDGET),
    make_balanced_selector(PHOTO_KEYPOINT_BUDGET),
)


@dataclass(frozen=True)
class LocalFeatures:
    """N KEYPOINT_DTYPE records, their float32 unit descriptors (N, D), and the image size in pixels."""

    keypoints: np.ndarray
    descriptors: np.ndarray
    width: int
    height: int


def to_grayscale(image: Image.Image) -> np.ndarray:
    """Return the uint8 grey levels of an RGB `image`, or of an RGBA `image` composited on white."""
    if image.mode == "RGBA":
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    return np.asarray(image.convert("L"))


def extract_local_features(
    gray: np.ndarray, method: str = "surf", selector: KeypointSelector = _DEFAULT_SELECTOR, sensitivity: float = 1
) -> LocalFeatures:
    """Detect keypoints in the uint8 image `gray`, and describe those that `selector` returns, in its order."""
    height, width = gray.shape
    keypoints, descriptors = FEATURE_METHODS[method].detect_and_describe(gray, selector, sensitivity)
    return LocalFeatures(keypoints, descriptors, width, height)


def extract_query_features(image: Image.Image, method: str, budget: int = QUERY_KEYPOINT_BUDGET) -> LocalFeatures:
    """Extract the `budget` strongest features of a match query. Weak keypoints only fill an unused budget."""
    return extract_local_features(to_grayscale(image), method, make_strongest_selector(budget), SCENE_SENSITIVITY)


def extract_photo_features(
    image: Image.Image, method: str, selector: KeypointSelector = _PHOTO_SELECTOR
) -> LocalFeatures:
    """Extract the features that the match index stores for a library photo."""
    return extract_local_features(to_grayscale(image), method, selector, SCENE_SENSITIVITY)
