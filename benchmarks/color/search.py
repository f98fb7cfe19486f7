"""Time colour search against FAISS, by library size.

python -m benchmarks.color.search PHOTOS OTHER_PHOTOS --cache DIRECTORY

The libraries are generated from PHOTOS and the queries from OTHER_PHOTOS. Searches use one thread unless a heading says
otherwise.
"""

import argparse
from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any

import faiss
import numpy as np
from matplotlib import pyplot

from benchmarks.color import datasets
from benchmarks.interfaces.timing import time_ms
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.search import search_colors
from colorsearch.search.color.engine.searcher import ColorSearcher
from indexfiles.color.costs import PARTIAL_FLAG, cost_to_strength
from indexfiles.color.heap import KEY, unpack_cost
from indexfiles.store import PhotoIdBitmap, Snapshot

PAGE_SIZE = 20
TARGET_RECALL = 0.95
ROUND_COUNT = 3
QUERIES_PER_KIND = 100
MAX_FAISS_PHOTOS = 1_000_000
COLOR_SEARCH, IVF, FLAT = "colour search", f"FAISS IVF at {TARGET_RECALL:.0%} recall", "FAISS exact"


def time_each_ms(function: Callable[[Any], object], inputs: Sequence) -> np.ndarray:
    return np.array([time_ms(function, item) for item in inputs])


def compute_best_score(snapshot: Snapshot, query: ColorQuery, id_bitmap: PhotoIdBitmap) -> float:
    """Return the summed strength of the exact top matches in `id_bitmap`. A partial match has weight 0.1."""
    costs = unpack_cost(ColorSearcher(snapshot, query, id_bitmap).search_exact(PAGE_SIZE)[:, KEY])
    return float((cost_to_strength(costs) * np.where(costs < PARTIAL_FLAG, 1, 0.1)).sum())


def compute_quality(
    snapshot: Snapshot, queries: list[ColorQuery], hit_ids: Iterable, ideal_scores: Sequence[float]
) -> np.ndarray:
    """Return, for each query, the score of its `hit_ids` as a fraction of its entry in `ideal_scores`."""
    scores = [
        compute_best_score(snapshot, query, PhotoIdBitmap.from_ids(ids))
        for query, ids in zip(queries, hit_ids, strict=True)
    ]
    return np.divide(scores, ideal_scores)


def tune_ivf_index(database: np.ndarray, vectors: np.ndarray, exact: np.ndarray, cache_dir: Path) -> faiss.Index:
    """Return the fastest of three IVF indexes, each with the fewest probes that reach TARGET_RECALL."""
    candidates = []
    for list_count in (round(len(database) ** 0.5 * factor) for factor in (1, 2, 4)):
        ivf = datasets.load_ivf_index(database, list_count, cache_dir)
        while (
            np.mean([np.isin(*pair) for pair in zip(exact, ivf.search(vectors, PAGE_SIZE)[1], strict=True)])
            < TARGET_RECALL
        ):
            ivf.nprobe += 1 + ivf.nprobe // 20
        candidates.append(
            (np.median(time_each_ms(lambda vector, ivf=ivf: ivf.search(vector, PAGE_SIZE), vectors[:, None])), ivf)
        )
    return min(candidates, key=lambda pair: pair[0])[1]


def compare_searches(
    real_palettes: np.ndarray, size: int, queries: list[ColorQuery], cache_dir: Path
) -> dict[str, float]:
    """Print a table row for each search method on `size` photos, and return the median times in ms."""
    snapshot, id_bitmap = (
        datasets.build_color_index(real_palettes, size, cache_dir),
        PhotoIdBitmap.from_ids(np.arange(1, size + 1)),
    )
    ideal_scores = [compute_best_score(snapshot, query, id_bitmap) for query in queries]
    searches = {COLOR_SEARCH: (lambda query: search_colors(snapshot, query, id_bitmap, PAGE_SIZE), queries)}
    hit_ids = {COLOR_SEARCH: [[hit.id for hit in searches[COLOR_SEARCH][0](query).hits] for query in queries]}
    notes = {
        COLOR_SEARCH: f"{sum(f.stat().st_size for f in cache_dir.glob(f'color-{size}/*')) / size:.0f} bytes a photo"
    }
    if size <= MAX_FAISS_PHOTOS:
        database = datasets.load_library_histograms(real_palettes, size, cache_dir)
        vectors = np.concatenate([datasets.compute_query_histogram(query) for query in queries])
        flat = faiss.IndexFlatL2(database.shape[1])
        flat.add(database)
        exact = flat.search(vectors, PAGE_SIZE)[1]
        ivf = tune_ivf_index(database, vectors, exact, cache_dir)
        searches[IVF] = (lambda vector: ivf.search(vector, PAGE_SIZE), vectors[:, None])
        searches[FLAT] = (lambda vector: flat.search(vector, PAGE_SIZE), vectors[::5, None])
        hit_ids |= {IVF: ivf.search(vectors, PAGE_SIZE)[1] + 1, FLAT: exact + 1}
        notes[IVF] = f"{ivf.nprobe} of {ivf.nlist} lists"

    rounds = [{name: time_each_ms(*search) for name, search in searches.items()} for _ in range(ROUND_COUNT)]
    medians = {}
    for name in searches:
        times = np.median([round_times[name] for round_times in rounds], 0)
        ratios = compute_quality(snapshot, queries, hit_ids[name], ideal_scores)
        by_colors = " / ".join(f"{median:.2f}" for median in np.median(times.reshape(5, -1), 1))
        medians[name] = np.median(times)
        figures = f"{medians[name]:.3f} | {times.mean():.3f} | {by_colors} | {ratios.mean():.3f} | {ratios.min():.2f}"
        print(f"| {size:,} | {name} | {figures} | {notes.get(name, '')} |", flush=True)
    return medians


