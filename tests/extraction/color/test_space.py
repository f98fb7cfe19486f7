"""The colour space, its lattices and the codebook."""

import numpy as np
import pytest

from extraction.color.codebook import SPACING, get_codebook
from extraction.color.lattice import compute_corner, to_points, to_steps
from extraction.color.space import LIGHTNESS_WEIGHT, to_ucs

COLORS = np.random.default_rng(0).integers(0, 256, (2000, 3), np.uint8)


def hex_to_ucs(color):
    return to_ucs(np.frombuffer(bytes.fromhex(color), np.uint8))


@pytest.mark.parametrize(("color", "expected"), [("ff0000", (59.17, 40.83, 21.16)), ("0000ff", (36.25, 8.58, -37.87))])
def test_points_match_reference_cam16_ucs_values(color, expected):
    """The expected values are from colour-science 0.4.7, whose incomplete adaptation shifts them slightly."""
    assert hex_to_ucs(color) / (LIGHTNESS_WEIGHT, 1, 1) == pytest.approx(expected, abs=0.6)


def test_greys_have_no_chroma_and_noise_in_black_has_little():
    assert hex_to_ucs("ffffff") == pytest.approx((100 * LIGHTNESS_WEIGHT, 0, 0), abs=1e-3)
    assert hex_to_ucs("808080")[1:] == pytest.approx((0, 0), abs=1e-3)
    assert np.linalg.norm(hex_to_ucs("060000") - hex_to_ucs("000006")) < 3


def test_purple_is_far_from_slate_grey():
    assert np.linalg.norm(hex_to_ucs("800080") - hex_to_ucs("2d3a3f")) > 25


def test_every_color_is_near_its_code():
    assert (
        np.linalg.norm(get_codebook().points[get_codebook().encode_colors(COLORS)] - to_ucs(COLORS), axis=1).max()
        < SPACING
    )


def test_a_point_is_the_weighted_mean_of_the_corners_around_it():
    points = np.concatenate([to_ucs(COLORS), [[0, 0, 0], [30, 0, 0], [6, 6, 6]]])
    corners = np.array([compute_corner(*to_steps(*points.T, 12), corner) for corner in range(4)])
    mean = sum(to_points(corner[:3].T, 12) * corner[3, :, None] for corner in corners)
    assert corners[:, 3].min() > -1e-9
    assert mean == pytest.approx(points, abs=1e-3)
