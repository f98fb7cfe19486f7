"""The FAISS baselines for the vector search. Each index is built once and cached.

The inverted files get the same optimisations as this project's index: vectors are projected onto their 384 principal
axes, and the top candidates are rescored in 16 bits. They share one k-means, so that building them takes minutes.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import faiss
import numpy as np
from faiss.contrib.ivf_tools import add_preassigned

from benchmarks.model.datasets import CHUNK_SIZE, RESULT_COUNT, VECTOR_COUNT, VectorDataset, load_or_compute

LIST_COUNT, AXIS_COUNT = 4096, 384
METRIC = faiss.METRIC_INNER_PRODUCT
ENCODINGS = ("PQ96x4", "PQ192x4", "PQ384x4", "RaBitQ", "SQ8")
QUANTIZERS = ("Flat", "HNSW32,SQ8", "PQ192x4fs,RFlat")  # Coarse quantizers, which select the lists to probe.
REFINE_FACTORS = (2, 4, 8, 16, 32)  # Candidates rescored per result.
GRAPH_INDEX = "HNSW32,SQ8"

VectorSearch = Callable[[np.ndarray], np.ndarray]


class FaissConfig(NamedTuple):
    index: str
    quantizer: str = ""
    refine_factor: int = 1
    search_width: int = 0  # Lists probed, or the graph's efSearch.


def iter_configs(filtered: bool) -> Iterator[FaissConfig]:
    """Yield the configurations to tune, with `search_width` unset."""
    yield from (
        FaissConfig(encoding, "Flat", factor)
        for encoding in ENCODINGS
        for factor in REFINE_FACTORS[: 2 if encoding == "SQ8" else None]
    )
    yield FaissConfig("Flat") if filtered else FaissConfig(GRAPH_INDEX)


class FaissBaselines:
    def __init__(self, dataset: VectorDataset) -> None:
        self.dataset, self._loaded = dataset, dict[str, Any]()

    def build_search(self, config: FaissConfig, filter_name: str) -> VectorSearch:
        ids, selector = self.dataset.ids_by_filter[filter_name], None
        bitmap = np.packbits(np.isin(np.arange(VECTOR_COUNT), ids), bitorder="little") if filter_name != "all" else None
        if bitmap is not None:
            selector = faiss.IDSelectorArray(ids) if config.index == "Flat" else faiss.IDSelectorBitmap(bitmap)
        if config.index == "Flat":
            index, options = self._load_full_index("Flat"), faiss.SearchParameters(sel=selector)
        elif config.index == GRAPH_INDEX:
            index = self._load_full_index(GRAPH_INDEX)
            options = faiss.SearchParametersHNSW(efSearch=config.search_width, sel=selector)
        else:
            ivf, quantizer = self._load_ivf(config.index), self._load_quantizer(config.quantizer)
            ivf.quantizer, ivf.own_fields = quantizer, False
            if hasattr(quantizer, "hnsw"):
                quantizer.hnsw.efSearch = max(16, 3 * config.search_width // 2)
            index = faiss.IndexRefine(faiss.IndexPreTransform(self._rotation, ivf), self._load_full_index("SQfp16"))
            ivf_options = faiss.SearchParametersIVF(nprobe=config.search_width, sel=selector)
            options = faiss.IndexRefineSearchParameters(k_factor=config.refine_factor, base_index_params=ivf_options)
        return lambda query, _alive=bitmap: index.search(query[None], RESULT_COUNT, params=options)[1][0]

    def _load_or_build(self, name: str, build_index: Callable[[], Any], persist: bool = True) -> Any:
        path = self.dataset.cache_directory / f"{name}.faiss"
        if name not in self._loaded:
            self._loaded[name] = faiss.read_index(str(path)) if path.exists() else build_index()
            if persist and not path.exists():
                faiss.write_index(self._loaded[name], str(path))
        return self._loaded[name]

    def _load_full_index(self, description: str) -> Any:
        return self._load_or_build(
            description, lambda: _build_index(description, self.dataset.vectors), description != "Flat"
        )

    def _load_quantizer(self, description: str) -> Any:
        quantizer = self._load_or_build(f"router {description}", lambda: _build_index(description, self._centers))
        if hasattr(quantizer, "k_factor"):
            quantizer.k_factor = 3
        return quantizer

    def _load_ivf(self, encoding: str) -> Any:
        def build_index() -> Any:
            index = faiss.index_factory(
                AXIS_COUNT, f"IVF{LIST_COUNT},{encoding}{'np' * encoding.startswith('PQ')}", METRIC
            )
            index.quantizer.add(self._centers)
            index.train(self._project_vectors(0, CHUNK_SIZE))
            for start in range(0, VECTOR_COUNT, CHUNK_SIZE):
                add_preassigned(
                    index,
                    self._project_vectors(start, CHUNK_SIZE),
                    np.array(self._list_assignments[start : start + CHUNK_SIZE]),
                )
            fast_scan_class = {"PQ": faiss.IndexIVFPQFastScan, "Ra": faiss.IndexIVFRaBitQFastScan}.get(encoding[:2])
            return faiss.deserialize_index(faiss.serialize_index(fast_scan_class(index))) if fast_scan_class else index

        return self._load_or_build(f"IVF {encoding}", build_index)

    def _project_vectors(self, start: int, count: int) -> np.ndarray:
        return self._rotation.apply(np.array(self.dataset.vectors[start : start + count]))

    @cached_property
    def _rotation(self) -> Any:
        def train_rotation() -> np.ndarray:
            """Train OPQ on the principal axes, and return the combined projection matrix."""
            sample = np.array(self.dataset.vectors[:CHUNK_SIZE])
            axes = np.linalg.eigh(sample.T @ sample)[1].T[-AXIS_COUNT:]
            opq, opq.pq = faiss.OPQMatrix(AXIS_COUNT, 192), (quantizer := faiss.ProductQuantizer(AXIS_COUNT, 192, 4))  # noqa: F841
            opq.niter, opq.niter_pq_0 = 12, 10
            opq.train(np.ascontiguousarray(sample @ axes.T))
            return faiss.vector_to_array(opq.A).reshape(AXIS_COUNT, AXIS_COUNT) @ axes

        matrix = load_or_compute(self.dataset.cache_directory / "rotation.npy", train_rotation)
        rotation = faiss.LinearTransform(matrix.shape[1], AXIS_COUNT, False)
        faiss.copy_array_to_vector(np.array(matrix).ravel(), rotation.A)
        rotation.is_trained = True
        return rotation

    @cached_property
    def _centers(self) -> np.ndarray:
        def train_centers() -> np.ndarray:
            kmeans = faiss.Kmeans(AXIS_COUNT, LIST_COUNT, niter=10, spherical=True)
            kmeans.train(self._project_vectors(0, 40 * LIST_COUNT))
            return kmeans.centroids

        return np.array(load_or_compute(self.dataset.cache_directory / "centers.npy", train_centers))

    @cached_property
    def _list_assignments(self) -> np.ndarray:
        def assign_lists() -> np.ndarray:
            chunks = (self._project_vectors(start, CHUNK_SIZE) for start in range(0, VECTOR_COUNT, CHUNK_SIZE))
            return np.concatenate([(chunk @ self._centers.T).argmax(axis=1) for chunk in chunks])

        return load_or_compute(self.dataset.cache_directory / "lists.npy", assign_lists)


def _build_index(description: str, vectors: np.ndarray) -> Any:
    index = faiss.index_factory(vectors.shape[1], description, METRIC)
    index.train(vectors[:50_000])
    index.add(vectors)
    return index
