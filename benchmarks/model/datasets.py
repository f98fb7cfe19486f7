"""A million synthetic vectors derived from real photos, with real queries and their exact nearest neighbours.

Each vector starts as a random mixture of a real one and two of its 100 nearest neighbours. Gaussian noise, with the
covariance of the differences between such neighbours, restores the norm lost by mixing. The vectors thus have the
variance and topics of the real ones without clustering around them. Queries are real texts and held-out photos.
"""

import csv
from collections.abc import Callable
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from extraction.embedding.source import DEFAULT_MODEL, resolve_model_source

VECTOR_COUNT = 1_000_000
QUERY_COUNT = 200  # Of each kind.
RESULT_COUNT = 20
NEIGHBOR_COUNT = 100
CHUNK_SIZE = 20_000


def load_or_compute(path: Path, compute: Callable[[], ArrayLike]) -> np.ndarray:
    if not path.exists():
        np.save(path, compute())
    return np.load(path, mmap_mode="r")


class VectorDataset:
    def __init__(self, stock: Path, cache: Path) -> None:
        """Load or build the data set in `cache`. `stock` contains photos and a keywords.csv of path,keywords."""
        cache.mkdir(exist_ok=True)
        self.cache_directory, model = cache, resolve_model_source(DEFAULT_MODEL).load_model()
        with (stock / "keywords.csv").open() as file:
            rows = list(csv.DictReader(file))
        real = load_or_compute(
            cache / "real.npy", lambda: [model.embed_image(Image.open(stock / row["path"])) for row in rows]
        )
        rng = np.random.default_rng(0)
        real = rng.permutation(real)
        texts = sorted({" ".join(row["keywords"].split(";")[:2]) for row in rows if row["keywords"]})
        self.queries = {
            "text": np.array(
                load_or_compute(
                    cache / "texts.npy", lambda: list(map(model.embed_text, rng.choice(texts, QUERY_COUNT)))
                )
            ),
            "picture": real[:QUERY_COUNT],
        }
        self.vectors = load_or_compute(cache / "vectors.npy", lambda: _synthesize_vectors(real[QUERY_COUNT:]))
        self.ids_by_filter = {
            "all": np.arange(VECTOR_COUNT),
            "1%": np.flatnonzero(np.random.default_rng(1).random(VECTOR_COUNT) < 0.01),
        }

    def load_exact_ids(self, kind: str, filter_name: str) -> np.ndarray:
        def search_exactly() -> list[np.ndarray]:
            ids = self.ids_by_filter[filter_name]
            scores = self.queries[kind] @ (self.vectors if filter_name == "all" else self.vectors[ids]).T
            return [ids[np.argpartition(-row, RESULT_COUNT)[:RESULT_COUNT]] for row in scores]

        return load_or_compute(self.cache_directory / f"truth {kind} {filter_name}.npy", search_exactly)

    def compute_recall(self, kind: str, filter_name: str, result_ids: list[np.ndarray]) -> float:
        pairs = zip(self.load_exact_ids(kind, filter_name), result_ids, strict=True)
        return float(np.mean([np.isin(expected, ids).mean() for expected, ids in pairs]))


def _synthesize_vectors(real: np.ndarray) -> np.ndarray:
    rng = np.random.default_rng(2)
    neighbors = np.argsort(-real @ real.T)[:, 1 : NEIGHBOR_COUNT + 1]
    differences = np.concatenate([real - real[neighbors[:, rank]] for rank in range(0, NEIGHBOR_COUNT, 10)])
    variances, axes = np.linalg.eigh(differences.T @ differences / len(differences))
    noise_transform = (axes * np.sqrt(variances.clip(0) / variances.sum())).T.astype(np.float32)
    vectors = np.empty((VECTOR_COUNT, real.shape[1]), np.float32)
    for start in range(0, VECTOR_COUNT, CHUNK_SIZE):
        first = rng.integers(len(real), size=CHUNK_SIZE)
        parents = first, *neighbors[first, rng.integers(NEIGHBOR_COUNT, size=(2, CHUNK_SIZE))]
        weights = rng.dirichlet([1, 1, 1], CHUNK_SIZE).astype(np.float32).T
        mixed = sum(weight[:, None] * real[parent] for weight, parent in zip(weights, parents, strict=True))
        noise_norm = np.sqrt((1 - np.vecdot(mixed, mixed)).clip(0))
        mixed += noise_norm[:, None] * (rng.standard_normal(mixed.shape, np.float32) @ noise_transform)
        vectors[start : start + CHUNK_SIZE] = mixed / np.linalg.norm(mixed, axis=1, keepdims=True)
    return vectors
