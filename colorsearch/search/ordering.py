"""`order=memorable`: all full matches by memorability, then the partial ones by `match`."""

import re

import numpy as np

from colorsearch.core.errors import QueryError
from colorsearch.search.color.engine.pagination import INVALID_CURSOR_MESSAGE
from colorsearch.search.column_cache import columns

MEMORABLE_DEPTH = 200  # Results to reorder: the maximum `limit` of an image search.
SCORE_SCALE = 10_000  # Scores have four decimals.
_CURSOR = re.compile("memorable-([0-9]{1,18})")


def sort_by_memorability(results: list[dict]) -> list[dict]:
    return sorted(results, key=lambda photo: 1 if photo.get("partial") else -(photo["memorability"] or 0))


def select_memorable_page(
    ids: np.ndarray, partial: np.ndarray, match: np.ndarray, limit: int, cursor: str
) -> tuple[np.ndarray, str | None]:
    """Return one page's indices into `ids`, which has every match of a search in any order, and the next cursor."""
    scores = np.nan_to_num(np.rint(columns.get_column("memorability").take(ids, mode="clip") * SCORE_SCALE), nan=-1)
    ranks = np.where(partial, match * SCORE_SCALE, 2 * SCORE_SCALE + scores).astype(np.int64)
    keys, remaining = ranks << 32 | ids.astype(np.int64), np.arange(len(ids))
    if cursor:
        if not (cursor_match := _CURSOR.fullmatch(cursor)):
            raise QueryError("cursor", INVALID_CURSOR_MESSAGE)
        remaining = np.flatnonzero(keys < int(cursor_match[1]))
    page = remaining[np.argpartition(-keys[remaining], limit)[:limit]] if len(remaining) > limit else remaining
    page = page[np.argsort(-keys[page])]
    return page, f"memorable-{keys[page[-1]]}" if len(remaining) > limit else None
