"""Local feature extraction with this library's method, codebook and keypoint policy."""

import io
import time
from functools import lru_cache

import numpy as np
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from colorsearch.library import extraction_settings
from colorsearch.search.memorability import get_region_model
from extraction.local import codes
from extraction.local.codebook import FeatureCodebook, load_default_codebook
from extraction.local.features import LocalFeatures, extract_photo_features, extract_query_features
from extraction.local.keypoints import make_balanced_selector

RECHECK_SECONDS = 1  # Every process, on any machine, notices a retrained codebook within this time.


def get_codebook() -> FeatureCodebook:
    """Return the codebook trained on this library, or else the default. It is the same object until it changes."""
    return _load_codebook(extraction_settings.load_settings().features, time.monotonic() // RECHECK_SECONDS)


def extract_features(image: Image.Image) -> LocalFeatures:
    """Return the features of a query `image`, which should be reduced to QUERY_SIDE_PIXELS."""
    return extract_query_features(image, extraction_settings.load_settings().features)


def compute_index_codes(image: Image.Image) -> np.ndarray:
    """Return the CODE records to index for `image`, which should be reduced to PHOTO_SIDE_PIXELS."""
    settings = extraction_settings.load_settings()
    select = make_balanced_selector(settings.keypoint_budget)
    if settings.keypoint_policy != "balanced":
        from colorsearch.search.match.engine.keypoint_policies import make_selector

        select = make_selector(settings.keypoint_policy, settings.keypoint_budget, image, get_region_model())
    return codes.encode_features(extract_photo_features(image, settings.features, select), get_codebook())


def replace_codebook(trained: FeatureCodebook | None) -> None:
    """Store `trained`, or restore the default if None. On return, no process starts work with the old codebook."""
    name = _get_storage_name(extraction_settings.load_settings().features)
    if trained:
        default_storage.save(name, ContentFile(trained.to_bytes()))
    else:
        default_storage.delete(name)
    time.sleep(RECHECK_SECONDS)


def _get_storage_name(method: str) -> str:
    return f"codebooks/{method}.npz"


@lru_cache(maxsize=1)
def _load_codebook(method: str, _time_bucket: float) -> FeatureCodebook:
    try:
        with default_storage.open(_get_storage_name(method)) as file:
            return _parse_codebook(file.read())
    except FileNotFoundError:
        return load_default_codebook(method)


@lru_cache(maxsize=1)
def _parse_codebook(content: bytes) -> FeatureCodebook:
    return FeatureCodebook.from_file(io.BytesIO(content))
