"""Tests of feature codebooks and the 14-byte feature record."""

import io

import numpy as np
import pytest

from extraction.local import codes, surf, training
from extraction.local.codebook import FeatureCodebook, load_default_codebook
from extraction.local.features import FEATURE_METHODS, LocalFeatures, extract_local_features, to_grayscale
from extraction.local.keypoints import KEYPOINT_DTYPE
from tests.helpers.textured_images import load_sample_image


def extract_descriptors(method):
    return extract_local_features(to_grayscale(load_sample_image("coffee")), method).descriptors


@pytest.mark.parametrize("method", FEATURE_METHODS)
def test_code_approximates_its_vector_and_has_balanced_bits(method):
    codebook = load_default_codebook(method)
    vectors = codebook.project_descriptors(extract_descriptors(method))

    words, bits = codebook.encode_vectors(vectors)

    cosines = np.vecdot(codebook.decode_vectors(words, bits), vectors)
    assert cosines.mean() > 0.93
    assert codebook.compute_distances(vectors, np.arange(len(words)), words, bits) == pytest.approx(
        2 - 2 * cosines, abs=1e-4
    )
    assert np.unpackbits(bits[:, None].view(np.uint8), axis=1).mean(axis=0) == pytest.approx(0.5, abs=0.15)


def test_nearest_words_match_exhaustive_search():
    codebook = load_default_codebook("surf")
    vectors = codebook.project_descriptors(extract_descriptors("surf")[:50])
    word_vectors = (codebook.coarse[:, None] + codebook.fine).reshape(2**16, -1)
    exact = 1 + np.square(word_vectors).sum(axis=1) - 2 * vectors @ word_vectors.T

    words, distances = codebook.find_nearest_words(vectors, 24)

    assert distances == pytest.approx(np.take_along_axis(exact, words.astype(int), axis=1), abs=1e-3)
    assert np.mean(words[:, 0] == exact.argmin(axis=1)) > 0.8


@pytest.mark.parametrize("method", FEATURE_METHODS)
def test_mirroring_only_changes_the_signs_of_a_vector(method):
    codebook, original = load_default_codebook(method), extract_descriptors(method)

    assert np.allclose(
        codebook.project_descriptors(original[:, FEATURE_METHODS[method].MIRROR]),
        codebook.project_descriptors(original) * codebook.mirror,
        atol=1e-3,
    )


def test_packed_geometry_has_expected_bytes():
    keypoints = np.array([(5, 2, 2, np.pi / 2, 0, 0)], KEYPOINT_DTYPE)

    geometry = codes.pack_geometry(LocalFeatures(keypoints, np.empty((1, 64)), 1024, 512))

    assert geometry.astype(codes.CODE_DTYPE["place"]).tobytes() == bytes([5, 2 << 2, 8 << 4, 16 << 2])
    assert [part[0] * 1024 for part in codes.unpack_geometry(geometry)] == pytest.approx([5.5 + 2.5j, 2j])


def test_codebook_fingerprint_survives_serialization():
    reloaded = FeatureCodebook.from_file(io.BytesIO(load_default_codebook("surf").to_bytes()))

    assert (
        reloaded.fingerprint
        == load_default_codebook("surf").fingerprint
        != load_default_codebook("rootsift").fingerprint
    )


def test_training_rejects_too_few_distinct_descriptors():
    with pytest.raises(ValueError, match="Add more photos"):
        training.train_codebook(np.tile(extract_descriptors("surf"), (30, 1)), surf.MIRROR)
