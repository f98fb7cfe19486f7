"""Measure match queries and index size at 10,000 and 100,000 photos.

python -m benchmarks.match.scaling DATA

The library consists of the book covers, the stock photos, and synthetic photos. Each of those has 1,000 randomly
sampled real features with a quarter of their hash bits flipped. The cache needs 2.5 GB.
"""

import argparse
import time

import numpy as np

from benchmarks.match.datasets import extract_file_features, load_codes, parse_options
from benchmarks.tables import print_table
from colorsearch.experiments.evaluation.labelled_sets import read_labelled_set
from colorsearch.search.match.engine.index import get_match_layout
from colorsearch.search.match.engine.query import MatchQuery
from colorsearch.search.match.engine.search import search_matches
from extraction.local.codebook import load_default_codebook
from extraction.local.features import PHOTO_KEYPOINT_BUDGET
from indexfiles.store import PhotoIdBitmap, SegmentStore

LIBRARY_SIZES = (10_000, 100_000)
PHOTOS_PER_SEGMENT = 10_000  # About the size of a merged segment.


def build_index(options: argparse.Namespace, size: int) -> SegmentStore:
    layout = get_match_layout(load_default_codebook(options.method))
    store = SegmentStore(options.cache / f"{size}-{layout.fingerprint}", layout)
    if (indexed_count := len(store.get_snapshot().get_photo_ids())) == size:
        return store
    stock = load_codes(options, "stock")
    real_codes = load_codes(options, "books/reference") + stock
    pool = np.concatenate(stock + load_codes(options, "holidays"))
    for first_id in range(indexed_count, size, PHOTOS_PER_SEGMENT):
        photos, rng = real_codes[first_id:], np.random.default_rng(first_id)
        padding = pool[rng.integers(len(pool), size=(PHOTOS_PER_SEGMENT - len(photos)) * PHOTO_KEYPOINT_BUDGET)]
        padding["bits"] ^= np.bitwise_and(*rng.integers(2**64, size=(2, len(padding)), dtype=np.uint64))
        counts = [*map(len, photos), *[PHOTO_KEYPOINT_BUDGET] * (PHOTOS_PER_SEGMENT - len(photos))]
        store.commit(np.repeat(first_id + np.arange(PHOTOS_PER_SEGMENT), counts), np.concatenate([*photos, padding]))
    return store


def main() -> None:
    options = parse_options(__doc__)
    codebook, books = load_default_codebook(options.method), read_labelled_set(options.data / "books").queries
    stores = [build_index(options, size) for size in LIBRARY_SIZES]
    indexes = [(store.get_snapshot(), PhotoIdBitmap.from_ids(store.get_snapshot().get_photo_ids())) for store in stores]
    samples = np.empty((len(books), len(indexes), 3))
    for book_index in [*range(10), *range(len(books))]:  # The first ten are a warm-up.
        start = time.process_time()
        query = MatchQuery.from_features(extract_file_features(books[book_index].path, options.method), codebook)
        extract_seconds = time.process_time() - start
        for size_index, (snapshot, id_bitmap) in enumerate(indexes):
            start = time.process_time()
            matches = search_matches(snapshot, codebook, query, id_bitmap, limit=20).matches
            search_time = time.process_time() - start
            is_correct = bool(matches) and matches[0].photo in books[book_index].relevant_ids
            samples[book_index, size_index] = is_correct, search_time * 1000, (extract_seconds + search_time) * 1000

    means = samples.mean(axis=0)
    sizes = [sum(path.stat().st_size for path in store.directory.iterdir()) for store in stores]
    rows = [
        (f"{count:,}", f"{rank1:.1%}", f"{search_time:.1f}", f"{total_time:.1f}", f"{size / count / 1000:.1f}")
        for count, (rank1, search_time, total_time), size in zip(LIBRARY_SIZES, means, sizes, strict=True)
    ]
    rows.append(("Ratio", "", *(f"{ratio:.2f}" for ratio in means[1, 1:] / means[0, 1:]), ""))
    print_table(["Photos", "Books at rank 1", "Search alone, ms", "Whole query, ms", "kB a photo"], rows)


if __name__ == "__main__":
    main()
