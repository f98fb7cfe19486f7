"""Query expansion: find more matches through the features and the embeddings of those already verified."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import cv2
import numpy as np

from colorsearch.search.match.engine import constants
from colorsearch.search.match.engine.candidates import (
    MatchCandidate,
    MatchVerifier,
    VerifiedMatch,
    rank_candidates,
    read_feature_points,
)
from colorsearch.search.match.engine.query import MIN_FEATURES, FeaturePoints, MatchQuery
from colorsearch.search.match.engine.verification import is_within_extent
from indexfiles.store import PhotoIdBitmap, Snapshot
from indexfiles.vectors import find_most_similar, read_vectors


@dataclass(frozen=True)
class EmbeddingContext:
    """The index of photo embeddings, and a callback that embeds the query, which takes longer than a search."""

    snapshot: Snapshot
    embed_query: Callable[[], np.ndarray] | None  # None for a compact query.


def expand_by_features(
    verifier: MatchVerifier, matches: Sequence[VerifiedMatch], allowed: PhotoIdBitmap, limit: int
) -> list[VerifiedMatch]:
    """Return up to `limit` more matches by query expansion (Chum et al. 2007), iterated on each round's results."""
    snapshot, codebook, query = verifier.snapshot, verifier.codebook, verifier.query
    added: list[VerifiedMatch] = []
    unused = list(matches)
    for _ in range(constants.EXPANSION_ROUNDS):
        eligible = [
            match for match in unused if match.inlier_count >= constants.MIN_SEED_INLIERS and _is_confident(match)
        ]
        if not eligible or len(added) >= limit:
            break
        # Spread from the best match to the weakest, which differs most from the query and so adds most.
        seed_indices = np.unique(np.linspace(0, len(eligible) - 1, constants.SEEDS_PER_ROUND).astype(int)).tolist()
        if len(projected := _back_project_features(verifier, [eligible[i] for i in seed_indices])) < MIN_FEATURES:
            break
        remaining = allowed.copy_with(remove=[match.photo for match in added])
        candidates = rank_candidates(
            snapshot, codebook, projected[: constants.EXPANSION_VOTERS], remaining, mirrored_count=0
        )
        points = projected + query.points[: constants.EXPANSION_VOTERS]
        expanded = MatchVerifier(snapshot, codebook, replace(query, points=points))
        if not (new_matches := expanded.verify_candidates(candidates, limit - len(added), max_failures=1)):
            break
        added += new_matches
        unused = new_matches + [match for i, match in enumerate(eligible) if i not in seed_indices]
    return added


def refine_by_embedding(
    verifier: MatchVerifier,
    embeddings: EmbeddingContext,
    matches: Sequence[VerifiedMatch],
    allowed: PhotoIdBitmap,
    limit: int,
) -> list[VerifiedMatch]:
    """Remove the uncertain `matches` that the embedding contradicts, and add verified embedding neighbours.

    The larger a photo's cosine margin, the less evidence it needs. A confident match's stored embedding replaces the
    query's, if there is one.
    """
    confident = [match for match in matches if _is_confident(match)]
    same_view = [match for match in confident if _shows_same_view(match, verifier.query)]
    _, match_vectors = read_vectors(embeddings.snapshot, [match.photo for match in same_view or confident])
    if len(match_vectors):
        vector = match_vectors.sum(axis=0) / np.linalg.norm(match_vectors.sum(axis=0))
    elif embeddings.embed_query and embeddings.snapshot.segments:
        vector = embeddings.embed_query()
    else:
        return list(matches)
    is_query_vector = bool(same_view) or not len(match_vectors)  # Else the query is only part of the photo.
    retained = _filter_by_embedding(matches, verifier.query, embeddings, vector) if is_query_vector else list(matches)

    count, rank = constants.EMBEDDING_CANDIDATES + 2 * len(retained), constants.BASELINE_RANK
    photo_ids, cosines = find_most_similar(embeddings.snapshot, vector, allowed, count)
    margins = cosines - (cosines[rank] if len(cosines) > rank else constants.BASELINE_COSINE)
    candidates = [
        _build_embedding_candidate(photo_id, cosine, margin)
        if is_query_vector
        else MatchCandidate(photo_id, False, constants.DEFAULT_MIN_EVIDENCE)
        for photo_id, cosine, margin in zip(photo_ids.tolist(), cosines, margins, strict=True)
        if cosine >= constants.MIN_COSINE
    ]
    return retained + verifier.verify_candidates(candidates, limit - len(retained))


def _filter_by_embedding(
    matches: Sequence[VerifiedMatch], query: MatchQuery, embeddings: EmbeddingContext, vector: np.ndarray
) -> list[VerifiedMatch]:
    """Remove uncertain full-frame `matches` whose embedding is far from `vector`.

    A different object in the same pose shares many points. A small or partial view can have any embedding, so it stays.
    """
    uncertain_ids = [match.photo for match in matches if not _is_confident(match) and _shows_same_view(match, query)]
    photo_ids, vectors = read_vectors(embeddings.snapshot, uncertain_ids)
    rejected_ids = photo_ids[vectors @ vector < constants.REJECTION_COSINE].tolist()
    return [match for match in matches if match.photo not in rejected_ids]


def _build_embedding_candidate(photo_id: int, cosine: float, margin: float) -> MatchCandidate:
    min_evidence = float(np.interp(margin, constants.COSINE_MARGINS, constants.MIN_EVIDENCE_BY_MARGIN))
    min_inliers = constants.MIN_INLIERS if cosine >= constants.SAME_SCENE_COSINE else constants.LOW_COSINE_MIN_INLIERS
    return MatchCandidate(
        photo_id, False, min_evidence, min_inliers, (constants.MAX_FIT_ERROR, constants.LOOSE_FIT_ERROR)
    )


def _is_confident(match: VerifiedMatch) -> bool:
    return match.alignment.evidence >= constants.CONFIDENT_EVIDENCE


def _shows_same_view(match: VerifiedMatch, query: MatchQuery) -> bool:
    """Return True if the query's outline and the photo overlap by SAME_VIEW_OVERLAP, assuming equal aspect ratios."""
    outline, frame = (
        corners.view(np.float32).reshape(4, 2) for corners in (match.to_photo(query.corners), query.corners)
    )
    intersection, _ = cv2.intersectConvexConvex(outline, frame)
    return intersection >= constants.SAME_VIEW_OVERLAP * max(cv2.contourArea(outline), cv2.contourArea(frame))


def _back_project_features(verifier: MatchVerifier, seeds: list[VerifiedMatch]) -> FeaturePoints:
    """Map the features of `seeds` into the query's plane. Return those inside its frame, largest scale first."""
    query, codebook = verifier.query, verifier.codebook
    projected = query.points[:0]
    for match in seeds:
        points = read_feature_points(verifier.snapshot, codebook, match.photo)
        positions = match.to_query(points.positions)
        frames = match.to_query(points.positions + points.frames) - positions
        inside = is_within_extent(positions, query.extent) & (frames != 0)
        vectors = points.to_mirrored(codebook).vectors if match.mirrored else points.vectors
        projected += FeaturePoints(vectors, positions, frames)[inside]
    return projected[np.argsort(-np.abs(projected.frames), kind="stable")[: constants.MAX_SEED_FEATURES]]
