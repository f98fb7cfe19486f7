"""The merge policy: which segments to merge next."""

from collections.abc import Sequence

from indexfiles.store.segment import Segment

GROWTH_FACTOR = 2  # A segment is merged once the smaller ones total half its size, so sizes form tiers.
MIN_LIVE_FRACTION = 0.7  # Chosen empirically. A segment with fewer live photos is rewritten on its own.


def select_merge_sources(segments: Sequence[Segment], max_rows: int, min_segments: int) -> list[Segment]:
    """Return the segments to merge next, or [] if no merge is due.

    These are the smallest `min_segments` or more, within `max_rows`, such that the largest is at most GROWTH_FACTOR
    times the rest together; otherwise one segment with many deleted photos.
    """
    sources: list[Segment] = []
    ascending = sorted(segments, key=_estimate_live_rows)
    total_rows = 0.0
    for count, segment in enumerate(ascending, 1):
        row_count = _estimate_live_rows(segment)
        if total_rows + row_count > max_rows:
            break
        if count >= min_segments and row_count <= GROWTH_FACTOR * total_rows:
            sources = ascending[:count]
        total_rows += row_count
    return sources or [segment for segment in ascending if segment.live_fraction < MIN_LIVE_FRACTION][:1]


def _estimate_live_rows(segment: Segment) -> float:
    """Estimate the rows of photos that are not deleted, counting at least one row per photo on average."""
    return max(len(segment.ids), len(segment.photo_ids)) * segment.live_fraction
