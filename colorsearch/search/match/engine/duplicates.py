"""Near-duplicate detection among indexed photos: resized, retouched, trimmed or mirrored copies."""

from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np

from colorsearch.search.match.engine.candidates import MatchVerifier, rank_candidates, read_feature_points
from colorsearch.search.match.engine.query import MIN_FEATURES, MatchQuery
from extraction.local.codebook import FeatureCodebook
from indexfiles.store import PhotoIdBitmap, Snapshot

QUERY_FEATURE_COUNT = 120  # The largest-scale features, which survive resizing and recompression. Chosen empirically.
CANDIDATE_COUNT = 3
MIN_INLIER_FRACTION = 0.3  # Inliers / query features; another view of the scene has fewer. Chosen empirically.
MIN_OVERLAP = 0.6  # Intersection over union. Chosen empirically.
RASTER_SIDE_PIXELS = 200

SizeGetter = Callable[[int], tuple[int, int]]  # Photo ID to width and height; zeros if the photo is deleted.


@dataclass(frozen=True)
class DuplicateMatch:
    original_id: int
    overlap: float  # Intersection over union of the two frames.
    mirrored: bool


def find_earlier_duplicate(
    snapshot: Snapshot, codebook: FeatureCodebook, photo_id: int, get_size: SizeGetter
) -> DuplicateMatch | None:
    """Return the best duplicate of `photo_id` among lower IDs, so N copies give N - 1 pairs. Decodes no image."""
    points, (width, height) = read_feature_points(snapshot, codebook, photo_id), get_size(photo_id)
    if len(points) < MIN_FEATURES or not width:
        return None
    query = MatchQuery(points[np.argsort(-np.abs(points.frames), kind="stable")[:QUERY_FEATURE_COUNT]], width, height)
    lower_ids = PhotoIdBitmap(np.full(photo_id // 64 + 1, 2**64 - 1, np.uint64)).copy_with(
        remove=np.arange(photo_id, photo_id + 64)
    )
    candidates = rank_candidates(snapshot, codebook, query.points, lower_ids)[:CANDIDATE_COUNT]
    copies = [
        DuplicateMatch(
            match.photo, _compute_overlap(match.to_photo(query.corners), *get_size(match.photo)), match.mirrored
        )
        for match in MatchVerifier(snapshot, codebook, query).verify_candidates(
            candidates, CANDIDATE_COUNT, max_failures=1
        )
        if match.inlier_count >= MIN_INLIER_FRACTION * len(query.points)
    ]
    return max((copy for copy in copies if copy.overlap >= MIN_OVERLAP), key=lambda copy: copy.overlap, default=None)


def _compute_overlap(outline: np.ndarray, width: int, height: int) -> float:
    """Return the intersection over union of `outline` and a `width` x `height` frame, measured on a square raster."""
    if not width:
        return 0
    corners = outline.view(np.float32).reshape(4, 2) * max(width, height) / (width, height) * RASTER_SIDE_PIXELS
    intersection = cv2.fillConvexPoly(
        np.zeros((RASTER_SIDE_PIXELS, RASTER_SIDE_PIXELS), np.uint8), corners.round().astype(np.int32), 1
    ).sum()
    return min(
        float(intersection / (cv2.contourArea(corners.astype(np.float32)) + RASTER_SIDE_PIXELS**2 - intersection)), 1
    )
