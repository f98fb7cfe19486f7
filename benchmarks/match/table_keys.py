"""Compare two kinds of table key for 80-bit features, on the holidays photos.

python -m benchmarks.match.table_keys DATA

Hash tables (He et al. 2012): all 80 bits are signs of a balanced rotation, each table's key is 16 of them, and keys
within a small Hamming radius are probed. Words (shipped): the key is a k-means cell, and 64 bits hash the residual.
Both use the same scan and the same votes, without verification. The rotation is trained on the test photos.
"""

import tempfile
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from benchmarks.match.datasets import extract_file_features, load_or_compute, parse_options
from benchmarks.tables import print_table
from colorsearch.experiments.evaluation.labelled_sets import LabelledQuery, read_labelled_set
from colorsearch.experiments.evaluation.matching import build_candidate_bitmap, compute_average_precision
from colorsearch.search.match.engine import votes
from colorsearch.search.match.engine.index import build_temporary_index
from colorsearch.search.match.engine.neighbors import NEIGHBOR_COUNT, FeatureNeighbors, find_neighbors
from colorsearch.search.match.engine.query import MIN_FEATURES, FeaturePoints
from extraction.local.codebook import load_default_codebook, normalize_rows
from extraction.local.codes import CODE_DTYPE, encode_features
from extraction.local.training import fit_itq_rotation
from indexfiles.local import scan
from indexfiles.local.layout import build_local_layout
from indexfiles.store import PhotoIdBitmap, SegmentStore, Snapshot

BIT_COUNT = 80
DESIGNS = ((1, 2), (4, 0), (4, 1), (8, 1))  # (table count, Hamming radius probed in each table)
RECORD = np.dtype([("word", "<u2"), ("bits", "<u8"), ("row", "<u4")])
BYTES_PER_FEATURE = 22  # In the shipped index. Each further table needs at least a 4-byte row number.


@dataclass(frozen=True)
class HashTable:
    bit_order: np.ndarray  # A permutation of the 80 bits. The first 16 are the key.
    snapshot: Snapshot