def report_kinds(snapshot: Snapshot, size: int, seed: int) -> None:
    id_bitmap = PhotoIdBitmap.from_ids(np.arange(1, size + 1))
    print(f"\n| At {size:,} photos | Median, ms | Times a plain search | Quality |\n|---|---|---|---|")
    kinds = datasets.generate_queries_by_kind(QUERIES_PER_KIND, seed)
    rounds = [
        {
            kind: time_each_ms(lambda query: search_colors(snapshot, query, id_bitmap, PAGE_SIZE), queries)
            for kind, queries in kinds.items()
        }
        for _ in range(ROUND_COUNT)
    ]
    medians = {kind: np.median(np.median([round_times[kind] for round_times in rounds], 0)) for kind in kinds}
    for kind, queries in kinds.items():
        hit_ids = [[hit.id for hit in search_colors(snapshot, query, id_bitmap, PAGE_SIZE).hits] for query in queries]
        ratios = compute_quality(
            snapshot, queries, hit_ids, [compute_best_score(snapshot, query, id_bitmap) for query in queries]
        )
        slowdown = medians[kind] / next(iter(medians.values()))
        print(f"| {kind} | {medians[kind]:.3f} | {slowdown:.1f} | {ratios.mean():.3f} |")


def report_threads(snapshot: Snapshot, size: int, queries: list[ColorQuery]) -> None:
    id_bitmap = PhotoIdBitmap.from_ids(np.arange(1, size + 1))
    print(f"\n| Reading all {size:,} rows | 1 thread, ms | 2 threads, ms | Ratio |\n|---|---|---|---|")
    for name, rank in (("the scan (`rank=score`)", "score"), ("by palettes", "match")):
        searchers = [ColorSearcher(snapshot, query.model_copy(update={"rank": rank}), id_bitmap) for query in queries]
        serial_ms, parallel_ms = (
            np.median(time_each_ms(lambda s, n=n: s.search_exact(PAGE_SIZE, threads=n), searchers)) for n in (1, 2)
        )
        print(f"| {name} | {serial_ms:.1f} | {parallel_ms:.1f} | {serial_ms / parallel_ms:.2f} |")


def plot_medians(medians: dict[int, dict[str, float]], path: Path) -> None:
    figure, axes = pyplot.subplots(figsize=(6.4, 3.8), layout="constrained")
    for name in (FLAT, IVF, COLOR_SEARCH):
        sizes = [size for size in medians if name in medians[size]]
        axes.loglog(sizes, [medians[size][name] for size in sizes], "o-", label=name)
    axes.set(xlabel="photos", ylabel="median time of a search, ms")
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, dpi=110)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("other_photos", type=Path)
    parser.add_argument("--cache", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000, 1_000_000, 10_000_000])
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    faiss.omp_set_num_threads(1)
    real_palettes, query_palettes = (
        datasets.load_real_palettes(directory, options.cache) for directory in (options.photos, options.other_photos)
    )
    queries = [ColorQuery(c=colors) for colors in datasets.generate_queries(query_palettes, 60, options.seed)]

    print("| Photos | Search | Median, ms | Mean | Median with 1 / 2 / 3 / 4 / 5 colours | Quality | Worst | |")
    print("|---" * 8 + "|")
    medians = {size: compare_searches(real_palettes, size, queries, options.cache) for size in options.sizes}
    size = min(max(options.sizes), MAX_FAISS_PHOTOS)
    report_kinds(datasets.build_color_index(real_palettes, size, options.cache), size, options.seed)
    report_threads(datasets.build_color_index(real_palettes, size, options.cache), size, queries[120:180])
    if options.plot:
        plot_medians(medians, options.plot)


if __name__ == "__main__":
    main()
