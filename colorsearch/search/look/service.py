"""The Similar look search."""

from typing import ClassVar

import numpy as np
from pydantic import Field

from colorsearch.indexing import stores
from colorsearch.search import filters
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.image_search import ImageQuery, ImageSearchMode, ListingParams, SearchTab
from colorsearch.search.look import engine
from colorsearch.search.look.step import STEP
from colorsearch.search.semantic import service as semantic_service
from colorsearch.search.semantic.engine.color_scores import score_colors
from colorsearch.search.semantic.engine.diversity import count_duplicates
from colorsearch.search.semantic.engine.pagination import find_page
from colorsearch.search.semantic.engine.ranking import SearchContext
from colorsearch.search.serializers import PhotoSchema
from extraction.local.features import QUERY_SIDE_PIXELS  # As in the stage's other steps, so nothing is resized twice.
from indexfiles.color.costs import MIN_FULL_MATCH
from indexfiles.store import PhotoIdBitmap, Snapshot

# Chosen empirically.
MIN_EMBEDDED_FRACTION = 0.9  # Fraction of the public photos. Below this, a search by embedding would miss too many.
CANDIDATE_COUNT = 2000  # Nearest photos that are checked for colours when there is no embedding model.
EXTRA_RESULT_COUNT = 300  # Photos ranked beyond `limit`, to replace near-duplicates.


class LookSearch(ListingParams, ColorQuery):
    ranks_by_about: ClassVar[bool] = True


class LookResult(PhotoSchema):
    similarity: float = Field(description="1 for the same picture, and 0.1 or less for an unrelated one.")
    partial: bool = Field(description="It falls short of `about` or `c`. Partial matches follow all full ones.")


class LookResponse(semantic_service.NoticeMixin):
    results: list[LookResult]


def search_look(query: ImageQuery) -> dict:
    """Return photos with a similar subject and composition. A library photo is not among its own results.

    With `c` they are similar but in other colours, and `about` steers them by words.
    """
    context, looks = semantic_service.get_context(query.allowed), stores.get_store(STEP).get_snapshot()
    source_id = query.photo.id if query.photo else 0
    if context.model and _count_public(context.embeddings) >= MIN_EMBEDDED_FRACTION * _count_public(looks):
        vector = query.load_embedding(context.embeddings)
        semantic_query = semantic_service.build_query(query.options.about, query.options, vector)
        ranking = find_page(context, semantic_query, query.limit + EXTRA_RESULT_COUNT).photos
        ids, similarities, partial = ranking.ids, ranking.similarity.clip(0, 1), ranking.match < MIN_FULL_MATCH
        others = np.flatnonzero(ids != source_id)
        order = others[np.lexsort((count_duplicates(context.embeddings, looks, ids[others]), partial[others]))]
    else:
        ids, similarities, partial = _search_by_descriptors(query, context, looks)
        order = np.flatnonzero(ids != source_id)
    rows = order[: query.limit]
    hits = zip(ids[rows].tolist(), similarities[rows].tolist(), partial[rows].tolist(), strict=True)
    return {"results": [{"id": id, "similarity": round(score, 4), "partial": flag} for id, score, flag in hits]}


def _search_by_descriptors(query: ImageQuery, context: SearchContext, looks: Snapshot) -> tuple[np.ndarray, ...]:
    """Return (ids, similarities, partial) by global descriptors, with the full matches of `about` and `c` first."""
    options: LookSearch = query.options
    stored = engine.read_look_record(looks, query.photo.id) if query.photo and not query.crop else None
    record = engine.compute_look_record(query.decoded.image) if stored is None else stored
    if not (options.about or options.c or options.without):
        ids, similarities = engine.search_look(looks, record, context.allowed, query.limit + 1)
        return ids, similarities, np.zeros(len(ids), bool)
    ids, similarities = engine.search_look(looks, record, context.allowed, CANDIDATE_COUNT)
    color_scores = score_colors(context.colors, options, np.sort(ids))
    if options.about:  # Keyword matches may lie outside the nearest candidates.
        ranking = find_page(context, semantic_service.build_query(options.about, options), CANDIDATE_COUNT).photos
        full_ids = ranking.ids[ranking.match >= MIN_FULL_MATCH]
    else:
        full_ids = color_scores.ids[color_scores.has_frame_colors & color_scores.has_subject_colors]
    full_hits, partial_hits = (
        engine.search_look(looks, record, PhotoIdBitmap.from_ids(group_ids), query.limit + 1)
        for group_ids in (full_ids, np.setdiff1d(color_scores.ids, full_ids))
    )
    ids, similarities = map(np.concatenate, zip(full_hits, partial_hits, strict=True))
    return ids, similarities, np.arange(len(ids)) >= len(full_hits[0])


def _count_public(snapshot: Snapshot) -> int:
    public = filters.get_public_ids()
    return sum(int(np.bitwise_count(public.get_row_bitmap(segment)).sum()) for segment in snapshot.segments)


def warm_up_look() -> None:
    engine.warm_up_look_search(stores.get_store(STEP).get_snapshot())
    semantic_service.warm_up_model()


TAB = SearchTab(
    "Similar look", "Find photos like this one", "Alike in subject and composition. Add words or colours to steer it."
)
MODE = ImageSearchMode("look", QUERY_SIDE_PIXELS, search_look, LookResponse, warm_up_look, LookSearch, TAB)
