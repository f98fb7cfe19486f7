"""Per-pixel comparison of a query with an aligned reference, which distinguishes the variants of one brand."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from extraction.subject.colors import to_opponent_colors
from extraction.subject.focus import SIDE_PIXELS, Focus, apply_blur, warp_square

MAP_PIXELS = SIDE_PIXELS // 2  # The constants below were chosen empirically.
FLAT_VARIANCE = 30  # In grey levels squared: fainter detail is not amplified.
MIN_COVERED_WEIGHT = 0.15  # A reference covers the pixels where its weight is at least this.
CHROMA_OFFSET = 0.15  # Added to the denominator of the colour error, to keep it small between two greys.


@dataclass(frozen=True)
class SurfaceMaps:
    """The detail, chroma and weights of an image in the query's coordinates."""

    detail: np.ndarray  # (SIDE_PIXELS, SIDE_PIXELS): grey levels, normalised by their local mean and deviation.
    chroma: np.ndarray  # (MAP_PIXELS, MAP_PIXELS) complex: red-green + i yellow-blue.
    weights: np.ndarray  # (MAP_PIXELS, MAP_PIXELS)

    @classmethod
    def from_rgb(cls, rgb: np.ndarray, weights: np.ndarray) -> SurfaceMaps:
        gray = cv2.transform(rgb.astype(np.float32), np.full((1, 3), 1 / 3, np.float32))
        detail = gray - apply_blur(gray, 3)
        colors = to_opponent_colors(cv2.pyrDown(rgb))
        detail /= np.sqrt(apply_blur(detail * detail, 3) + FLAT_VARIANCE)
        return cls(detail, colors[..., 0] + 1j * colors[..., 1], _halve_size(weights))


@dataclass(frozen=True)
class Overlay:
    """The comparison of a query with one reference, as (MAP_PIXELS, MAP_PIXELS) maps over the query."""

    covered: np.ndarray  # Where the reference shows its product.
    joint_weights: np.ndarray  # The product of both images' weights.
    similarity: np.ndarray  # Local correlation of detail: near 0 where they differ.
    color_error: np.ndarray  # 0 for equal colours, 1 for unrelated ones.

    @property
    def mean_similarity(self) -> float:
        return float(_average_weighted(self.similarity, self.joint_weights))


def compute_overlay(query: SurfaceMaps, reference: Focus, transform: np.ndarray) -> Overlay:
    """Compare `query` with `reference`. `transform` (3x3) maps query to reference, in units of their longer sides."""
    warped = SurfaceMaps.from_rgb(
        warp_square(reference.rgb, transform, SIDE_PIXELS, replicate=True),
        warp_square(reference.weights, transform, SIDE_PIXELS),
    )
    joint_weights = query.weights * warped.weights + np.float32(1e-9)
    similarity = apply_blur(_halve_size(query.detail * warped.detail), 1.2)

    # Measure the colour cast where the detail matches, which excludes hands and the shelf.
    query_chroma = query.chroma - _average_weighted(
        query.chroma - warped.chroma, joint_weights * (similarity.clip(0) + np.float32(0.01))
    )
    difference = query_chroma - warped.chroma
    error = np.hypot(apply_blur(difference.real, 1), apply_blur(difference.imag, 1))
    error /= CHROMA_OFFSET + (np.abs(query_chroma) + np.abs(warped.chroma)) / 2
    return Overlay(warped.weights >= MIN_COVERED_WEIGHT, joint_weights, similarity, error.clip(max=1))


def compute_pooling_weights(overlays: Iterable[Overlay]) -> np.ndarray:
    """Return weights that sum to 1 and are high where any overlay's detail matches. All products are pooled by them."""
    weights = np.max([layer.joint_weights * layer.similarity.clip(0) for layer in overlays], axis=0) ** 2 + 1e-12
    return weights / weights.sum()


def pool_overlays(overlays: Sequence[Overlay], pooling_weights: np.ndarray) -> tuple[float, float]:
    """Return the weighted mean similarity and colour error of one product's `overlays`.

    Each pixel uses its best reference, because it may be occluded in the others.
    """
    covered = np.array([layer.covered for layer in overlays])
    similarity = np.max([layer.similarity for layer in overlays], axis=0, where=covered, initial=0)
    error = np.min([layer.color_error for layer in overlays], axis=0, where=covered, initial=1)
    weights = pooling_weights * covered.any(axis=0)
    weights /= weights.sum() + 0.05
    return float((similarity * weights).sum()), float((error * weights).sum())


def _average_weighted(values: np.ndarray, weights: np.ndarray) -> np.ndarray:
    return values.ravel() @ weights.ravel() / weights.sum()


def _halve_size(values: np.ndarray) -> np.ndarray:
    return cv2.resize(values, (MAP_PIXELS, MAP_PIXELS), interpolation=cv2.INTER_AREA)
