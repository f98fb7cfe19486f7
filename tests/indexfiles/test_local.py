"""Tests of the local-feature index against a brute-force reference."""

import numpy as np
import pytest

from extraction.local.codes import CODE_DTYPE
from indexfiles.local import scan
from indexfiles.local.layout import build_local_layout, read_photo_records
from indexfiles.store import PhotoIdBitmap, SegmentStore

WORDS = np.array([0, 7, 300, 65535], np.uint16)


def make_random_rows(rng, count):
    rows = np.zeros(count, CODE_DTYPE)
    rows["word"], rows["bits"] = rng.choice(WORDS, count), rng.integers(0, 2**64, count, np.uint64)
    rows["place"] = rng.integers(0, 2**32, count)
    return rows


@pytest.fixture
def store_and_rows(tmp_path):
    """Return a store in which photo 3 was replaced and photo 4 deleted, and each live photo's rows."""
    rng, store, photos = np.random.default_rng(0), SegmentStore(tmp_path, build_local_layout(CODE_DTYPE, "test")), {}
    for batch in ([1, 2, 3, 4], [3, 5], [70]):
        photos |= {photo: make_random_rows(rng, 50) for photo in batch}
        store.commit(np.repeat(batch, 50), np.concatenate([photos[photo] for photo in batch]))
    store.commit(delete=[4])
    del photos[4]
    return store, photos


@pytest.mark.parametrize("merged", [False, True])
def test_scan_finds_lowest_cost_rows_of_live_allowed_photos(store_and_rows, merged):
    store, photos = store_and_rows
    assert not merged or store.merge_segments()
    rng = np.random.default_rng(1)
    words = rng.permuted(np.tile(WORDS, (20, 1)), axis=1)[:, :2].copy()
    bits, base_costs = rng.integers(0, 2**64, words.shape, np.uint64), rng.integers(0, 5, words.shape, np.int32)

    def compute_costs(feature, rows):
        row_costs = base_costs[feature] + np.bitwise_count(rows["bits"][:, None] ^ bits[feature])
        return np.sort(row_costs[rows["word"][:, None] == words[feature]])

    features, photo_ids, records = scan.find_nearest_rows(
        store.get_snapshot(),
        scan.WordProbes(words, bits, base_costs),
        PhotoIdBitmap.from_ids([1, 3, 4, 5]),
        count=6,
        max_cost=29,
    )

    assert set(photo_ids) == {1, 3, 5}
    assert all(geometry in photos[photo]["place"] for photo, geometry in zip(photo_ids, records["place"], strict=True))
    for feature in range(20):
        expected = compute_costs(feature, np.concatenate([photos[1], photos[3], photos[5]]))[:6]
        actual = compute_costs(feature, {name: column[features == feature] for name, column in records.items()})
        assert actual.tolist() == expected[expected < 29].tolist()


def test_photo_records_are_the_latest_committed_rows(store_and_rows):
    store, photos = store_and_rows

    for photo, rows in photos.items():
        assert sorted(read_photo_records(store.get_snapshot(), photo)["bits"]) == sorted(rows["bits"])
    assert read_photo_records(store.get_snapshot(), 4) is None


def test_a_thousand_features_take_under_25_kb(tmp_path):
    store = SegmentStore(tmp_path, build_local_layout(CODE_DTYPE, "test"))

    store.commit(np.repeat(np.arange(5), 1000), make_random_rows(np.random.default_rng(0), 5000))

    assert sum(path.stat().st_size for path in tmp_path.iterdir()) < 5 * 25_000
