"""Policies that select which of an image's keypoints to index, within a budget."""

from collections.abc import Callable

import cv2
import numpy as np
from PIL import Image

from extraction.local.keypoints import KeypointSelector, rank_within_cells
from extraction.memorability.model import RegionModel, load_region_model

GRID_SIZE = 6
MAP_SIDE_PIXELS = 128

KeypointPolicy = Callable[[np.ndarray, Image.Image, RegionModel], np.ndarray]
"""Maps keypoints (strongest first) and their image to a cost per keypoint. The lowest costs are selected."""


def _score_by_strength(keypoints: np.ndarray, image: Image.Image, model: RegionModel) -> np.ndarray:
    return -keypoints["strength"]


def _score_by_spread(keypoints: np.ndarray, image: Image.Image, model: RegionModel) -> np.ndarray:
    """Return each keypoint's strength rank within its grid cell, so that cells are selected round-robin."""
    return rank_within_cells(
        np.ravel_multi_index(_compute_grid_cells(keypoints, image, GRID_SIZE), (GRID_SIZE, GRID_SIZE))
    )


def _score_by_edge(keypoints: np.ndarray, image: Image.Image, model: RegionModel) -> np.ndarray:
    """Return the edge responses. This equals tightening Lowe's edge threshold until the budget is met."""
    return keypoints["edge"]


def _score_randomly(keypoints: np.ndarray, image: Image.Image, model: RegionModel) -> np.ndarray:
    return np.random.default_rng(0).random(len(keypoints))


def _score_by_memorability(keypoints: np.ndarray, image: Image.Image, model: RegionModel) -> np.ndarray:
    return -cv2.resize(model.compute_region_map(image), (MAP_SIDE_PIXELS, MAP_SIDE_PIXELS))[
        _compute_grid_cells(keypoints, image, MAP_SIDE_PIXELS)
    ]


POLICIES: dict[str, KeypointPolicy] = {
    "strength": _score_by_strength,
    "spread": _score_by_spread,
    "edge": _score_by_edge,
    "random": _score_randomly,
    "memorability": _score_by_memorability,
}


def make_selector(policy: str, budget: int, image: Image.Image, model: RegionModel | None = None) -> KeypointSelector:
    """Return a function that selects the indices of the `budget` best keypoints of `image` by `policy`, best first."""

    def select_keypoints(keypoints: np.ndarray) -> np.ndarray:
        return np.argsort(POLICIES[policy](keypoints, image, model or load_region_model()), kind="stable")[:budget]

    return select_keypoints


def _compute_grid_cells(keypoints: np.ndarray, image: Image.Image, grid_size: int) -> tuple[np.ndarray, np.ndarray]:
    """Return each keypoint's row and column in a `grid_size` x `grid_size` grid over `image`."""
    rows, columns = keypoints["y"] * grid_size / image.height, keypoints["x"] * grid_size / image.width
    return rows.astype(int).clip(0, grid_size - 1), columns.astype(int).clip(0, grid_size - 1)
