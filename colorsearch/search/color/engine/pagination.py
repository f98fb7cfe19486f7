"""Cursors and pages of colour search hits, which neither repeat nor skip a photo, whatever the page size.

In an exact search, a cursor is the last key returned. An approximate search returns photos in rounds: each round is a
longer shortlist minus the hits of earlier rounds, and the last is exact. A cursor then holds each round's last key.
A photo that one round missed comes at the start of the next.
"""

import base64
import struct

import numpy as np

from colorsearch.core.errors import QueryError
from colorsearch.search.color.engine.searcher import ColorSearcher
from indexfiles.color.heap import KEY, NO_CURSOR_KEY

INVALID_CURSOR_MESSAGE = "This is not a cursor. Pass the `next` of the previous reply as it is."
NO_HITS = np.empty((0, 2), np.int64)


def fetch_page(
    searcher: ColorSearcher, depths: tuple[int, ...], cursor_keys: list[int], limit: int
) -> tuple[np.ndarray, list[int]]:
    """Return the next `limit` hits, and the cursor keys for the page after them: [] if there are no more hits.

    `depths` are the sizes of the approximate rounds. `cursor_keys` has the last key of each round that has started.
    """
    cursor_keys = cursor_keys[-len(depths) - 1 :]
    earlier_hits = page = NO_HITS
    for round_index, depth in enumerate((*depths, None)):
        resumed, remaining_count = round_index < len(cursor_keys), limit - len(page)
        cursor_key = cursor_keys[round_index] if resumed else NO_CURSOR_KEY
        if depth:
            candidates = searcher.search_approximate(depth)
        else:
            candidates = searcher.search_exact(remaining_count + 1 + len(earlier_hits), cursor_key)
        hits = candidates[~np.isin(candidates[:, KEY], earlier_hits[:, KEY])] if len(earlier_hits) else candidates
        if round_index < len(cursor_keys) - 1:
            earlier_hits = np.concatenate([earlier_hits, hits[hits[:, KEY] >= cursor_key]])
            continue
        new_hits = hits[hits[:, KEY] < cursor_key] if resumed else hits
        page_hits = new_hits[:remaining_count]
        page = np.concatenate([page, page_hits]) if len(page) else page_hits
        cursor_keys = [*cursor_keys[:round_index], page_hits.item(-1, KEY) if len(page_hits) else cursor_key]
        if len(new_hits) > remaining_count:
            return page, cursor_keys
        if depth is None or len(candidates) < depth:  # A shortlist that is not full includes every match.
            break
        earlier_hits = np.concatenate([earlier_hits, hits])
    return page, []


def encode_cursor(cursor_keys: list[int]) -> str:
    return base64.urlsafe_b64encode(struct.pack(f">{len(cursor_keys)}q", *cursor_keys)).decode().rstrip("=")


def decode_cursor(cursor: str) -> list[int]:
    try:
        return [
            key for (key,) in struct.iter_unpack(">q", base64.b64decode(cursor + "=" * (-len(cursor) % 4), "-_", True))
        ]
    except ValueError, struct.error:
        raise QueryError("cursor", INVALID_CURSOR_MESSAGE) from None
