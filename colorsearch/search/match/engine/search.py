"""The match search pipeline: voting, verification of the best candidates, and query expansion."""

from dataclasses import dataclass, field

import numpy as np

from colorsearch.search.match.engine import constants, expansion
from colorsearch.search.match.engine.candidates import (
    MatchCandidate,
    MatchVerifier,
    VerifiedMatch,
    rank_candidates,
    read_feature_points,
    sort_matches,
)
from colorsearch.search.match.engine.expansion import EmbeddingContext
from colorsearch.search.match.engine.query import MatchQuery
from colorsearch.search.match.engine.verification import align_crop
from extraction.local.codebook import FeatureCodebook
from indexfiles.store import PhotoIdBitmap, Snapshot


@dataclass(frozen=True)
class MatchOutcome:
    matches: list[VerifiedMatch] = field(default_factory=list)  # Best first.
    unverified_ids: list[int] = field(default_factory=list)  # Other photos with votes, best first; for evaluation.


def search_matches(
    snapshot: Snapshot,
    codebook: FeatureCodebook,
    query: MatchQuery,
    allowed: PhotoIdBitmap,
    limit: int,
    expand: bool = True,
    contents: EmbeddingContext | None = None,
) -> MatchOutcome:
    """Find up to `limit` `allowed` photos that show the same object or scene as `query`.

    `expand` enables query expansion by features, and `contents` refinement by embeddings.
    """
    verifier = MatchVerifier(snapshot, codebook, query)
    matches: list[VerifiedMatch] = []
    candidates: list[MatchCandidate] = []

    def get_unmatched_ids() -> PhotoIdBitmap:
        return allowed.copy_with(remove=[match.photo for match in matches]) if matches else allowed

    while snapshot.segments and len(matches) < limit:
        candidates = rank_candidates(snapshot, codebook, query.points, get_unmatched_ids())
        new_matches = verifier.verify_candidates(candidates, limit - len(matches))
        matches = sort_matches(matches + new_matches)
        # Many copies of one image fill each feature's neighbour list, and can hide further matches.
        if len(new_matches) < constants.NEIGHBOR_COUNT // 2:
            break
    if not matches and candidates:
        matches = _find_crop_source(verifier, candidates, allowed)
    if contents:
        matches = expansion.refine_by_embedding(verifier, contents, matches, get_unmatched_ids(), limit)
    if expand:
        matches += expansion.expand_by_features(verifier, matches, get_unmatched_ids(), limit - len(matches))
    matched_ids = {match.photo for match in matches}
    return MatchOutcome(
        matches, list(dict.fromkeys(candidate.photo for candidate in candidates if candidate.photo not in matched_ids))
    )


def _find_crop_source(
    verifier: MatchVerifier, candidates: list[MatchCandidate], allowed: PhotoIdBitmap
) -> list[VerifiedMatch]:
    """Return a list of the one photo that the query is a plain crop of, if any. For crops with few indexed points."""
    snapshot, codebook, points = verifier.snapshot, verifier.codebook, verifier.query.points
    if len(points) > constants.MAX_CROP_FEATURES:  # A crop of a large photo has finer features than were indexed.
        points = points[np.argsort(-np.abs(points.frames), kind="stable")[: constants.MAX_CROP_FEATURES]]
        candidates = rank_candidates(snapshot, codebook, points, allowed, mirrored_count=0)
    for photo_id in [candidate.photo for candidate in candidates if not candidate.mirrored][
        : constants.CROP_CANDIDATES
    ]:
        if alignment := align_crop(points, read_feature_points(snapshot, codebook, photo_id), verifier.query.extent):
            return [VerifiedMatch(photo_id, False, alignment)]
    return []
