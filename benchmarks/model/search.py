"""Time the search of a million vectors against the fastest FAISS index at a recall of 0.95.

python -m benchmarks.model.search STOCK CACHE

Queries run one at a time on one thread, for the top 20. The first run builds and tunes every index in CACHE.
"""

import argparse
import json
import time
from collections.abc import Iterator
from pathlib import Path

import faiss
import numpy as np

from benchmarks.model.baselines import ENCODINGS, QUANTIZERS, FaissBaselines, FaissConfig, VectorSearch, iter_configs
from benchmarks.model.datasets import RESULT_COUNT, VECTOR_COUNT, VectorDataset
from benchmarks.tables import print_table
from indexfiles.store import PhotoIdBitmap, SegmentStore
from indexfiles.vectors import build_cosine_layout, find_most_similar, to_vector_records

TARGET_RECALL = 0.95
SEARCH_WIDTHS = np.unique(np.geomspace(4, 2048, 64).round()).astype(int).tolist()
SHORTLIST_SIZE = 3  # The fastest configurations that reach the recall, which every run times again.
ROUND_COUNT = 5


def measure_search(dataset: VectorDataset, search: VectorSearch, kind: str, filter_name: str) -> tuple[float, float]:
    """Return the recall and the mean microseconds per query."""
    started = time.thread_time()
    result_ids = [search(query) for query in dataset.queries[kind]]
    seconds = time.thread_time() - started
    return dataset.compute_recall(kind, filter_name, result_ids), seconds / len(result_ids) * 1e6


def tune_config(
    peers: FaissBaselines, config: FaissConfig, kind: str, filter_name: str, best_time: float
) -> tuple[float, FaissConfig] | None:
    """Bisect for the smallest search width that reaches TARGET_RECALL, and return (microseconds, configuration).

    Stop early if a width misses the recall and takes over twice `best_time` (µs). Return None if none reached it.
    """
    low, high, best = 0, 1 if config.index == "Flat" else len(SEARCH_WIDTHS), None
    while low < high:
        trial = config._replace(search_width=SEARCH_WIDTHS[middle := (low + high) // 2])
        recall, microseconds = measure_search(peers.dataset, peers.build_search(trial, filter_name), kind, filter_name)
        if recall >= TARGET_RECALL:
            high, best = middle, (microseconds, trial)
        elif microseconds > 2 * best_time:
            break
        else:
            low = middle + 1
    return best


def find_fastest_configs(peers: FaissBaselines, kind: str, filter_name: str) -> list[FaissConfig]:
    path = peers.dataset.cache_directory / f"tuned {kind} {filter_name}.json"
    if not path.exists():
        timings: list[tuple[float, FaissConfig]] = []

        def try_config(config: FaissConfig) -> None:
            timings.extend(
                filter(None, [tune_config(peers, config, kind, filter_name, min(timings)[0] if timings else 1000)])
            )
            timings.sort()

        for config in iter_configs(filter_name != "all"):
            try_config(config)
        for config in [config for _, config in timings if config.index in ENCODINGS][:SHORTLIST_SIZE]:
            for quantizer in QUANTIZERS[1:]:
                try_config(config._replace(quantizer=quantizer))
        path.write_text(json.dumps(timings))
    return [FaissConfig(*config) for _, config in json.loads(path.read_text())[:SHORTLIST_SIZE]]


def iter_rows(dataset: VectorDataset) -> Iterator[tuple]:
    store, peers = (
        SegmentStore(dataset.cache_directory / "ours", build_cosine_layout(dataset.vectors.shape[1], "benchmark")),
        FaissBaselines(dataset),
    )
    store.drop_invalid_segments()
    if not store.get_snapshot().segments:
        store.commit(
            np.arange(VECTOR_COUNT), np.concatenate([to_vector_records(part) for part in np.split(dataset.vectors, 50)])
        )
    snapshot = store.get_snapshot()
    for filter_name, ids in dataset.ids_by_filter.items():
        id_bitmap = PhotoIdBitmap.from_ids(ids)

        def search_own(query: np.ndarray, id_bitmap: PhotoIdBitmap = id_bitmap) -> np.ndarray:
            return find_most_similar(snapshot, query, id_bitmap, RESULT_COUNT)[0]

        for kind in dataset.queries:
            configs = [None, *find_fastest_configs(peers, kind, filter_name)]
            rounds = [
                [
                    measure_search(
                        dataset, peers.build_search(config, filter_name) if config else search_own, kind, filter_name
                    )
                    for config in configs
                ]
                for _ in range(ROUND_COUNT)
            ]
            recalls, times = np.min(rounds, axis=0).T.tolist()
            best = 1 + int(np.argmin(times[1:]))
            baseline_name = ", ".join(map(str, filter(None, configs[best] or ())))
            yield (
                kind,
                filter_name,
                times[0],
                f"{recalls[0]:.3f}",
                baseline_name,
                times[best],
                f"{recalls[best]:.3f}",
                times[best] / times[0],
            )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stock", type=Path, help="Corel-5k: photos, and a keywords.csv of path,keywords")
    parser.add_argument("cache", type=Path, help="takes 10 GB")
    faiss.omp_set_num_threads(1)
    header = "Query", "Filter keeps", "µs", "Recall", "Best FAISS index", "µs", "Recall", "Times as fast"
    print_table(header, iter_rows(VectorDataset(**vars(parser.parse_args()))))
