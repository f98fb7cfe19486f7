"""Geometric verification: match the features of two images and fit the transform between them."""

from dataclasses import dataclass

import cv2
import numpy as np
from numba import njit

from colorsearch.search.match.engine import constants, ratios
from colorsearch.search.match.engine.query import FeaturePoints

BLOCK_ROWS = 128  # Query rows per block, so that their similarities fit in the CPU cache.


@dataclass(frozen=True)
class Alignment:
    """A fitted transform from a query to a photo, with its inliers."""

    evidence: float  # Roughly the summed weights, each 0 to 1, of the best geometrically consistent pairs.
    transform: np.ndarray  # 3 x 3, from the query's plane to the photo's.
    query_points: np.ndarray  # Inlier positions in the query, most distinctive first.
    photo_points: np.ndarray  # The same inliers in the photo.


@dataclass(frozen=True)
class Correspondences:
    """Matched pairs of query and photo features, most distinctive first."""

    query_points: np.ndarray
    photo_points: np.ndarray
    scale_ratios: np.ndarray  # Photo keypoint scale / query keypoint scale, for the first VERIFIED_PAIRS pairs.
    support: np.ndarray  # For each of those pairs, the summed weights of the pairs consistent with it.
    evidence: float  # See `Alignment.evidence`.

    @classmethod
    def from_points(cls, query: FeaturePoints, photo: FeaturePoints) -> Correspondences:
        """Match the features of `query` and `photo`, and score each pair's geometric consistency with the others."""
        query_rows, photo_rows, weights = _match_vectors(query.vectors, photo.vectors)
        source, target, top = query.positions[query_rows], photo.positions[photo_rows], slice(constants.VERIFIED_PAIRS)
        source_frames, target_frames = query.frames[query_rows[top]], photo.frames[photo_rows[top]]
        support = ratios.compute_support(source[top], source_frames, target[top], target_frames, weights[top])
        evidence = float(np.sqrt(support @ weights[top]))
        return cls(source, target, np.abs(target_frames / source_frames), support, evidence)

    def fit_alignment(self, corners: np.ndarray, tolerance: float = constants.MAX_FIT_ERROR) -> Alignment | None:
        """Fit a transform by RANSAC, or return None. The query's `corners` must map to a convex outline."""
        consistent = np.flatnonzero(self.support > constants.MIN_SUPPORT_FRACTION * self.support.max(initial=0))
        if len(consistent) < constants.MIN_INLIERS:
            return None
        max_error = tolerance * float(np.clip(self.scale_ratios[consistent].mean(), 0.25, 1))
        if (
            transform := _fit_transform(
                self.query_points[consistent], self.photo_points[consistent], corners, max_error
            )
        ) is None:
            return None
        inliers = np.abs(apply_transform(transform, self.query_points) - self.photo_points) < max_error
        if inliers.sum() < constants.MIN_INLIERS:
            return None
        return Alignment(self.evidence, transform, self.query_points[inliers], self.photo_points[inliers])


def align_crop(query: FeaturePoints, photo: FeaturePoints, extent: complex) -> Alignment | None:
    """Fit `query` as a plain crop of `photo`: a zoom and shift only, which needs fewer inliers. None if it fails.

    `extent` is the query's size, as width + i * height.
    """
    query_rows, photo_rows, weights = _match_vectors(query.vectors, photo.vectors)
    source, target = query.positions[query_rows], photo.positions[photo_rows]
    frame_ratios = photo.frames[photo_rows] / query.frames[query_rows]
    if len(source) < constants.MIN_CROP_INLIERS:
        return None
    # Any two of the best pairs define a zoom and a shift. Each row below is one such hypothesis.
    first, second = np.triu_indices(min(len(source), constants.CROP_HYPOTHESIS_PAIRS), 1)
    offsets = source[first] - source[second]
    zooms = (((target[first] - target[second]) * offsets.conj()).real / (np.abs(offsets) ** 2 + 1e-9))[:, None]
    shifts = (target[first] + target[second])[:, None] / 2 - zooms * (source[first] + source[second])[:, None] / 2
    is_inlier = np.abs(zooms * source + shifts - target) < constants.MAX_CROP_ERROR * zooms
    is_inlier &= np.abs(frame_ratios - zooms) < constants.MAX_FRAME_CHANGE * zooms
    best = is_inlier.sum(axis=1).argmax()
    inliers, zoom, shift = is_inlier[best], float(zooms[best, 0]), complex(shifts[best, 0])
    covered_count = np.count_nonzero(is_within_extent(photo.positions - shift, zoom * extent))
    if inliers.sum() < max(constants.MIN_CROP_INLIERS, constants.MIN_CROP_INLIER_FRACTION * covered_count):
        return None
    transform = np.array([[zoom, 0, shift.real], [0, zoom, shift.imag], [0, 0, 1]])
    return Alignment(float(weights[inliers].sum()), transform, source[inliers], target[inliers])


