"""The queries and catalogues on which the recognition weights are fitted. No held-out query is included."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
from PIL import Image

from benchmarks.products import plain_products
from benchmarks.products.datasets import TUNING, list_unknown_samples, read_samples
from benchmarks.products.train_agreement import TrainingExample, synthesize_variant
from colorsearch.experiments.evaluation.labelled_sets import list_images
from colorsearch.experiments.evaluation.products.experiment import ProductExperiment, ProductSample
from colorsearch.products.recognition.config import RecognitionConfig
from colorsearch.products.recognition.evidence import MatchFeatures, ProductEvidence
from colorsearch.products.recognition.image_features import ProductImage
from extraction.subject.cell_comparison import AlignedPair, CellFeatures, compare_cells

SMALL_CATALOG_WEIGHT = 0.5
SYNTHETIC_WEIGHT = 0.4
SYNTHESIS_INLIER_THRESHOLD = 20  # Variants are synthesised only from pairs with more inliers.


@dataclass(frozen=True)
class Trial:
    """One query against one catalogue. `known` is True if the catalogue contains the query's product."""

    group: str
    query: ProductSample
    known: bool
    weight: float
    features: dict[str, MatchFeatures]  # By product, including the image-text model's features.
    example_indices: dict[str, list[int]]  # By product: indices into `TrialCollector.examples`.


@dataclass
class TrialCollector:
    embed: Callable[[Image.Image], np.ndarray]
    trials: list[Trial] = field(default_factory=list)
    examples: list[TrainingExample] = field(default_factory=list)
    _example_indices: dict[tuple[Path, Path], int] = field(default_factory=dict)
    _donors: list[np.ndarray] = field(default_factory=list)
    _rng: np.random.Generator = field(default_factory=lambda: np.random.default_rng(0))

    def add_group(self, group: str, references: list[ProductSample], queries: list[ProductSample]) -> None:
        """Add trials of each query with its product, without it, and for every sixth query with a tiny catalogue."""
        experiment = ProductExperiment(references, embed=self.embed)
        for query_index, query in enumerate(sorted(queries, key=lambda query: query.product)):
            query_features = ProductImage(query.load_image(), RecognitionConfig(), boxed=query.boxed, embed=self.embed)
            catalogs = [(experiment.select_references(None), 1.0)]
            catalogs += [(experiment.select_references(None, query.product), 1.0)] if query.product else []
            if query_index % 6 == 0:
                subset = {*self._rng.choice(experiment.product_names, self._rng.integers(1, 4))}
                subset |= {query.product} if query_index % 12 else set()
                selection = {
                    i: product for i, product in catalogs[0][0].items() if experiment.product_names[product] in subset
                }
                catalogs.append((selection, SMALL_CATALOG_WEIGHT))
            for selection, weight in catalogs:
                evidence, inspected = (
                    ProductEvidence(experiment.get_catalog(RecognitionConfig(), selection), query_features),
                    {},
                )
                for i, pair in evidence.inspection_pairs.items():
                    inspected.setdefault(references[i].product, []).append(
                        self._add_example(query, references[i], pair)
                    )
                table = {
                    experiment.product_names[product]: features
                    for product, features in evidence.features_with_embedding.items()
                }
                known = any(references[i].product == query.product for i in selection)
                self.trials.append(Trial(group, query, known, weight, table, inspected))

    def _add_example(self, query: ProductSample, reference: ProductSample, pair: AlignedPair) -> int:
        """Add `pair` and synthetic variants of it to `examples`, once per pair, and return its index."""
        if (key := (query.path, reference.path)) in self._example_indices:
            return self._example_indices[key]
        self._example_indices[key] = len(self.examples)
        same, brands = query.product == reference.product, (get_brand(query), get_brand(reference))
        inliers = float(np.square(pair.inliers / 3).sum())
        # These sources have few pairs.
        is_rare_source = "iconic" in reference.path.parts or "books" in reference.path.parts
        weight = (1.7 if same else min(2, 0.3 + inliers / 30)) * (2.5 if is_rare_source else 1)
        self.examples.append(TrainingExample(_to_float16(compare_cells(pair)), same, brands, weight))
        self._donors.append(pair.query)
        for _ in range((6 if is_rare_source else 2) * (same and inliers > SYNTHESIS_INLIER_THRESHOLD)):
            if variant := synthesize_variant(pair, self._donors[self._rng.integers(len(self._donors))], self._rng):
                self.examples.append(
                    TrainingExample(_to_float16(compare_cells(variant)), False, brands, SYNTHETIC_WEIGHT)
                )
        return self._example_indices[key]


def get_brand(sample: ProductSample) -> str:
    return sample.product.split("-")[0]


def iter_groups(data: Path, cache_directory: Path) -> Iterator[tuple[str, list[ProductSample], list[ProductSample]]]:
    """Yield (name, references, queries) for each group of trials."""
    directory = data / "products"
    packages = read_samples(directory, "queries")[TUNING]
    photos = read_samples(directory, "T10")
    catalog = read_samples(directory, "catalog")
    all_queries, all_photos = read_samples(directory, "all-queries")[TUNING], read_samples(directory, "all-T10")
    covers, books = (
        [ProductSample(p, p.stem) for p in list_images(data / "books" / side)] for side in ("reference", "query")
    )
    unrelated = [
        ProductSample(path)
        for path in [*(book.path for book in books[:50:2]), *sorted(data.glob("subjects/*.jpg"))[:25]]
    ]
    negatives = list_unknown_samples(directory)[TUNING] + unrelated
    rendered, on_table, boxed = plain_products.render_samples(data / "subjects", 0, cache_directory / "plain")
    yield "catalog", catalog, packages + photos + negatives
    yield "all", all_photos, all_queries + unrelated
    yield "swapped", all_queries, all_photos[TUNING]
    yield "swapped packs", packages, photos[1::2] + negatives
    yield "one photo", list({photo.product: photo for photo in all_photos}.values()), all_queries[TUNING]
    yield "catalog itself", catalog, catalog
    yield "books", covers, books
    yield "plain", rendered, on_table + boxed


def _to_float16(cells: CellFeatures) -> CellFeatures:
    return CellFeatures(*(part.astype(np.float16) for part in cells))
