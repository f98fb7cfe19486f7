"""Tests of SURF and RootSIFT extraction."""

import cv2
import numpy as np
import pytest
from PIL import Image

from extraction.local import hessian
from extraction.local.features import FEATURE_METHODS, extract_local_features, to_grayscale
from extraction.local.keypoints import make_strongest_selector
from tests.helpers.textured_images import load_sample_image


def get_positions(features):
    return np.column_stack([features.keypoints["x"], features.keypoints["y"]])


def find_nearest_rows(queries, targets):
    return (queries @ targets.T).argmax(axis=1)


def test_integral_image_box_sums_are_exact_despite_overflow():
    sums = hessian.compute_integral_image(np.full((600, 600), 255, np.float32)).astype(np.int64)

    assert sums.min() < 0
    assert (sums[600, 600] - sums[590, 600] - sums[600, 595] + sums[590, 595]) % 2**32 == 50 * 255 * hessian.GRAY_STEPS


@pytest.mark.parametrize("sigma", [3, 6, 14])
def test_surf_finds_subpixel_position_and_scale_of_blob(sigma):
    y, x = np.mgrid[:480, :640]
    blob = 40 + 180 * np.exp(-((x - 300.3) ** 2 + (y - 200.6) ** 2) / (2 * sigma**2))

    best = extract_local_features(blob.round().astype(np.uint8)).keypoints[0]

    assert (best["x"], best["y"]) == pytest.approx((300.3, 200.6), abs=0.05 * sigma)
    assert best["scale"] == pytest.approx(sigma, rel=0.3)


def test_faint_blob_outranks_slanted_edge():
    y, x = np.mgrid[:480, :640]
    image = 30 + 190 * np.clip((y - 100 - x * np.tan(np.radians(25))) / 2, 0, 1)
    image += 30 * np.exp(-((x - 500) ** 2 + (y - 80) ** 2) / 32)

    keypoints = extract_local_features(image.round().astype(np.uint8)).keypoints
    best = keypoints[(keypoints["x"] > 60) & (keypoints["x"] < 580)][0]

    assert (best["x"], best["y"]) == pytest.approx((500, 80), abs=1)


@pytest.mark.parametrize("method", FEATURE_METHODS)
@pytest.mark.parametrize(("degrees", "zoom"), [(30, 1), (45, 1), (200, 0.7)])
def test_features_match_after_rotation_and_scaling(method, degrees, zoom):
    gray = to_grayscale(load_sample_image("astronaut"))
    rotation = cv2.getRotationMatrix2D((256, 256), degrees, zoom)
    original, transformed = (
        extract_local_features(gray, method, make_strongest_selector(300)),
        extract_local_features(cv2.warpAffine(gray, rotation, (512, 512)), method),
    )

    rows = find_nearest_rows(original.descriptors, transformed.descriptors)

    correct = (
        np.linalg.norm(
            cv2.transform(get_positions(original)[None], rotation)[0] - get_positions(transformed)[rows], axis=1
        )
        < 3
    )
    mean_rotation = np.exp(1j * (original.keypoints["angle"] - transformed.keypoints["angle"][rows]))[correct].mean()
    assert correct.mean() > 0.45
    assert np.angle(mean_rotation, deg=True) % 360 == pytest.approx(degrees, abs=2)


@pytest.mark.parametrize("method", FEATURE_METHODS)
def test_mirroring_an_image_permutes_its_descriptors(method):
    gray = to_grayscale(load_sample_image("astronaut"))
    original, transformed = (
        extract_local_features(gray, method, make_strongest_selector(200)),
        extract_local_features(gray[:, ::-1].copy(), method),
    )

    rows = find_nearest_rows(original.descriptors[:, FEATURE_METHODS[method].MIRROR], transformed.descriptors)

    assert np.mean(np.abs(511 - original.keypoints["x"] - transformed.keypoints["x"][rows]) < 2) > 0.7


@pytest.mark.parametrize("method", FEATURE_METHODS)
@pytest.mark.parametrize("shape", [(1, 1), (1, 640), (640, 2), (7, 7), (100, 100)])
def test_blank_and_tiny_images_have_no_features(method, shape):
    features = extract_local_features(np.full(shape, 128, np.uint8), method)

    assert features.descriptors.shape == (0, FEATURE_METHODS[method].DIMENSIONS)


def test_transparent_pixels_count_as_white():
    assert to_grayscale(Image.new("RGBA", (2, 1), (9, 9, 9, 0))).tolist() == [[255, 255]]
