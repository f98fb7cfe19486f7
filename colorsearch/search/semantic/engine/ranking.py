"""One ranking from all parts of a query: a subject in words, an example image, and colours."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.semantic.engine import constants, prompts
from colorsearch.search.semantic.engine.color_scores import get_subject_colors, score_colors
from colorsearch.search.semantic.engine.constants import COLOR_MARGIN, IMAGE_WEIGHT, PLAUSIBLE_COSINE
from indexfiles.color.costs import MIN_FULL_MATCH
from indexfiles.lookup import compute_allowed_mask
from indexfiles.store import PhotoIdBitmap, Snapshot
from indexfiles.vectors import compute_similarities, find_most_similar, read_vectors

if TYPE_CHECKING:
    from extraction.embedding.model import EmbeddingModel

BATCH_SIZE = 2048  # Vectors in memory at a time.
SCORE_LEVELS = 1 << 24  # Quantization of a score in a sort key.


class KeywordMatches(NamedTuple):
    """The photos whose metadata has some of the query's words, sorted by id."""

    ids: np.ndarray = np.zeros(0, np.int64)
    shares: np.ndarray = np.zeros(0)  # Fraction of the words that it has, weighted by rarity.
    exact: np.ndarray = np.zeros(0, bool)  # The text is its whole title, credit, file name or file number.


@dataclass(frozen=True)
class SemanticQuery:
    colors: ColorQuery
    text: str = ""
    keywords: KeywordMatches = KeywordMatches()  # noqa: RUF009
    image_vector: np.ndarray | None = None
    palette: np.ndarray | None = None  # Clusters of the image that `colors` were taken from.

    @property
    def has_text_or_colors(self) -> bool:
        return bool(self.text or self.colors.c)


class SearchContext(NamedTuple):
    model: EmbeddingModel | None
    embeddings: Snapshot
    colors: Snapshot
    allowed: PhotoIdBitmap


class Ranking(NamedTuple):
    """Arrays with an entry for each photo, best first."""

    ids: np.ndarray
    keys: np.ndarray  # Sort keys, strictly decreasing.
    match: np.ndarray  # From 0 to 1; at least MIN_FULL_MATCH for a full match.
    on_subject: np.ndarray  # It shows the subject, in any colours.
    similarity: np.ndarray  # To the example image.
    scores: np.ndarray  # From the colour index scan.
    shares: np.ndarray

    def select_rows(self, indices: np.ndarray) -> Ranking:
        return Ranking(*(column[indices] for column in self))


class RankingResult(NamedTuple):
    photos: Ranking
    has_more: bool  # A greater depth would find more photos,
    has_more_on_subject: bool  # and some might show the subject.


