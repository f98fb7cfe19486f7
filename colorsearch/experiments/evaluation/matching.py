"""Score "Same object" searches by rank-1 rate and mean average precision."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

import numpy as np

from colorsearch.experiments.evaluation.labelled_sets import LabelledQuery
from colorsearch.search.match.engine.expansion import EmbeddingContext
from colorsearch.search.match.engine.query import MatchQuery, UnusableQueryError
from colorsearch.search.match.engine.search import MatchOutcome, search_matches
from extraction.local.codebook import FeatureCodebook
from extraction.local.features import LocalFeatures
from indexfiles.store import PhotoIdBitmap, Snapshot, build_temporary_snapshot
from indexfiles.vectors import build_cosine_layout, to_vector_records

RESULT_LIMIT = 200


@dataclass(frozen=True)
class RetrievalScores:
    """Retrieval accuracy. `rank1` and `mean_ap`, from 0 to 1, cover only the results that a user sees."""

    rank1: float
    mean_ap: float
    ranking_ap: float  # With the unverified candidates after the results, as papers measure mAP.
    wrong_count: int  # Results, over all queries, that have another label.


def build_embedding_index(vectors: Sequence[np.ndarray]) -> Snapshot:
    """Return a temporary index of the image-text model's `vectors`, with list indices as photo ids."""
    if not len(vectors):
        return Snapshot()
    return build_temporary_snapshot(
        build_cosine_layout(len(vectors[0]), "temporary"), to_vector_records(np.array(vectors))[:, None]
    )


def build_candidate_bitmap(query: LabelledQuery, snapshot: Snapshot) -> PhotoIdBitmap:
    """Return the ids in `snapshot`, without the query's own photo."""
    return PhotoIdBitmap.from_ids(snapshot.get_photo_ids()).copy_with(
        remove=[] if query.own_id is None else [query.own_id]
    )


def run_query(
    snapshot: Snapshot,
    codebook: FeatureCodebook,
    query: LabelledQuery,
    features: LocalFeatures,
    limit: int = RESULT_LIMIT,
    contents: EmbeddingContext | None = None,
) -> MatchOutcome:
    """Search `snapshot` with the extracted `features` of `query`. An unusable query has an empty outcome."""
    try:
        return search_matches(
            snapshot,
            codebook,
            MatchQuery.from_features(features, codebook),
            build_candidate_bitmap(query, snapshot),
            limit,
            contents=contents,
        )
    except UnusableQueryError:
        return MatchOutcome()


def score_outcomes(queries: Sequence[LabelledQuery], outcomes: Sequence[MatchOutcome]) -> RetrievalScores:
    return score_rankings(
        queries, [([match.photo for match in outcome.matches], outcome.unverified_ids) for outcome in outcomes]
    )


def score_rankings(
    queries: Sequence[LabelledQuery], rankings: Sequence[tuple[list[int], list[int]]]
) -> RetrievalScores:
    """Score `rankings`, which has (result ids, unverified candidate ids) for each of `queries`."""
    rows = [
        (
            bool(results) and results[0] in query.relevant_ids,
            compute_average_precision(results, query.relevant_ids),
            compute_average_precision(results + unverified, query.relevant_ids),
            len(set(results) - query.relevant_ids),
        )
        for query, (results, unverified) in zip(queries, rankings, strict=True)
    ]
    rank1, mean_ap, ranking_ap, _ = np.mean(rows, axis=0).tolist()
    return RetrievalScores(rank1, mean_ap, ranking_ap, sum(row[3] for row in rows))


def compute_average_precision(ranking: Sequence[int], relevant: Set[int]) -> float:
    """Return the mean precision at the rank of each `relevant` photo. One missing from `ranking` counts as 0."""
    ranks = [rank for rank, photo_id in enumerate(ranking, 1) if photo_id in relevant]
    return sum(hit_count / rank for hit_count, rank in enumerate(ranks, 1)) / len(relevant)
