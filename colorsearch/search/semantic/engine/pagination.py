"""Pagination of a semantic ranking. A cursor holds an index into the ranking depths, and the last sort key returned."""

import re
from typing import NamedTuple

import numpy as np

from colorsearch.core.errors import QueryError
from colorsearch.search.color.engine.pagination import INVALID_CURSOR_MESSAGE
from colorsearch.search.color.engine.search import HitPage, SearchHit
from colorsearch.search.semantic.engine.constants import MIN_FULL_MATCH_COUNT, RANKING_DEPTHS
from colorsearch.search.semantic.engine.ranking import Ranking, SearchContext, SemanticQuery, rank_photos
from indexfiles.color.costs import MIN_FULL_MATCH

_CURSOR = re.compile(rf"about-([0-{len(RANKING_DEPTHS) - 1}])-([0-9]{{1,18}})")


class RankingPage(NamedTuple):
    photos: Ranking
    next: str | None

    def to_hit_page(self) -> HitPage:
        columns = self.photos.ids, self.photos.scores, self.photos.match, self.photos.shares
        return HitPage([SearchHit(*hit) for hit in zip(*map(np.ndarray.tolist, columns), strict=True)], self.next)


def find_page(context: SearchContext, query: SemanticQuery, limit: int, cursor: str = "") -> RankingPage:
    """Return the page after `cursor`, ranking at greater depths until it is full."""
    first_index, last_key = _decode_cursor(cursor)
    for depth_index in range(first_index, len(RANKING_DEPTHS)):
        ranked = rank_photos(context, query, RANKING_DEPTHS[depth_index])
        remaining = np.flatnonzero(ranked.photos.keys < last_key)
        full_count = (ranked.photos.match >= MIN_FULL_MATCH).sum()
        too_few_full = not cursor and ranked.has_more_on_subject and full_count < MIN_FULL_MATCH_COUNT
        if not too_few_full and (len(remaining) > limit or not ranked.has_more):
            break
    page = ranked.photos.select_rows(remaining[:limit])
    return RankingPage(page, f"about-{depth_index}-{page.keys[-1]}" if len(remaining) > limit else None)


def _decode_cursor(cursor: str) -> tuple[int, int]:
    if not cursor:
        return 0, np.iinfo(np.int64).max
    if not (match := _CURSOR.fullmatch(cursor)):
        raise QueryError("cursor", INVALID_CURSOR_MESSAGE)
    return int(match[1]), int(match[2])