def rank_photos(context: SearchContext, query: SemanticQuery, depth: int) -> RankingResult:
    """Rank the `depth` allowed photos nearest to `query` by embedding, and up to `depth` keyword matches."""
    vector = _build_query_vector(context.model, query) if context.model else None
    nearest = _find_nearest_ids(context, vector, context.allowed, depth)
    keyword_ids, more_keywords = _select_keyword_matches(context, query.keywords, vector, depth)
    colors = score_colors(context.colors, query.colors, np.union1d(nearest, keyword_ids), query.palette)
    ids = colors.ids

    word_share, exact = np.zeros(len(ids)), np.zeros(len(ids), bool)
    _, rows, keyword_rows = np.intersect1d(ids, query.keywords.ids, assume_unique=True, return_indices=True)
    word_share[rows], exact[rows] = query.keywords.shares[keyword_rows], query.keywords.exact[keyword_rows]
    text_score, shows_subject, shows_colors = _score_text(context, query, ids)
    similarity, is_similar = _score_image(context, ids, query.image_vector)
    score = text_score + constants.KEYWORD_WEIGHT * word_share**2 + constants.COLOR_WEIGHT * colors.log_strength
    if context.model and query.image_vector is not None:
        image_score = compute_similarities(context.embeddings, ids, _blend_subject(context.model, query.image_vector))
        score += np.nan_to_num(image_score) if query.has_text_or_colors else IMAGE_WEIGHT * similarity
    on_subject = (shows_subject | (word_share == 1) | exact) & (is_similar | (not query.has_text_or_colors))
    full = on_subject & colors.has_frame_colors & (colors.has_subject_colors | shows_colors)

    levels = ((score.clip(-1, 0.999) + 1) / 2 * SCORE_LEVELS).astype(np.int64)
    keys = ((2 * full + exact) * SCORE_LEVELS + levels) << 32 | ids
    confidence = np.where(exact, 1, 1 / (1 + np.exp((PLAUSIBLE_COSINE - score) / constants.MATCH_TEMPERATURE)))
    match = np.where(full, MIN_FULL_MATCH + (1 - MIN_FULL_MATCH) * confidence, 0.99 * MIN_FULL_MATCH * confidence)
    ranking = Ranking(ids, keys, match.round(6), on_subject, similarity, colors.scores, colors.shares)
    has_more = len(nearest) == depth
    tail_on_subject = has_more and bool(_score_text(context, query, nearest[-depth // 20 :])[1].any())
    return RankingResult(
        ranking.select_rows(np.argsort(-keys)), has_more or more_keywords, tail_on_subject or more_keywords
    )


def _find_nearest_ids(
    context: SearchContext, vector: np.ndarray | None, allowed: PhotoIdBitmap, limit: int
) -> np.ndarray:
    return KeywordMatches().ids if vector is None else find_most_similar(context.embeddings, vector, allowed, limit)[0]


def _build_query_vector(model: EmbeddingModel, query: SemanticQuery) -> np.ndarray | None:
    """Return the vector whose dot product with a photo's embedding approximates the photo's score."""
    description = _embed_description(model, query)
    if query.image_vector is None:
        return description
    if not query.has_text_or_colors:
        return query.image_vector
    return _blend_subject(model, query.image_vector) + (0 if description is None else description)


def _blend_subject(model: EmbeddingModel, image_vector: np.ndarray) -> np.ndarray:
    """Mix `image_vector` with its subject's text vector. Without that, a red train would lose to any red object."""
    return IMAGE_WEIGHT * image_vector + constants.SUBJECT_WEIGHT * model.infer_subject_vector(image_vector)


def _embed_description(model: EmbeddingModel, query: SemanticQuery) -> np.ndarray | None:
    """Return the vector of the subject in its colours, or None if `query` has neither."""
    names = get_subject_colors(query.colors)
    if query.text:
        return prompts.embed_text(model, prompts.add_colors(query.text, names))
    return prompts.compute_color_direction(model, names) if names else None


def _score_text(
    context: SearchContext, query: SemanticQuery, ids: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return (score, shows the subject, shows its colours) for `ids`. One with no embedding gets a neutral score."""
    model, all_false = context.model, np.zeros(len(ids), bool)
    if not model or (description := _embed_description(model, query)) is None:
        return np.full(len(ids), PLAUSIBLE_COSINE), all_false | (not query.text), all_false
    colored = compute_similarities(context.embeddings, ids, description)
    if not query.text:
        return np.nan_to_num(colored), ~all_false, colored > 2 * COLOR_MARGIN
    subject = prompts.embed_text(model, query.text)
    plain = colored if subject is description else compute_similarities(context.embeddings, ids, subject)
    # A matching colour is evidence for the subject too, but capped, so that a red wall cannot match "red giraffe".
    cosines = colored.clip(plain, plain + 2 * COLOR_MARGIN)
    on_subject = cosines >= prompts.compute_min_cosine(model, query.text)
    uncertain = np.flatnonzero(on_subject & (cosines < constants.CERTAIN_COSINE))
    for start in range(0, len(uncertain), BATCH_SIZE):
        rows = uncertain[start : start + BATCH_SIZE]
        rival_cosines = model.compute_max_subject_cosine(read_vectors(context.embeddings, ids[rows])[1])
        on_subject[rows] = cosines[rows] + constants.RIVAL_MARGIN >= rival_cosines
    return np.nan_to_num(colored, nan=PLAUSIBLE_COSINE), on_subject, colored > plain + COLOR_MARGIN


def _score_image(context: SearchContext, ids: np.ndarray, vector: np.ndarray | None) -> tuple[np.ndarray, np.ndarray]:
    """Return (cosine to `vector` with its neighbours' centroid as the origin, is similar) for `ids`."""
    if vector is None or not len(ids):
        return np.zeros(len(ids)), np.ones(len(ids), bool)
    index = context.embeddings
    neighbors, cosines = find_most_similar(index, vector, context.allowed, constants.NEIGHBOR_COUNT)
    # What all neighbours share cannot distinguish them. The centroid of only a few is unreliable, so it is shrunk.
    _, vectors = read_vectors(index, neighbors)
    center = vectors.sum(axis=0) / (len(vectors) + constants.NEIGHBOR_PRIOR) if len(vectors) else 0 * vector
    cosine, to_center = (np.nan_to_num(compute_similarities(index, ids, target)) for target in (vector, center))
    lengths = np.sqrt(1 - 2 * to_center + center @ center) * np.linalg.norm(vector - center)
    min_cosine = cosines[: constants.SIMILAR_RANK].min(initial=constants.MAX_SIMILAR_COSINE) - constants.SIMILAR_MARGIN
    return (cosine - to_center - (vector - center) @ center) / lengths, cosine >= min_cosine


def _select_keyword_matches(
    context: SearchContext, keywords: KeywordMatches, vector: np.ndarray | None, depth: int
) -> tuple[np.ndarray, bool]:
    """Return the allowed photos with the most words, ties broken by `vector`, and whether there are more."""
    rows = np.flatnonzero(compute_allowed_mask(context.allowed, keywords.ids))
    ids, scores = keywords.ids[rows], (keywords.shares + keywords.exact)[rows]
    if len(ids) <= depth:
        return ids, False
    order = np.lexsort((-ids, -scores))[:depth]
    tied = PhotoIdBitmap.from_ids(ids[scores == scores[order[-1]]])
    return np.union1d(ids[order], _find_nearest_ids(context, vector, tied, depth)), True
