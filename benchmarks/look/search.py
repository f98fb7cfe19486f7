"""Measure each descriptor's contribution to "Similar look", and time the search against FAISS.

python -m benchmarks.look.search DATA

The large index consists of real descriptors: each record combines four from different photos.
"""

import argparse
import csv
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import faiss
import numpy as np

from colorsearch.experiments.descriptors import DESCRIPTORS, compute_descriptors, compute_min_distances
from colorsearch.search.look.engine import DESCRIPTOR_SCALES, LOOK_LAYOUT, build_look_vector
from extraction.decoding import decode_image
from indexfiles.nearest import find_nearest_vectors
from indexfiles.store import PhotoIdBitmap, SegmentStore

TAMURA_FACTOR = 81  # A weight of 0.5 on the scale of FACTORS.
PAGE_SIZE = 20
QUERY_COUNT = 50
Descriptors = dict[str, np.ndarray]


def load_descriptors(paths: list[Path], cache_path: Path) -> Descriptors:
    if not cache_path.exists():
        photos = [compute_descriptors(decode_image(path, 640).image) for path in paths]
        np.savez(cache_path, **{name: np.array([photo[name] for photo in photos]) for name in DESCRIPTORS})
    return dict(np.load(cache_path))


def rank_by_method(photos: Descriptors, queries: np.ndarray) -> dict[str, np.ndarray]:
    """Return, for each method, a row per index in `queries` with the other photos from nearest to farthest."""
    scaled = {name: photos[name] * factor for name, factor in DESCRIPTOR_SCALES.items()}
    vectors = {**photos, "Similar look": build_look_vector(photos).astype(np.float32)}
    for omitted in DESCRIPTOR_SCALES:
        vectors[f"  without {omitted}"] = np.hstack([part for name, part in scaled.items() if name != omitted])
    vectors["  with tamura"] = np.hstack([*scaled.values(), photos["tamura"] * TAMURA_FACTOR])
    distances = {name: faiss.pairwise_distances(part[queries], part) for name, part in vectors.items()}
    distances["minimum distance of all five"] = np.array(
        [compute_min_distances({name: part[query] for name, part in photos.items()}, photos) for query in queries]
    )
    for matrix in distances.values():
        matrix[np.arange(len(queries)), queries] = np.inf
    return {name: matrix.argsort(axis=1)[:, :-1] for name, matrix in distances.items()}


def report_quality(data: Path, work_directory: Path) -> Descriptors:
    holidays = sorted((data / "holidays").glob("*.jpg"))
    scenes = np.array([path.name[:4] for path in holidays])
    scene_queries = np.flatnonzero([path.stem.endswith("00") for path in holidays])
    by_scene = rank_by_method(load_descriptors(holidays, work_directory / "holidays.npz"), scene_queries)

    with (data / "stock/keywords.csv").open() as file:
        keywords = {row["path"]: set(row["keywords"].split(";")) - {""} for row in csv.DictReader(file)}
    stock = load_descriptors([data / "stock" / name for name in keywords], work_directory / "stock.npz")
    words = list(keywords.values())
    stock_queries = np.arange(0, len(words), 8)

    print(f"{'':32}holidays mAP   stock: top 10 sharing a keyword")
    for name, ranking in rank_by_method(stock, stock_queries).items():
        relevant = scenes[by_scene[name]] == scenes[scene_queries, None]
        precision = relevant.cumsum(axis=1) / np.arange(1, len(holidays))
        mean_precision = np.mean((precision * relevant).sum(axis=1) / relevant.sum(axis=1))
        pages = zip(stock_queries, ranking[:, :10], strict=True)
        keyword_precision = np.mean([bool(words[query] & words[other]) for query, page in pages for other in page])
        print(f"{name:32}{mean_precision:12.3f}{keyword_precision:12.3f}")
    return stock


def recombine_descriptors(stock: Descriptors, count: int, rng: np.random.Generator) -> np.ndarray:
    """Return `count` look vectors, each of whose descriptors comes from a random photo of `stock`."""
    ends = np.cumsum([stock[name].shape[1] for name in DESCRIPTOR_SCALES])
    parts = np.split(build_look_vector(stock), ends[:-1], axis=1)
    return np.hstack([part[rng.integers(len(part), size=count)] for part in parts])


def report_speed(stock: Descriptors, count: int, work_directory: Path) -> None:
    store = SegmentStore(work_directory / f"index-{count}", LOOK_LAYOUT)
    if not store.get_snapshot().segments:
        store.commit(
            np.arange(count),
            recombine_descriptors(stock, count, np.random.default_rng(0)).view(LOOK_LAYOUT.record).ravel(),
        )
    snapshot, id_bitmap = store.get_snapshot(), PhotoIdBitmap.from_ids(np.arange(count))
    vectors = snapshot.segments[0].records["vector"]
    queries = recombine_descriptors(stock, QUERY_COUNT, np.random.default_rng(1))

    flat = faiss.IndexFlatL2(vectors.shape[1])
    flat.add(vectors)
    exact = flat.search(queries, PAGE_SIZE)[1]

    def report_search(name: str, search: Callable[[np.ndarray], np.ndarray]) -> None:
        search(queries[0])
        start = time.perf_counter()
        pages = [search(query) for query in queries]
        milliseconds = (time.perf_counter() - start) * 1000 / QUERY_COUNT
        print(f"{name:32}{milliseconds:9.2f} ms   recall {np.mean(list(map(np.isin, exact, pages, strict=True))):.3f}")

    print(f"\n{count:,} photos, best {PAGE_SIZE}, one thread")
    report_search("colorsearch", lambda query: find_nearest_vectors(snapshot, query, id_bitmap, PAGE_SIZE)[0])
    report_search("FAISS exact", lambda query: flat.search(query[None], PAGE_SIZE)[1])

    index_path = work_directory / f"ivf-{count}.faiss"
    if not index_path.exists():
        ivf = faiss.index_factory(vectors.shape[1], "IVF1024,SQ8")
        ivf.cp.niter = 10
        ivf.train(vectors[:40_000])
        ivf.add(vectors)
        faiss.write_index(ivf, str(index_path))
    ivf = faiss.read_index(str(index_path))
    for ivf.nprobe in (8, 32, 64):
        report_search(f"FAISS IVF1024,SQ8, {ivf.nprobe} lists", lambda query: ivf.search(query[None], PAGE_SIZE)[1])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--photos", type=int, default=1_000_000)
    parser.add_argument("--work", type=Path, help="keep prepared data here")
    arguments = parser.parse_args()
    faiss.omp_set_num_threads(1)
    with tempfile.TemporaryDirectory() as temp_directory:
        work_directory = arguments.work or Path(temp_directory)
        work_directory.mkdir(parents=True, exist_ok=True)
        report_speed(report_quality(arguments.data, work_directory), arguments.photos, work_directory)


if __name__ == "__main__":
    main()
