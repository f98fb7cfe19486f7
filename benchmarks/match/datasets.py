"""Command-line options and cached features that the match benchmarks share."""

import argparse
import pickle
import tempfile
from collections.abc import Callable
from pathlib import Path

import cv2
import numpy as np

from colorsearch.experiments.evaluation.labelled_sets import list_images
from colorsearch.search.match.engine.index import get_match_layout
from extraction.decoding import decode_image
from extraction.local.codebook import load_default_codebook
from extraction.local.codes import encode_features
from extraction.local.features import (
    PHOTO_SIDE_PIXELS,
    QUERY_SIDE_PIXELS,
    LocalFeatures,
    extract_photo_features,
    extract_query_features,
)


def parse_options(description: str | None, sections: list[str] | None = None) -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("data", type=Path, help="Holds affine, books, camera, holidays, products and stock.")
    if sections:
        parser.add_argument("sections", nargs="*", help=f"Any of: {', '.join(sections)}.")
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "colorsearch-match-benchmark"))
    parser.add_argument("--method", choices=["surf", "rootsift"], default="surf")
    options = parser.parse_args()
    options.cache.mkdir(parents=True, exist_ok=True)
    cv2.setNumThreads(1)
    return options


def extract_file_features(path: Path, method: str) -> LocalFeatures:
    return extract_query_features(decode_image(path, QUERY_SIDE_PIXELS).image, method)


def load_codes(options: argparse.Namespace, directory: str) -> list[np.ndarray]:
    """Return the CODE records of each image in the data subdirectory `directory`."""
    codebook = load_default_codebook(options.method)
    name = get_match_layout(codebook).fingerprint
    return load_or_compute(
        options,
        directory,
        name,
        lambda path: encode_features(
            extract_photo_features(decode_image(path, PHOTO_SIDE_PIXELS).image, options.method), codebook
        ),
    )


def load_or_compute(options: argparse.Namespace, directory: str, name: str, compute: Callable[[Path], object]) -> list:
    """Return `compute(path)` for each image in the data subdirectory `directory`, cached under `name`."""
    path = options.cache / f"{directory.replace('/', '-')}-{name}.pickle"
    if not path.exists():
        path.write_bytes(pickle.dumps([compute(image_path) for image_path in list_images(options.data / directory)]))
    return pickle.loads(path.read_bytes())
