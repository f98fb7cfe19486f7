"""The colour search's entry points, and their result types."""

from collections.abc import Sequence
from itertools import repeat
from typing import NamedTuple

import numpy as np

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.pagination import decode_cursor, encode_cursor, fetch_page
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.searcher import ColorSearcher
from indexfiles.color.costs import MIN_FULL_MATCH, PARTIAL_FLAG
from indexfiles.color.explain import EXCLUDED, MATCHES, SCORES, SHARES, STRENGTHS
from indexfiles.color.heap import ID_MASK, KEY, unpack_cost
from indexfiles.store import PhotoIdBitmap, Snapshot


class SearchHit(NamedTuple):
    """One result. `score` is its Bloom score, `match` is 0-1, and `shares` has one value per requested colour."""

    id: int
    score: int = 0
    match: float = 1.0
    shares: Sequence[float] = ()

    @property
    def partial(self) -> bool:
        return self.match < MIN_FULL_MATCH


class HitPage(NamedTuple):
    """A page of hits, and the cursor of the next page if there is one."""

    hits: list[SearchHit]
    next: str | None


class ColorMatches(NamedTuple):
    """Arrays with one entry per photo, in no particular order."""

    ids: np.ndarray
    scores: np.ndarray
    match: np.ndarray  # 0 for a photo with none of the colours.
    partial: np.ndarray
    strength: np.ndarray  # From 0 to 1: the match, without the step between full and partial matches.
    shares: np.ndarray  # (photos, requested colours)


def search_colors(
    snapshot: Snapshot,
    query: ColorQuery,
    allowed: PhotoIdBitmap,
    limit: int,
    cursor: str = "",
    source_palette: np.ndarray | None = None,
    sort_scores: np.ndarray | None = None,
) -> HitPage:
    """Return the page of up to `limit` hits for `query` that starts at `cursor`.

    `source_palette` is the palette of the image that the colours came from, and defines the perfect match. With
    `sort_scores` (0-1, indexed by photo id), full matches are ordered by those, highest first.
    """
    cursor_keys = decode_cursor(cursor) if cursor else []
    if not query.c and not query.without and sort_scores is None:
        ids = allowed.get_newest_ids(limit + 1, cursor_keys[-1] & ID_MASK if cursor_keys else None).tolist()
        return HitPage(
            [SearchHit(photo_id) for photo_id in ids[:limit]],
            encode_cursor([ids[limit - 1]]) if len(ids) > limit else None,
        )

    searcher = ColorSearcher(snapshot, query, allowed, source_palette, sort_scores)
    depths = constants.ROUND_DEPTHS if _should_approximate(searcher) and searcher.ranks_by_match else ()
    hits, cursor_keys = fetch_page(searcher, depths, cursor_keys, limit)
    keys, row_numbers = hits.T.copy()
    details = searcher.explain_hits(row_numbers)
    columns = (keys & ID_MASK), details[:, SCORES].astype(int), details[:, MATCHES], details[:, SHARES:]
    # tuple.__new__ is faster than the NamedTuple constructor.
    page_hits = map(tuple.__new__, repeat(SearchHit), zip(*map(np.ndarray.tolist, columns), strict=True))
    return HitPage(list(page_hits), encode_cursor(cursor_keys) if cursor_keys else None)


def has_full_match(snapshot: Snapshot, query: ColorQuery, allowed: PhotoIdBitmap) -> bool:
    """Return True if an `allowed` photo fully matches `query`. In a large index, this may miss one."""
    if not len(allowed) or not (query.c or query.without):
        return len(allowed) > 0
    searcher = ColorSearcher(snapshot, query.model_copy(update={"rank": "match"}), allowed)
    best = (
        searcher.search_approximate(1, constants.PROBE_BUDGET_FACTOR)
        if _should_approximate(searcher)
        else searcher.search_exact(1)
    )
    return len(best) > 0 and bool(unpack_cost(best[0, KEY]) < PARTIAL_FLAG)


def compute_matches(
    snapshot: Snapshot, query: ColorQuery, allowed: PhotoIdBitmap, source_palette: np.ndarray | None = None
) -> ColorMatches:
    """Evaluate every `allowed` photo without an excluded colour, for searches that also rank by something else."""
    searcher = ColorSearcher(snapshot, query, allowed, source_palette)
    row_numbers, ids = searcher.list_allowed_rows()
    details = searcher.explain_hits(row_numbers)
    ids, details = ids[details[:, EXCLUDED] == 0], details[details[:, EXCLUDED] == 0]
    match = details[:, MATCHES]
    return ColorMatches(
        ids, details[:, SCORES].astype(int), match, match < MIN_FULL_MATCH, details[:, STRENGTHS], details[:, SHARES:]
    )


def _should_approximate(searcher: ColorSearcher) -> bool:
    return (
        len(searcher.allowed) > constants.MAX_EXACT_PHOTOS
        and len(searcher.plan.probes) > 0
        and len(searcher.segments) > 0
    )
