"""The product paper's global descriptors, and their minimum-distance combination (Chen and Hennebert)."""

from collections.abc import Iterable, Mapping

import numpy as np
from PIL import Image

from colorsearch.experiments.tamura import compute_tamura
from extraction.descriptors import combination
from extraction.pixels import resize_to_long_side

DESCRIPTORS = combination.DESCRIPTORS | {"tamura": compute_tamura}


def compute_descriptors(image: Image.Image, names: Iterable[str] = DESCRIPTORS) -> dict[str, np.ndarray]:
    rgb = resize_to_long_side(image, combination.WORKING_SIDE_PIXELS)
    return {name: DESCRIPTORS[name](rgb) for name in names}


def compute_min_distances(query: Mapping[str, np.ndarray], references: Mapping[str, np.ndarray]) -> np.ndarray:
    """Return each reference's minimum standardised distance from `query` over all descriptors.

    `references` maps each descriptor name to an (N, D) array. The paper compares raw distances, so the descriptor with
    the smallest scale always wins. Here each descriptor's distances are converted to z-scores first.
    """
    distances = np.array([np.linalg.norm(vectors - query[name], axis=1) for name, vectors in references.items()])
    deviations = distances - distances.mean(axis=1, keepdims=True)
    return (deviations / np.maximum(distances.std(axis=1, keepdims=True), 1e-9)).min(axis=0)