def is_within_extent(points: np.ndarray, extent: complex) -> np.ndarray:
    """Return a mask of the complex `points` inside the rectangle from 0 to `extent`."""
    return (points.real > 0) & (points.imag > 0) & (points.real < extent.real) & (points.imag < extent.imag)


def apply_transform(transform: np.ndarray, points: np.ndarray) -> np.ndarray:
    """Map complex `points` by the 3 x 3 `transform`."""
    x, y, w = transform @ np.array([points.real, points.imag, np.ones(len(points))])
    return ((x + 1j * y) / np.where(w == 0, 1e-12, w)).astype(np.complex64)


def _fit_transform(
    query_points: np.ndarray, photo_points: np.ndarray, corners: np.ndarray, max_error: float
) -> np.ndarray | None:
    """Return a homography, or else an affine transform, that fits the points without folding `corners`; or None."""
    source, target = query_points.view(np.float32).reshape(-1, 2), photo_points.view(np.float32).reshape(-1, 2)
    if len(query_points) >= constants.MIN_HOMOGRAPHY_INLIERS:
        homography, inliers = cv2.findHomography(source, target, cv2.RANSAC, max_error, maxIters=100)
        is_supported = homography is not None and inliers.sum() >= constants.MIN_HOMOGRAPHY_INLIERS
        if is_supported and _preserves_shape(homography, corners):
            return homography
    affine, _ = cv2.estimateAffine2D(source, target, ransacReprojThreshold=max_error, maxIters=200)
    if affine is None:
        return None
    transform = np.vstack([affine, [0, 0, 1]])
    return transform if _preserves_shape(transform, corners) else None


def _preserves_shape(transform: np.ndarray, corners: np.ndarray) -> bool:
    """Return True if `transform` is not a reflection and maps none of `corners` near or beyond infinity."""
    depths = transform[2] @ np.array([corners.real, corners.imag, np.ones(4)])
    return bool(depths.min() > 0.2 * depths.max() and np.linalg.det(transform) > 0)


def _match_vectors(source: np.ndarray, target: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Match `source` to `target` vectors one to one. Return the rows of each and the weights, by descending weight."""
    rows, weights, transposed = np.zeros(len(target), np.int64), np.zeros(len(target), np.float32), target.T.copy()
    for first in range(0, len(source) * (len(target) >= constants.MIN_INLIERS), BLOCK_ROWS):
        _assign_columns(source[first : first + BLOCK_ROWS] @ transposed, first, rows, weights)
    columns = np.flatnonzero(weights)
    columns = columns[np.argsort(-weights[columns], kind="stable")]
    return rows[columns], columns, weights[columns]


@njit(cache=True, nogil=True, fastmath=True)
def _assign_columns(similarities: np.ndarray, first_row: int, rows: np.ndarray, weights: np.ndarray) -> None:
    """Assign each row to its most similar column, updating `rows` and `weights` if it beats that column's weight.

    The weight is a soft form of Lowe's ratio test.
    """
    as_integers = similarities.view(np.int32)
    for row in range(len(similarities)):
        column = _find_argmax(as_integers[row])
        nearest, similarities[row, column] = similarities[row, column], 0
        second_nearest = similarities[row, _find_argmax(as_integers[row])]
        weight = constants.MAX_DISTANCE_RATIO - (1.001 - nearest) / (1.001 - second_nearest)
        if weight > weights[column]:
            rows[column], weights[column] = first_row + row, weight


@njit(cache=True, nogil=True, inline="always")
def _find_argmax(values: np.ndarray) -> np.int32:
    """Return the argmax of positive floats viewed as int32: one vectorised maximum, with the index in the low bits."""
    best = np.int32(0)
    for column in range(len(values)):
        best = max(best, np.int32(values[column] & ~0x1FFF | column))
    return best & 0x1FFF
