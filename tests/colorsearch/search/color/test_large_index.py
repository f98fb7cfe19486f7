"""Searching an index that is too large to scan for every query."""

import numpy as np
import pytest

from colorsearch.search.color.engine.constants import MAX_EXACT_PHOTOS
from colorsearch.search.color.engine.index import build_records, get_layout
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.search import compute_matches, search_colors
from colorsearch.search.color.engine.searcher import ColorSearcher
from extraction.color.display_palette import build_display_palette
from indexfiles.color.explain import MATCHES
from indexfiles.color.heap import ROW
from indexfiles.store import PhotoIdBitmap, SegmentStore
from tests.helpers.images import make_random_palettes

PHOTO_COUNT = 70_000
ALL_PHOTOS = PhotoIdBitmap.from_ids(np.arange(PHOTO_COUNT))
QUERIES = [
    ColorQuery(c=["teal"]),
    ColorQuery(c=["4a86d8", "c0a050"]),
    ColorQuery(c=["tan:30", "slateblue:20"]),
    ColorQuery(c=["peru", "seagreen", "plum"], tolerance="loose"),
    ColorQuery(c=["red", "lime", "blue", "yellow", "black"]),  # No photo has them all.
    ColorQuery(c=["gray:70", "gold:1-5"]),
    ColorQuery(c=["steelblue:30@top"], without=["tan"]),
    ColorQuery(c=["sienna:80"], background="ignore"),
    ColorQuery(c=["olive:40"], favor="abundance"),
    ColorQuery(c=["olive:40", "pink"], favor="accuracy", tolerance="strict"),
]


@pytest.fixture(scope="module")
def snapshot(tmp_path_factory):
    store, records = (
        SegmentStore(tmp_path_factory.mktemp("index"), get_layout()),
        build_records(make_random_palettes(PHOTO_COUNT)),
    )
    for ids in np.split(np.arange(PHOTO_COUNT), [67_001, 69_990]):
        store.commit(ids, records[ids])
    return store.get_snapshot()


def collect_ids(snapshot, query, allowed, limit, max_count):
    cursor, ids = "", []
    while cursor is not None and len(ids) < max_count:
        page = search_colors(snapshot, query, allowed, limit, cursor)
        cursor, ids = page.next, ids + [hit.id for hit in page.hits]
    return ids


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: " ".join(query.c))
def test_exact_search_equals_the_reference_and_approximate_search_is_close(snapshot, query):
    reference = compute_matches(snapshot, query, ALL_PHOTOS)  # The reference: no estimates, no pruning and no heap.
    best_matches = np.sort(reference.match)[:-21:-1]

    searcher = ColorSearcher(snapshot, query, ALL_PHOTOS)
    exact = searcher.explain_hits(searcher.search_exact(20, threads=2)[:, ROW].copy())[:, MATCHES]
    approximate = search_colors(snapshot, query, ALL_PHOTOS, 20).hits

    assert exact.tolist() == best_matches.tolist()
    assert sum(hit.match for hit in approximate) >= 0.9 * best_matches.sum()


def test_an_image_palette_finds_its_image(snapshot):
    for photo, palette in list(enumerate(make_random_palettes(PHOTO_COUNT)))[::7000]:
        query = ColorQuery(
            c=[f"{swatch['hex']}:{swatch['share'] * 100:.1f}" for swatch in build_display_palette(palette)]
        )
        assert photo in [hit.id for hit in search_colors(snapshot, query, ALL_PHOTOS, 20, source_palette=palette).hits]


def test_a_selective_filter_returns_its_photos_whatever_their_colors(snapshot):
    rare_ids = [5, 40_000, 69_995]
    assert (
        sorted(
            collect_ids(
                snapshot, ColorQuery(c=["red", "green", "blue", "grey"]), PhotoIdBitmap.from_ids(rare_ids), 20, 99
            )
        )
        == rare_ids
    )


def test_deep_pagination_returns_each_match_once(snapshot):
    allowed = np.arange(0, PHOTO_COUNT, 4)
    assert len(allowed) > MAX_EXACT_PHOTOS
    reference = compute_matches(snapshot, QUERIES[2], PhotoIdBitmap.from_ids(allowed))
    assert sorted(collect_ids(snapshot, QUERIES[2], PhotoIdBitmap.from_ids(allowed), 200, PHOTO_COUNT)) == sorted(
        reference.ids[reference.match > 0]
    )


def test_the_order_does_not_depend_on_the_page_size(snapshot):
    assert (
        collect_ids(snapshot, QUERIES[3], ALL_PHOTOS, 7, 700)[:700]
        == collect_ids(snapshot, QUERIES[3], ALL_PHOTOS, 200, 700)[:700]
    )


@pytest.mark.parametrize("query", [ColorQuery(), *QUERIES[:7:2]], ids=lambda query: " ".join(query.c))
def test_sort_scores_order_full_matches_and_partial_matches_follow(snapshot, query):
    sort_scores = np.random.default_rng(0).integers(0, 1000, PHOTO_COUNT).astype(np.float32) / 1000
    sort_scores[::5] = np.nan
    reference = compute_matches(snapshot, query, ALL_PHOTOS)
    full_ids = reference.ids[~reference.partial]
    expected = full_ids[np.lexsort((full_ids, np.nan_to_num(sort_scores[full_ids], nan=-1)))[::-1]][:300].tolist()

    first = search_colors(snapshot, query, ALL_PHOTOS, 150, sort_scores=sort_scores)
    hits = first.hits + search_colors(snapshot, query, ALL_PHOTOS, 150, first.next, sort_scores=sort_scores).hits

    assert [hit.id for hit in hits[: len(expected)]] == expected
    assert [hit.match for hit in hits[len(expected) :]] == np.sort(reference.match)[::-1][len(expected) : 300].tolist()
