"""Tests of the sketch scan against exhaustive search."""

import numpy as np
import pytest

from indexfiles.nearest import MIN_SKETCHED_ROWS, build_sketch_layout, find_nearest_vectors
from indexfiles.store import PhotoIdBitmap, SegmentStore

LAYOUT = build_sketch_layout(100, "test")
ROW_COUNT = 3 * MIN_SKETCHED_ROWS + 7


def commit_vectors(store, ids, vectors):
    records = np.zeros(len(vectors), LAYOUT.record)
    records["vector"] = vectors
    store.commit(ids, records)


@pytest.fixture(scope="module")
def vectors():
    deviations = 60 / np.sqrt(1 + np.arange(100))
    return (np.random.default_rng(0).normal(size=(ROW_COUNT, 100)) * deviations).clip(-127, 127).astype(np.int8)


@pytest.fixture
def store(tmp_path, vectors):
    """One sketched segment and one small one."""
    store = SegmentStore(tmp_path, LAYOUT)
    commit_vectors(store, np.arange(ROW_COUNT - 100), vectors[:-100])
    commit_vectors(store, np.arange(ROW_COUNT - 100, ROW_COUNT), vectors[-100:])
    return store


@pytest.mark.parametrize("stride", [1, 3, 700])
def test_results_equal_exhaustive_search_of_allowed_ids(store, vectors, stride):
    ids = np.arange(0, ROW_COUNT, stride)
    for query in vectors[::1000]:
        distances = np.square(vectors[ids].astype(int) - query).sum(axis=1)
        best = np.lexsort((-ids, distances))[:20]

        actual = find_nearest_vectors(store.get_snapshot(), query, PhotoIdBitmap.from_ids(ids), 20)

        np.testing.assert_equal(actual, (ids[best], distances[best]))


def test_deleted_and_replaced_rows_are_not_found(store, vectors):
    store.commit(delete=[5])
    commit_vectors(store, [6], vectors[5:6])
    all_ids = PhotoIdBitmap.from_ids(np.arange(ROW_COUNT))

    assert find_nearest_vectors(store.get_snapshot(), vectors[5], all_ids, 1)[0].tolist() == [6]
    assert find_nearest_vectors(store.get_snapshot(), vectors[6], all_ids, 1)[1][0] > 0


def test_identical_vectors_still_yield_limit_results(tmp_path, vectors):
    store = SegmentStore(tmp_path, LAYOUT)
    commit_vectors(store, np.arange(ROW_COUNT), np.tile(vectors[0], (ROW_COUNT, 1)))

    ids, distances = find_nearest_vectors(
        store.get_snapshot(), vectors[0], PhotoIdBitmap.from_ids(np.arange(ROW_COUNT)), 20
    )

    assert len(set(ids)) == 20
    assert not distances.any()


def test_an_empty_index_or_filter_finds_nothing(store, tmp_path, vectors):
    assert not len(find_nearest_vectors(store.get_snapshot(), vectors[0], PhotoIdBitmap.from_ids([]), 5)[0])
    assert not len(
        find_nearest_vectors(
            SegmentStore(tmp_path / "empty", LAYOUT).get_snapshot(), vectors[0], PhotoIdBitmap.from_ids([1]), 5
        )[0]
    )
