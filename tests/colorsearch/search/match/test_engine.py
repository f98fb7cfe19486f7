"""Tests of query expansion and crop matching, on indexes of synthetic features."""

import numpy as np
import pytest

from colorsearch.experiments.evaluation.matching import build_embedding_index
from colorsearch.search.match.engine.expansion import EmbeddingContext
from colorsearch.search.match.engine.index import build_temporary_index
from colorsearch.search.match.engine.query import MatchQuery
from colorsearch.search.match.engine.search import search_matches
from extraction.local.codebook import load_default_codebook
from extraction.local.codes import encode_features
from extraction.local.features import extract_local_features, to_grayscale
from extraction.local.keypoints import make_strongest_selector
from indexfiles.store import PhotoIdBitmap
from tests.helpers.textured_images import make_noise_image

CODEBOOK = load_default_codebook("surf")


def make_features(seed, count=200):
    return extract_local_features(to_grayscale(make_noise_image(seed)), "surf", make_strongest_selector(count))


def find_matching_ids(query, photos, **options):
    snapshot, allowed = build_temporary_index(photos, CODEBOOK), PhotoIdBitmap.from_ids(range(len(photos)))
    return [match.photo for match in search_matches(snapshot, CODEBOOK, query, allowed, 10, **options).matches]


def test_expansion_finds_transitively_overlapping_photos():
    """Each photo shares half of its features with the one before."""
    codes = [encode_features(make_features(seed), CODEBOOK) for seed in range(4)]
    query, photos = (
        MatchQuery.from_features(make_features(0), CODEBOOK),
        [np.concatenate(codes[n : n + 2]) for n in range(3)],
    )

    assert find_matching_ids(query, photos, expand=False) == [0]
    assert find_matching_ids(query, photos) == [0, 1, 2]


@pytest.mark.parametrize(
    ("noise", "cosine", "expected"),
    [(0xFFFFF, None, []), (0xFFFFF, 0.95, [0]), (0xFFFFF, 0.5, []), (0, None, [0]), (0, 0.5, [])],
)
def test_embedding_cosine_accepts_or_rejects_weak_match(noise, cosine, expected):
    features = make_features(0, 500)
    shared = encode_features(features, CODEBOOK)[::50][:9]
    shared["bits"] ^= noise
    photos = [np.concatenate([shared, encode_features(make_features(1), CODEBOOK)])]
    photos += [encode_features(make_features(seed), CODEBOOK) for seed in range(2, 8)]
    axes = np.eye(16, dtype=np.float32)
    vectors = [(cosine or 0) * axes[15] + (1 - (cosine or 0) ** 2) ** 0.5 * axes[0], *axes[1:7]]
    contents = EmbeddingContext(build_embedding_index(vectors), lambda: axes[15]) if cosine else None

    assert find_matching_ids(MatchQuery.from_features(features, CODEBOOK), photos, contents=contents) == expected


def test_five_inliers_match_a_crop_unless_inlier_fraction_is_low():
    features = make_features(0, 12)
    query, five_codes = MatchQuery.from_features(features, CODEBOOK), encode_features(features, CODEBOOK)[:5]

    assert find_matching_ids(query, [np.concatenate([five_codes, encode_features(make_features(1, 5), CODEBOOK)])]) == [
        0
    ]
    assert (
        find_matching_ids(query, [np.concatenate([five_codes, encode_features(make_features(1, 100), CODEBOOK)])]) == []
    )
