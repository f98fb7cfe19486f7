"""Searching while the colour index is being rebuilt."""

from dataclasses import replace

from colorsearch.indexing import repair
from colorsearch.search.color import snapshot, step
from colorsearch.search.color.snapshot import get_color_snapshot
from indexfiles.store import SegmentStore
from tests.helpers.images import make_stripes
from tests.helpers.stores import get_store_by_name


def test_outdated_index_returns_all_results_before_during_and_after_a_rebuild(library, client):
    ids = [
        photo.id
        for photo in library.add_photos(*(make_stripes(("red", share), ("white", 0.1)) for share in (0.9, 0.6, 0.3)))
    ]
    store = get_store_by_name("color")
    store.commit(delete=ids)
    SegmentStore(store.directory, replace(store.layout, fingerprint="older")).commit(*step.build_stored_records(ids))
    snapshot._build_fallback_segments.cache_clear()  # Simulate a new process.

    def search_ids():
        return [result["id"] for result in client.get("/api/v1/search/color?c=red").json()["results"]]

    assert (store.get_snapshot().segments, search_ids()) == ((), ids)
    store.commit(*step.build_stored_records(ids[:1]))
    assert search_ids() == ids
    repair.auto_repair_indexes(starting=True)
    assert search_ids() == ids
    assert get_color_snapshot() is store.get_snapshot()


def test_library_palette_omits_photos_with_an_excluded_color(library, client):
    library.add_photos(make_stripes("red", "blue"), make_stripes("green", "blue"))
    response = client.get("/api/v1/palette?not=red").json()
    assert (response["photos"], [color["count"] for color in response["colors"]]) == (1, [1, 1])
    assert {color["name"] for color in response["colors"]} == {"green", "blue"}