def pack_records(signs: np.ndarray, bit_order: np.ndarray) -> np.ndarray:
    """Pack `signs` (N, 80) in `bit_order` into records: the first 16 bits are `word` and the other 64 are `bits`."""
    packed = np.zeros((len(signs), CODE_DTYPE.itemsize), np.uint8)
    packed[:, : BIT_COUNT // 8] = np.packbits(signs[:, bit_order], axis=1)
    return packed.view(RECORD)[:, 0]


class HashTables:
    def __init__(self, directory: Path, photos: list[FeaturePoints], positions: np.ndarray) -> None:
        rng, vectors = np.random.default_rng(0), np.concatenate([points.vectors for points in photos])
        self.mean, self.positions = vectors.mean(axis=0), positions
        self.rotation = fit_itq_rotation(vectors[::16] - self.mean, BIT_COUNT, rng)
        self.photo_ids = np.repeat(np.arange(len(photos)), list(map(len, photos)))
        self.signs, self.tables = self.compute_signs(vectors), []
        for index in range(max(table_count for table_count, _ in DESIGNS)):
            order = np.roll(np.arange(BIT_COUNT), 16 * index) if index < BIT_COUNT // 16 else rng.permutation(BIT_COUNT)
            records, store = (
                pack_records(self.signs, order),
                SegmentStore(directory / str(index), build_local_layout(RECORD, "table")),
            )
            records["row"] = np.arange(len(records))
            store.commit(self.photo_ids, records)
            self.tables.append(HashTable(order, store.get_snapshot()))

    def compute_signs(self, vectors: np.ndarray) -> np.ndarray:
        return (vectors - self.mean) @ self.rotation.T > 0

    def find_neighbors(
        self, table_count: int, radius: int, vectors: np.ndarray, id_bitmap: PhotoIdBitmap
    ) -> tuple[FeatureNeighbors, float]:
        """Return the neighbours of `vectors` and the CPU seconds of the scans, excluding the merge of their hits."""
        flips = np.flatnonzero(np.bitwise_count(np.arange(2**16)) <= radius).astype(np.uint16)
        start, signs, hits = time.process_time(), self.compute_signs(vectors), []
        base = np.tile(np.bitwise_count(flips).astype(np.int32), (len(vectors), 1))
        for table in self.tables[:table_count]:
            packed = pack_records(signs, table.bit_order)
            probes = scan.WordProbes(
                packed["word"][:, None] ^ flips, packed["bits"][:, None].repeat(len(flips), axis=1), base
            )
            features, _, records = scan.find_nearest_rows(
                table.snapshot, probes, id_bitmap, NEIGHBOR_COUNT, max_cost=26
            )
            hits.append(features << 32 | records["row"])
        seconds = time.process_time() - start

        features, rows = np.divmod(np.unique(np.concatenate(hits)), 2**32)
        decoded = normalize_rows((self.signs[rows] * np.float32(2) - 1) @ self.rotation + self.mean)
        distances = 2 - 2 * np.vecdot(decoded, vectors[features])
        order = np.argsort(features * 8.0 + distances)
        best = order[np.arange(len(order)) - np.searchsorted(features, features) < NEIGHBOR_COUNT]
        neighbors = FeatureNeighbors(
            features[best], self.photo_ids[rows[best]], {"place": self.positions[rows[best]]}, distances[best]
        )
        return neighbors, seconds


def measure_lookup(
    lookup: Callable, queries: list[LabelledQuery], photos: list[FeaturePoints], snapshot: Snapshot
) -> Iterator[str]:
    """Yield two table cells: the mAP of the vote ranking, and the mean time of `lookup` in ms."""
    samples = []
    for query in [queries[0], *queries]:  # The first query is repeated as a warm-up.
        assert query.own_id is not None
        if len(points := photos[query.own_id]) >= MIN_FEATURES:
            neighbors, seconds = lookup(points.vectors, build_candidate_bitmap(query, snapshot))
            samples.append(
                (
                    compute_average_precision(
                        votes.rank_photos_by_votes(points, neighbors)[0].tolist(), query.relevant_ids
                    ),
                    seconds,
                )
            )
    mean_ap, seconds = np.mean(samples[1:], axis=0)
    yield from (f"{mean_ap:.3f}", f"{seconds * 1000:.1f}")


def main() -> None:
    options = parse_options(__doc__)
    codebook, queries = (
        load_default_codebook(options.method),
        read_labelled_set(options.data / "holidays", prefix=4).queries,
    )
    features = load_or_compute(
        options, "holidays", options.method, lambda path: extract_file_features(path, options.method)
    )
    photos = [FeaturePoints.from_features(photo_features, codebook) for photo_features in features]
    codes = [encode_features(photo_features, codebook) for photo_features in features]

    def find_by_words(vectors: np.ndarray, id_bitmap: PhotoIdBitmap) -> tuple[FeatureNeighbors, float]:
        start = time.process_time()
        return find_neighbors(snapshot, codebook, vectors, id_bitmap), time.process_time() - start

    snapshot = build_temporary_index(codes, codebook)
    with tempfile.TemporaryDirectory() as directory:
        rows = [("k-means words", BYTES_PER_FEATURE, *measure_lookup(find_by_words, queries, photos, snapshot))]
        hash_tables = HashTables(Path(directory), photos, np.concatenate(codes)["place"])
        for table_count, radius in DESIGNS:
            cells = measure_lookup(partial(hash_tables.find_neighbors, table_count, radius), queries, photos, snapshot)
            rows.append(
                (f"hash tables: {table_count}, radius {radius}", BYTES_PER_FEATURE + 4 * (table_count - 1), *cells)
            )
    print_table(["Keys", "Bytes a feature", "mAP by votes", "Look-up, ms"], rows)


if __name__ == "__main__":
    main()
