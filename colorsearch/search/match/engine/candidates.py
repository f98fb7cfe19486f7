"""Selection of candidate photos, their evidence thresholds, and their verification into matches."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from colorsearch.search.match.engine import constants, votes
from colorsearch.search.match.engine.neighbors import find_neighbors
from colorsearch.search.match.engine.query import FeaturePoints, MatchQuery, flip_horizontally
from colorsearch.search.match.engine.verification import Alignment, Correspondences, apply_transform
from extraction.local.codebook import FeatureCodebook
from extraction.local.codes import CODE_DTYPE
from indexfiles.local.layout import read_photo_records
from indexfiles.store import PhotoIdBitmap, Snapshot


class MatchCandidate(NamedTuple):
    """A photo to verify, with the thresholds that it must reach."""

    photo: int
    mirrored: bool  # The mirrored query voted for it.
    min_evidence: float
    min_inliers: int = constants.MIN_INLIERS
    tolerances: tuple[float, ...] = (constants.MAX_FIT_ERROR,)  # Maximum RANSAC errors, tried in order.


@dataclass(frozen=True)
class VerifiedMatch:
    """A photo verified to show the query. Positions are complex, in units of each image's longer side."""

    photo: int
    mirrored: bool
    alignment: Alignment  # If `mirrored`, it aligns the mirrored query.

    @property
    def inlier_count(self) -> int:
        return len(self.alignment.query_points)

    @property
    def query_positions(self) -> np.ndarray:
        return flip_horizontally(self.alignment.query_points) if self.mirrored else self.alignment.query_points

    def to_photo(self, points: np.ndarray) -> np.ndarray:
        return apply_transform(self.alignment.transform, flip_horizontally(points) if self.mirrored else points)

    def to_query(self, points: np.ndarray) -> np.ndarray:
        query_points = apply_transform(np.linalg.inv(self.alignment.transform), points)
        return flip_horizontally(query_points) if self.mirrored else query_points


class MatchVerifier:
    """Geometric verification of photos against one query. Caches each photo's correspondences."""

    def __init__(self, snapshot: Snapshot, codebook: FeatureCodebook, query: MatchQuery) -> None:
        self.snapshot, self.codebook, self.query = snapshot, codebook, query
        self._pairs_by_photo: dict[int, Correspondences] = {}  # For the unmirrored query only.

    def verify_candidates(
        self, candidates: Iterable[MatchCandidate], limit: int, max_failures: int = constants.MAX_CONSECUTIVE_FAILURES
    ) -> list[VerifiedMatch]:
        """Verify `candidates` in order, until `limit` pass or about `max_failures` in a row fail. Return best first."""
        matches: dict[int, VerifiedMatch] = {}
        failure_count = 0
        for candidate in candidates:
            failure_limit = max_failures + constants.EXTRA_FAILURES_PER_MATCH * len(matches)
            if len(matches) >= limit or failure_count >= failure_limit:
                break
            if candidate.photo in matches:
                continue
            if match := self._verify_candidate(candidate):
                matches[match.photo], failure_count = match, 0
            else:
                failure_count += 1
        return sort_matches(matches.values())

    def _verify_candidate(self, candidate: MatchCandidate) -> VerifiedMatch | None:
        photo_id, mirrored, corners = candidate.photo, candidate.mirrored, self.query.corners
        if mirrored:
            pairs, corners = (
                self._match_features(self.query.points.to_mirrored(self.codebook), photo_id),
                flip_horizontally(corners),
            )
        else:
            pairs = self._pairs_by_photo.get(photo_id) or self._match_features(self.query.points, photo_id)
            self._pairs_by_photo[photo_id] = pairs
        if pairs.evidence < candidate.min_evidence:
            return None
        for tolerance in candidate.tolerances:
            if (alignment := pairs.fit_alignment(corners, tolerance)) and len(
                alignment.query_points
            ) >= candidate.min_inliers:
                return VerifiedMatch(photo_id, mirrored, alignment)
        return None

    def _match_features(self, points: FeaturePoints, photo_id: int) -> Correspondences:
        return Correspondences.from_points(points, read_feature_points(self.snapshot, self.codebook, photo_id))


def rank_candidates(
    snapshot: Snapshot,
    codebook: FeatureCodebook,
    points: FeaturePoints,
    allowed: PhotoIdBitmap,
    mirrored_count: int = constants.MIRRORED_FEATURE_COUNT,
) -> list[MatchCandidate]:
    """Return the `allowed` photos by descending vote score. `snapshot` must have a segment.

    The first `mirrored_count` of `points` also vote as their mirror images, so a photo can be listed twice.
    """
    candidates: list[MatchCandidate] = []
    all_scores = []
    for mirrored, voters in (False, points), (True, points[:mirrored_count].to_mirrored(codebook)):
        if len(voters):
            photos, scores = votes.rank_photos_by_votes(
                voters, find_neighbors(snapshot, codebook, voters.vectors, allowed)
            )
            min_evidence = _compute_min_evidence(scores, mirrored)
            min_evidence *= np.interp(len(points), constants.QUERY_FEATURE_COUNTS, constants.EVIDENCE_FACTORS)
            candidates += map(
                MatchCandidate, photos.tolist(), [mirrored] * len(photos), min_evidence.tolist(), strict=True
            )
            all_scores.append(scores)
    return [candidates[index] for index in np.argsort(-np.concatenate(all_scores), kind="stable").tolist()]


def read_feature_points(snapshot: Snapshot, codebook: FeatureCodebook, photo_id: int) -> FeaturePoints:
    """Return the indexed features of `photo_id`; empty if it is not indexed."""
    return FeaturePoints.from_codes(read_photo_records(snapshot, photo_id) or np.empty(0, CODE_DTYPE), codebook)


def sort_matches(matches: Iterable[VerifiedMatch]) -> list[VerifiedMatch]:
    return sorted(matches, key=lambda match: (-match.alignment.evidence, match.photo))


def _compute_min_evidence(scores: np.ndarray, mirrored: bool) -> np.ndarray:
    """Return the evidence threshold for each of the descending `scores`: the larger its lead, the lower."""
    if mirrored:
        return np.full(len(scores), constants.MIRRORED_MIN_EVIDENCE)
    min_evidence, offset = np.full(len(scores), constants.DEFAULT_MIN_EVIDENCE), constants.LEAD_RANK_OFFSET
    leads = scores[:-offset] / np.maximum(scores[offset:], 1e-9)
    min_evidence[:-offset] = np.interp(leads, constants.LEAD_RATIOS, constants.MIN_EVIDENCE_BY_LEAD)
    return min_evidence
