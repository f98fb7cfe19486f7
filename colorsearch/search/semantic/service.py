"""Search by description (`about`): connects the ranking to the library's model, indexes and keywords."""

from collections.abc import Callable
from typing import Annotated

import numpy as np
from pydantic import AfterValidator, BaseModel, Field

from colorsearch.indexing import completeness, stores
from colorsearch.library import embedding_model, jobs, keywords
from colorsearch.search import filters
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.snapshot import get_color_snapshot
from colorsearch.search.semantic.engine import prompts
from colorsearch.search.semantic.engine.pagination import RANKING_DEPTHS, RankingPage, find_page
from colorsearch.search.semantic.engine.ranking import KeywordMatches, SearchContext, SemanticQuery, rank_photos
from colorsearch.search.semantic.step import STEP
from indexfiles.color.costs import MIN_FULL_MATCH
from indexfiles.store import PhotoIdBitmap, Snapshot

RERANK_COUNT = 200  # Results to rerank for a search that does not rank by `about` itself.
REPAIR_NOTICE = "The search index is being repaired. Some photos may be missing until it is done."

AboutText = Annotated[str, AfterValidator(lambda text: " ".join(text.replace("\0", " ").split()))]


class NoticeMixin(BaseModel):
    notice: str | None = Field(None, description="What to tell the user about these results, if anything.")


def get_context(allowed: PhotoIdBitmap) -> SearchContext:
    model = embedding_model.load_model()
    return SearchContext(
        model, stores.get_store(STEP).get_snapshot() if model else Snapshot(), get_color_snapshot(), allowed
    )


def build_query(
    text: str, colors: ColorQuery, vector: np.ndarray | None = None, palette: np.ndarray | None = None
) -> SemanticQuery:
    matches = KeywordMatches(*keywords.score_matches(text, filters.get_public_ids())) if text else KeywordMatches()
    return SemanticQuery(colors, " ".join(text.lower().split()), matches, vector, palette)


def search_text(
    text: str,
    colors: ColorQuery,
    allowed: PhotoIdBitmap,
    limit: int,
    cursor: str = "",
    palette: np.ndarray | None = None,
) -> RankingPage:
    return find_page(get_context(allowed), build_query(text, colors, palette=palette), limit, cursor)


def has_full_match(text: str, colors: ColorQuery, allowed: PhotoIdBitmap) -> bool:
    """Return True if the first depth has a full match. A search ranks at least as deep, so it finds that match too."""
    return bool(
        (
            rank_photos(get_context(allowed), build_query(text, colors), RANKING_DEPTHS[0]).photos.match
            >= MIN_FULL_MATCH
        ).any()
    )


def rerank_hits(text: str, hits: list[dict]) -> list[dict]:
    """Return `hits` with the plausible matches of `text` first, in their order, and the others marked as partial."""
    ranking = search_text(
        text, ColorQuery(), PhotoIdBitmap.from_ids([hit["id"] for hit in hits]), len(hits) or 1
    ).photos
    plausible_ids = set(ranking.ids[ranking.on_subject].tolist())
    return sorted((hit | {"partial": hit["id"] not in plausible_ids} for hit in hits), key=lambda hit: hit["partial"])


def build_notice(text: str, results: list[dict], get_allowed: Callable[[], PhotoIdBitmap]) -> dict:
    """Return the `notice` field of a first page, if any. `get_allowed` returns the photos that were searched."""
    sentences = []
    no_full_match = all(result.get("partial") for result in results)
    if text and not embedding_model.load_model():
        prefix = "Only titles, tags, credits and file names were searched"
        sentences.append(f"{prefix}, as {embedding_model.describe_state(embedding_model.get_state())}.")
    elif text and jobs.has_waiting_published_photos("content"):
        sentences.append("Some photos have not been looked at yet, and are found only by their words.")
    elif text and no_full_match and len(get_allowed()) and not has_full_match(text, ColorQuery(), get_allowed()):
        qualifier = "" if len(get_allowed()) == len(filters.get_public_ids()) else " that passes the filters"
        sentences.append(f"No photo{qualifier} seems to show “{text}”.{' These come nearest.' * bool(results)}")
    if not results and completeness.find_incomplete_steps():
        sentences.append(REPAIR_NOTICE)
    return {"notice": " ".join(sentences) or None} if text or sentences else {}


def warm_up_model() -> None:
    if model := embedding_model.load_model():
        search_text("a photo", ColorQuery(c=["red"]), filters.get_public_ids(), 1)
        prompts.compute_color_direction(model, ["red"])
