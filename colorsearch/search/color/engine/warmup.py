"""Compiling or loading the colour search's kernels before the first request."""

import numpy as np
from PIL import Image

from colorsearch.search.color.engine import index
from colorsearch.search.color.engine.plan import plan_query
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.search import search_colors
from colorsearch.search.color.engine.searcher import ColorSearcher, get_segment_views
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import extract_palette
from indexfiles.color.costs import TERM, ColorPlan
from indexfiles.color.explain import explain_rows
from indexfiles.color.heap import NO_CURSOR_KEY, allocate_heap, sort_heap
from indexfiles.color.search import scan_by_cost
from indexfiles.store import PhotoIdBitmap, Snapshot, build_temporary_snapshot


def warm_up_planning() -> None:
    plan_query(ColorQuery(c=["000"]))


def warm_up_reading() -> None:
    """Load the other kernels of a plain search. This avoids planning, so that the two can compile in parallel."""
    (segment,) = build_temporary_snapshot(index.get_layout(), np.zeros((1, 1), index.get_layout().record)).segments
    rows, heap = get_segment_views(segment, 0, "share")[0], allocate_heap(1)
    plan = ColorPlan(np.zeros(0, TERM), np.zeros((0, 0), np.uint64), np.zeros((0, 0, 0), np.uint16), 0)
    scan_by_cost(heap, NO_CURSOR_KEY, 0, 1, PhotoIdBitmap.from_ids([]).get_row_bitmap(segment), rows, plan)
    sort_heap(heap)
    explain_rows(np.zeros(0, np.int64), rows, plan, np.zeros((0, 0)))


def warm_up_search(library: Snapshot) -> None:
    """Run every kind of search on a one-photo index, and an approximate one on `library` to load that kernel."""
    clusters = extract_palette(Image.new("RGB", (8, 8), "teal"))
    build_display_palette(clusters)
    snapshot, allowed = index.build_temporary_index(clusters[None]), PhotoIdBitmap.from_ids([0])
    for query in (ColorQuery(c=["teal"]), ColorQuery(), ColorQuery(c=["teal"], rank="score")):
        search_colors(snapshot, query, allowed, 1)
    search_colors(snapshot, ColorQuery(), allowed, 1, sort_scores=np.zeros(1, np.float32))
    if library.segments:
        ColorSearcher(library, ColorQuery(c=["teal"]), allowed).search_approximate(1)
