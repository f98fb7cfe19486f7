"""Product data lists, their split into tuning and held-out halves, and the embedding model."""

import csv
import pickle
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import mmh3
import numpy as np
from PIL import Image

from colorsearch.experiments.evaluation.labelled_sets import list_images
from colorsearch.experiments.evaluation.products.experiment import ProductSample
from extraction.embedding.source import DEFAULT_MODEL, resolve_model_source

TUNING, HELD_OUT = slice(0, None, 2), slice(1, None, 2)


def read_samples(directory: Path, name: str) -> list[ProductSample]:
    with (directory / f"{name}.csv").open() as file:
        return [ProductSample(directory / row["path"], row["product"]) for row in csv.DictReader(file)]


def list_unknown_samples(directory: Path) -> list[ProductSample]:
    return [ProductSample(path) for path in list_images(directory / "unknown")]


def load_default_embedder() -> Callable[[Image.Image], np.ndarray]:
    model = resolve_model_source(DEFAULT_MODEL).load_model()
    assert model, f"Install the model first: python -m extraction.embedding.installer {DEFAULT_MODEL}"
    return model.embed_image


@contextmanager
def open_cached_embedder(cache_directory: Path) -> Iterator[Callable[[Image.Image], np.ndarray]]:
    """Yield the default image embedder, memoised by pixel hash. Save the vectors in `cache_directory` on exit."""
    path, embedder = cache_directory / "vectors.pickle", load_default_embedder()
    vectors = pickle.loads(path.read_bytes()) if path.exists() else {}

    def embed_image(image: Image.Image) -> np.ndarray:
        if (key := mmh3.hash128(image.tobytes())) not in vectors:
            vectors[key] = embedder(image)
        return vectors[key]

    yield embed_image
    cache_directory.mkdir(parents=True, exist_ok=True)
    path.write_bytes(pickle.dumps(vectors))
