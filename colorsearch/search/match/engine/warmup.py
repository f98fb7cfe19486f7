"""Warm-up that compiles or loads the match search's numba kernels by searching for a noise image."""

import cv2
import numpy as np

from colorsearch.search.match.engine.index import build_temporary_index
from colorsearch.search.match.engine.query import MatchQuery
from colorsearch.search.match.engine.search import search_matches
from extraction.local.codebook import FeatureCodebook
from extraction.local.codes import encode_features
from extraction.local.features import extract_local_features
from indexfiles.store import PhotoIdBitmap


def warm_up_match_search(method: str, codebook: FeatureCodebook) -> None:
    noise = np.random.default_rng(0).integers(0, 256, (24, 24), np.uint8)
    features = extract_local_features(cv2.resize(noise, (128, 128), interpolation=cv2.INTER_CUBIC), method)
    snapshot = build_temporary_index([encode_features(features, codebook)], codebook)
    search_matches(
        snapshot, codebook, MatchQuery.from_features(features, codebook), PhotoIdBitmap.from_ids([0]), limit=2
    )
