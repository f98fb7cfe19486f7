"""Tests of the approximate cosine search against exact search."""

import numpy as np
import pytest

from indexfiles.store import PhotoIdBitmap, SegmentStore
from indexfiles.vectors import (
    build_cosine_layout,
    compute_similarities,
    find_most_similar,
    layout,
    read_vectors,
    to_vector_records,
)

LENGTH, ROW_COUNT = 512, layout.MIN_CLUSTERED_ROWS + 100
IDS = np.arange(ROW_COUNT) * 3 + 1


def normalize_rows(vectors):
    return (vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)).astype(np.float32)


@pytest.fixture(scope="module")
def vectors():
    """Return vectors in 100 clusters, with very unequal variance per axis, like the model's embeddings."""
    rng, deviations = np.random.default_rng(0), 1 / np.arange(3, LENGTH + 3) ** 0.7
    centers = rng.standard_normal((100, LENGTH))[rng.integers(100, size=ROW_COUNT)]
    return normalize_rows(0.05 + (centers + 0.8 * rng.standard_normal((ROW_COUNT, LENGTH))) * deviations)


@pytest.fixture(scope="module")
def store(vectors, tmp_path_factory):
    """Return a store with one segment that has inverted lists and one small segment."""
    store = SegmentStore(tmp_path_factory.mktemp("similar"), build_cosine_layout(LENGTH, "test"))
    for part in (slice(-50), slice(-50, None)):
        store.commit(IDS[part], to_vector_records(vectors[part]))
    assert [bool(segment.derived) for segment in store.get_snapshot().segments] == [True, False]
    return store


@pytest.mark.parametrize("stride", [1, 3, 100])
def test_recall_among_allowed_ids_is_at_least_95_percent(store, vectors, stride):
    rng, recalls = np.random.default_rng(1), []
    for query in (*vectors[:20], *normalize_rows(rng.standard_normal((20, LENGTH)))):  # Image and text queries.
        ids, products = find_most_similar(store.get_snapshot(), query, PhotoIdBitmap.from_ids(IDS[::stride]), 20)

        assert np.isin(ids, IDS[::stride]).all()
        assert products == pytest.approx(vectors[ids // 3] @ query, abs=1e-4)
        assert np.all(np.diff(products) <= 0)
        recalls.append(np.isin(IDS[::stride][np.argsort(-vectors[::stride] @ query)[:20]], ids).mean())
    assert np.mean(recalls) >= 0.95


def test_limit_above_allowed_count_returns_each_id_once(store, vectors):
    assert (
        sorted(find_most_similar(store.get_snapshot(), vectors[0], PhotoIdBitmap.from_ids(IDS), 50_000)[0])
        == IDS.tolist()
    )
    assert len(find_most_similar(store.get_snapshot(), vectors[0], PhotoIdBitmap.from_ids([]), 5)[0]) == 0


def test_search_handles_thousands_of_identical_vectors(vectors, tmp_path):
    store = SegmentStore(tmp_path, build_cosine_layout(LENGTH, "test"))
    store.commit(IDS, to_vector_records(np.r_[vectors[1:2], np.tile(vectors[0], (ROW_COUNT - 1, 1))]))

    assert len(set(find_most_similar(store.get_snapshot(), vectors[0], PhotoIdBitmap.from_ids(IDS), 30)[0])) == 30
    assert find_most_similar(store.get_snapshot(), vectors[1], PhotoIdBitmap.from_ids(IDS), 1)[0] == [IDS[0]]


def test_query_of_wrong_length_raises(store):
    with pytest.raises(ValueError, match="another length"):
        find_most_similar(store.get_snapshot(), np.ones(64), PhotoIdBitmap.from_ids(IDS), 5)


def test_replaced_and_deleted_vectors_are_not_returned(store, vectors):
    all_ids, (replaced, deleted) = PhotoIdBitmap.from_ids(IDS), IDS[5:7]
    assert find_most_similar(store.get_snapshot(), vectors[6], all_ids, 1)[0] == [deleted]

    store.commit([replaced], to_vector_records(-vectors[5:6]), delete=[deleted])

    snapshot = store.get_snapshot()
    assert deleted not in find_most_similar(snapshot, vectors[6], all_ids, 5)[0]
    assert read_vectors(snapshot, [deleted, replaced, 0])[0] == [replaced]
    assert compute_similarities(snapshot, IDS[5:7], vectors[5]) == pytest.approx([-1, np.nan], abs=1e-4, nan_ok=True)
    store.commit(IDS[5:7], to_vector_records(vectors[5:7]))
