"""The region model: dictionaries of region types, and a weight for each type, which give a score and a map."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import IO

import cv2
import numpy as np
from numba import njit
from PIL import Image

from extraction.memorability.patches import GRID_SIZE, PATCHES, describe_patches
from extraction.memorability.semantic import SemanticModel

DEFAULT_WEIGHTS_PATH = Path(__file__).with_name("weights.npz")


@dataclass(frozen=True)
class RegionDictionary:
    """The region types of one feature: (K, D) k-means centres, and the bandwidth of the soft assignment to them."""

    centers: np.ndarray
    bandwidth: float

    def assign_patches(self, patches: np.ndarray) -> np.ndarray:
        """Soft-assign (P, D) `patches` to the region types. Return (P, K) memberships; each row sums to 1."""
        scaled = self.centers / np.float32(self.bandwidth**2)
        return _apply_softmax(patches @ scaled.T, np.vecdot(self.centers, scaled) / 2)


@dataclass(frozen=True)
class RegionModel:
    """A linear model on pooled memberships. `weights` has shape (features, K)."""

    dictionaries: Mapping[str, RegionDictionary]
    weights: np.ndarray
    bias: float
    semantic: SemanticModel | None = None  # Far more accurate, so it is used alone if a photo has an embedding.

    def score_image(self, image: Image.Image) -> float:
        """Return the estimated fraction, from 0 to 1, of the training photos that are less memorable than `image`."""
        presence = pool_memberships(compute_memberships(self.dictionaries, image))
        return float(np.clip(self.bias + np.vdot(self.weights, presence), 0, 1))

    def compute_region_map(self, image: Image.Image) -> np.ndarray:
        """Return the signed contribution to the score of each cell of a 16x16 grid over `image`."""
        shares = compute_memberships(self.dictionaries, image)
        by_type = self.weights * pool_memberships(shares)
        by_patch = sum(
            share @ (value / (share.sum(axis=0) + 1e-9)) for share, value in zip(shares, by_type, strict=True)
        )
        cells = np.zeros((GRID_SIZE, GRID_SIZE), np.float32)
        for (top, left, side), value in zip(PATCHES, np.asarray(by_patch), strict=True):
            cells[top : top + side, left : left + side] += value / side**2
        return cv2.GaussianBlur(cells, (3, 3), 0, borderType=cv2.BORDER_REFLECT)

    def save_weights(self, file: IO[bytes]) -> None:
        arrays: dict = {f"{name}_centers": dictionary.centers for name, dictionary in self.dictionaries.items()}
        arrays |= {f"semantic_{name}": value for name, value in vars(self.semantic).items()} if self.semantic else {}
        widths = [dictionary.bandwidth for dictionary in self.dictionaries.values()]
        np.savez(file, features=list(self.dictionaries), widths=widths, weights=self.weights, bias=self.bias, **arrays)


@cache
def load_region_model(path: Path = DEFAULT_WEIGHTS_PATH) -> RegionModel:
    with np.load(path) as arrays:
        widths = zip(arrays["features"].tolist(), arrays["widths"].tolist(), strict=True)
        dictionaries = {name: RegionDictionary(arrays[f"{name}_centers"], width) for name, width in widths}
        semantic = None
        if "semantic_space" in arrays:
            semantic = SemanticModel(
                str(arrays["semantic_space"]), arrays["semantic_weights"], float(arrays["semantic_bias"])
            )
        return RegionModel(dictionaries, arrays["weights"], float(arrays["bias"]), semantic)


def compute_memberships(dictionaries: Mapping[str, RegionDictionary], image: Image.Image) -> list[np.ndarray]:
    """Return the (patches, K) memberships of `image` for each of `dictionaries`."""
    patches = describe_patches(image)
    return [dictionary.assign_patches(patches[name]) for name, dictionary in dictionaries.items()]


def pool_memberships(shares: list[np.ndarray]) -> np.ndarray:
    """Max-pool memberships over patches, to (features, K): a soft form of the paper's binary presence of each type."""
    return np.array([share.max(axis=0) for share in shares])


@njit(cache=True, nogil=True, fastmath=True)
def _apply_softmax(products: np.ndarray, offsets: np.ndarray) -> np.ndarray:
    """Apply softmax in place to each row of `products` - `offsets`, with (1 + x/8)**8 as a fast exponential."""
    for patch in range(len(products)):
        row = products[patch]
        row_max = row[0] - offsets[0]
        for column in range(len(row)):
            row[column] -= offsets[column]
            row_max = max(row_max, row[column])
        total = np.float32(0)
        for column in range(len(row)):
            row[column] = max(np.float32(1) + (row[column] - row_max) / np.float32(8), np.float32(0)) ** 8
            total += row[column]
        scale = np.float32(1) / total
        for column in range(len(row)):
            row[column] *= scale
    return products
