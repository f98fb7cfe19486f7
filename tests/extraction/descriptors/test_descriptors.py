"""Tests of each global descriptor on synthetic images with known results."""

import numpy as np
import pytest
from PIL import Image
from skimage import data

from colorsearch.experiments import tamura
from colorsearch.experiments.descriptors import DESCRIPTORS, compute_descriptors, compute_min_distances
from extraction.descriptors import gabor
from extraction.descriptors.color_histogram import BINS, compute_color_histogram
from extraction.descriptors.color_layout import compute_color_layout
from extraction.descriptors.edge_histogram import EDGE_TYPES, compute_edge_shares


def to_rgb(gray):
    return np.repeat(gray.astype(np.uint8)[..., None], 3, axis=2)


def make_sine_grating(period, degrees, side=96):
    y, x = np.mgrid[:side, :side]
    angle = np.radians(degrees)
    return 128 + 100 * np.sin(2 * np.pi * (x * np.cos(angle) + y * np.sin(angle)) / period)


def make_checkerboard(square, side=96):
    y, x = np.mgrid[:side, :side] // square
    return ((x + y) % 2 * 255).astype(np.float32)


@pytest.mark.parametrize(
    ("degrees", "edge"), [(0, "vertical"), (90, "horizontal"), (45, "45 degrees"), (135, "135 degrees")]
)
def test_edge_histogram_detects_the_direction_of_stripes(degrees, edge):
    shares = compute_edge_shares(to_rgb(make_sine_grating(12, degrees)))

    assert (shares.argmax(axis=2) == EDGE_TYPES.index(edge)).all()


def test_edge_histogram_counts_edges_in_their_cell():
    gray = np.full((128, 128), 128.0)
    gray[:32, 96:] = make_sine_grating(12, 0, side=32)

    assert np.argwhere(compute_edge_shares(to_rgb(gray)).sum(axis=2)).tolist() == [[0, 3]]


def test_color_layout_distinguishes_horizontal_from_vertical_splits():
    gray = np.zeros((64, 64))
    gray[:, :32] = 255

    left_right, top_bottom = compute_color_layout(to_rgb(gray)), compute_color_layout(to_rgb(gray.T))

    assert left_right[0] == pytest.approx(4 * np.sqrt(2))
    assert left_right[1] == pytest.approx(top_bottom[2])
    assert left_right[1] > 1
    assert left_right[2] == pytest.approx(0, abs=1e-5)


def test_color_histogram_contains_square_roots_of_shares():
    rgb = np.zeros((4, 4, 3), np.uint8)
    rgb[0] = (255, 0, 0)

    shares = compute_color_histogram(rgb).reshape(BINS) ** 2

    assert (shares[0, 3, 3], shares[0, 0, 0]) == pytest.approx((0.25, 0.75))


def test_tamura_coarseness_grows_with_the_pattern():
    fine, medium, coarse = (
        tamura.compute_coarseness(make_sine_grating(period, 0).astype(np.float32)) for period in (3, 9, 27)
    )

    assert fine < medium < coarse


def test_tamura_contrast_of_two_equal_levels_is_half_their_gap():
    assert tamura.compute_contrast(make_checkerboard(8)) == pytest.approx(127.5)


@pytest.mark.parametrize(("degrees", "direction"), [(0, 0), (45, 4), (90, 8)])
def test_tamura_directions_peak_across_stripes(degrees, direction):
    assert tamura.compute_direction_histogram(make_sine_grating(12, degrees).astype(np.float32)).argmax() == direction


@pytest.mark.parametrize(("period", "scale"), [(2.5, 0), (5, 1), (10, 2), (20, 3)])
@pytest.mark.parametrize("orientation", [0, 2, 5])
def test_gabor_peaks_at_the_scale_and_orientation_of_a_wave(period, scale, orientation):
    means = gabor.compute_gabor_texture(to_rgb(make_sine_grating(period, 30 * orientation))).reshape(4, 6, 2)[..., 0]

    assert np.unravel_index(means.argmax(), means.shape) == (scale, orientation)
    assert means.max() ** 2 == pytest.approx(50 / 255, rel=0.25)


@pytest.mark.parametrize("name", DESCRIPTORS)
def test_a_smaller_copy_is_nearer_than_other_photos(name):
    photos = [Image.fromarray(load()) for load in (data.astronaut, data.coffee, data.chelsea, data.rocket)]
    references = np.array([compute_descriptors(photo, [name])[name] for photo in photos])

    for index, photo in enumerate(photos):
        assert compute_min_distances(compute_descriptors(photo.reduce(2), [name]), {name: references}).argmin() == index


@pytest.mark.parametrize("size", [(1, 1), (3000, 2), (2, 3000)])
def test_blank_and_thin_images_give_finite_vectors(size):
    for vector in compute_descriptors(Image.new("RGB", size)).values():
        assert vector.dtype == np.float32
        assert np.isfinite(vector).all()


def test_colors_of_transparent_pixels_are_ignored():
    transparent = compute_descriptors(Image.new("RGBA", (50, 50), (255, 0, 0, 0)))

    np.testing.assert_equal(transparent, compute_descriptors(Image.new("RGB", (50, 50), "white")))


def test_combination_ignores_the_units_of_each_descriptor():
    query = {"vague": np.zeros(1), "sure": np.zeros(1)}
    references = {"vague": np.array([[1.0], [2], [3], [4]]) / 1000, "sure": np.array([[90.0], [90], [10], [90]])}

    assert compute_min_distances(query, references).argmin() == 2
