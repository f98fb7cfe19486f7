"""Run a product recognition method on labelled images, independently of the library."""

import time
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import numpy as np
from PIL import Image

from colorsearch.experiments.descriptors import DESCRIPTORS, compute_descriptors, compute_min_distances
from colorsearch.products.recognition.confidence import WEIGHTS_WITHOUT_EMBEDDING
from colorsearch.products.recognition.config import RecognitionConfig
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.products.recognition.index import ProductCatalog, build_temporary_catalog
from colorsearch.products.recognition.recognition import recognize_product
from extraction.decoding import decode_image
from extraction.local.codebook import load_default_codebook
from extraction.local.features import QUERY_SIDE_PIXELS

# Overrides of RecognitionConfig by method. Each of the first five enables one more component than the previous.
METHOD_CONFIGS: dict[str, dict] = {
    "surf": {"tilts": False, "colors": False, "overlay": False, "boundary": "never"},
    "tilts": {"colors": False, "overlay": False, "boundary": "never"},
    "colors": {"overlay": False, "boundary": "never"},
    "no-model": {},
    "default": {},
    "boundary": {"boundary": "always"},
    "no-boundary": {"boundary": "never"},
    "rootsift": {"method": "rootsift"},
}
METHODS_WITHOUT_MODEL = ("surf", "tilts", "colors", "no-model")
METHODS = (*DESCRIPTORS, "combination", *METHOD_CONFIGS)


@dataclass(frozen=True)
class ProductSample:
    path: Path
    product: str = ""  # Empty if the image shows no catalogue product.
    boxed: bool = False  # True if the image is treated as cropped to the product by the user.

    def load_image(self) -> Image.Image:
        return decode_image(self.path, QUERY_SIDE_PIXELS).image


@dataclass(frozen=True)
class ExperimentSettings:
    method: str = "default"
    crop: float = RecognitionConfig.crop
    resize: float = RecognitionConfig.resize
    per_product: int | None = None  # The paper's k: only each product's first references are used.


@dataclass(frozen=True)
class QueryResult:
    true_product: str
    images: list[str]  # The product of each reference image, nearest first.
    products: list[str]  # Best first.
    seconds: float  # CPU time, including decoding.
    confidence: float | None = None  # None for global descriptors.
    grade: str = ""


class ProductExperiment:
    """Runs queries against `references`, caching the references' features for the most recent settings."""

    def __init__(
        self,
        references: Sequence[ProductSample],
        on_query: Callable[[], object] = lambda: None,
        embed: Callable[[Image.Image], np.ndarray] | None = None,
    ) -> None:
        self.references, self._on_query, self._embed = tuple(references), on_query, embed
        self.product_names = list(dict.fromkeys(reference.product for reference in references))
        self._get_full_catalog = lru_cache(maxsize=1)(self._build_catalog)
        self._get_subset_catalog = lru_cache(maxsize=3)(
            lambda config, selection: replace(self._get_full_catalog(config), products=dict(selection))
        )
        self._get_descriptors = lru_cache(maxsize=1)(self._describe_references)

    def run_queries(
        self, queries: Sequence[ProductSample], settings: ExperimentSettings, leave_out: bool = False
    ) -> list[QueryResult]:
        """Return a result per query. With `leave_out`, the query's own product is excluded from the catalogue."""
        run_query = self._query_by_keypoints if settings.method in METHOD_CONFIGS else self._query_by_descriptors
        results = []
        for query in queries:
            results.append(
                run_query(
                    query, settings, self.select_references(settings.per_product, query.product if leave_out else None)
                )
            )
            self._on_query()
        return results

    def select_references(self, per_product: int | None, excluded_product: str | None = None) -> dict[int, int]:
        """Return {reference index: product index} for the first `per_product` references of each included product."""
        counts, product_indices, selection = (
            Counter[str](),
            {name: index for index, name in enumerate(self.product_names)},
            {},
        )
        for index, reference in enumerate(self.references):
            counts[reference.product] += 1
            if reference.product != excluded_product and counts[reference.product] <= (
                per_product or len(self.references)
            ):
                selection[index] = product_indices[reference.product]
        return selection

    def get_catalog(self, config: RecognitionConfig, selection: dict[int, int]) -> ProductCatalog:
        return self._get_subset_catalog(config, tuple(selection.items()))

    def _query_by_keypoints(
        self, query: ProductSample, settings: ExperimentSettings, selection: dict[int, int]
    ) -> QueryResult:
        config = RecognitionConfig(crop=settings.crop, resize=settings.resize, **METHOD_CONFIGS[settings.method])
        config = replace(config, codebook=load_default_codebook(config.method))
        catalog = self.get_catalog(config, selection)
        embed = self._embed if settings.method not in METHODS_WITHOUT_MODEL and catalog.classifier else None
        started = time.process_time()
        result = recognize_product(catalog, ProductImage(query.load_image(), config, boxed=query.boxed, embed=embed))
        seconds = time.process_time() - started
        scores = {
            index: np.dot(result.evidence.compute_features([index]), WEIGHTS_WITHOUT_EMBEDDING.identity_weights)
            for candidate in result.candidates
            for index in candidate.references
        }
        images = [self.references[index].product for index in sorted(scores, key=lambda index: -scores[index])]
        products = [self.product_names[candidate.product] for candidate in result.candidates]
        return QueryResult(query.product, images, products, seconds, result.confidence, result.grade)

    def _query_by_descriptors(
        self, query: ProductSample, settings: ExperimentSettings, selection: dict[int, int]
    ) -> QueryResult:
        names, indices = list(DESCRIPTORS) if settings.method == "combination" else [settings.method], list(selection)
        descriptors = self._get_descriptors(settings.crop, settings.resize)
        references = {name: descriptors[name][indices] for name in names}
        started = time.process_time()
        distances = compute_min_distances(
            compute_descriptors(_crop_and_resize(query.load_image(), settings.crop, settings.resize), names), references
        )
        images = [self.references[indices[n]].product for n in np.argsort(distances, kind="stable")]
        return QueryResult(query.product, images, list(dict.fromkeys(images)), time.process_time() - started)

    def _build_catalog(self, config: RecognitionConfig) -> ProductCatalog:
        features = (ProductImage(reference.load_image(), config, embed=self._embed) for reference in self.references)
        catalog = build_temporary_catalog(features, self.select_references(None).values())
        # Loads the compiled kernels before anything is timed.
        recognize_product(catalog, ProductImage(self.references[0].load_image(), config))
        return catalog

    def _describe_references(self, crop: float, resize: float) -> dict[str, np.ndarray]:
        descriptors = [
            compute_descriptors(_crop_and_resize(reference.load_image(), crop, resize)) for reference in self.references
        ]
        return {name: np.array([photo[name] for photo in descriptors]) for name in DESCRIPTORS}


def _crop_and_resize(image: Image.Image, crop: float, resize: float) -> Image.Image:
    """Remove the fraction `crop` of the width and height, half per side (the paper's hard crop); scale by `resize`."""
    width, height = (max(1, round(side * (1 - crop) * resize)) for side in image.size)
    box = [side * edge for edge in (crop / 2, 1 - crop / 2) for side in image.size]
    return image.resize((width, height), box=(box[0], box[1], box[2], box[3]))
