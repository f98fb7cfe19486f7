"""Tests of the keypoint selection policies."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from colorsearch.search.match.engine.keypoint_policies import POLICIES, make_selector
from extraction.local.features import extract_local_features, to_grayscale
from extraction.local.keypoints import KEYPOINT_DTYPE

BLANK_IMAGE = Image.new("RGB", (600, 400))


def make_keypoints(positions, edges=1):
    """Return keypoints at the (x, y) `positions`, in order of decreasing strength."""
    points = np.zeros(len(positions), KEYPOINT_DTYPE)
    points["x"], points["y"] = np.reshape(positions, (-1, 2)).T
    points["strength"], points["edge"] = np.arange(len(positions), 0, -1), edges
    return points


def test_strength_keeps_the_strongest():
    assert make_selector("strength", 2, BLANK_IMAGE)(make_keypoints([(1, 1)] * 4)).tolist() == [0, 1]


def test_spread_prefers_a_weak_isolated_keypoint_to_a_clustered_one():
    points = make_keypoints([(10, 10), (12, 10), (14, 10), (599, 399)])

    assert make_selector("spread", 3, BLANK_IMAGE)(points).tolist() == [0, 3, 1]


def test_edge_keeps_round_blobs():
    assert make_selector("edge", 2, BLANK_IMAGE)(make_keypoints([(1, 1)] * 3, edges=[9, 2, 1])).tolist() == [2, 1]


def test_random_is_repeatable_and_ignores_strength():
    points = make_keypoints([(1, 1)] * 1000)

    selected = make_selector("random", 200, BLANK_IMAGE)(points)

    assert selected.tolist() == make_selector("random", 200, BLANK_IMAGE)(points).tolist()
    assert 400 < selected.mean() < 600


def test_memorability_prefers_an_isolated_object_to_the_background():
    image = Image.new("RGB", (600, 400), "skyblue")
    ImageDraw.Draw(image).ellipse((380, 120, 460, 200), "red")

    assert make_selector("memorability", 1, image)(make_keypoints([(100, 300), (160, 160), (420, 160)])).tolist() == [2]


@pytest.mark.parametrize("policy", POLICIES)
def test_smaller_budget_selects_a_prefix_of_a_larger_one(policy):
    image = Image.fromarray(data.coffee()).reduce(2)

    smaller, larger = (
        extract_local_features(to_grayscale(image), selector=make_selector(policy, budget, image))
        for budget in (40, 80)
    )

    assert (len(smaller.keypoints), len(larger.keypoints)) == (40, 80)
    np.testing.assert_array_equal(smaller.descriptors, larger.descriptors[:40])


@pytest.mark.parametrize("policy", POLICIES)
@pytest.mark.parametrize("count", [0, 3])
def test_all_keypoints_are_selected_within_the_budget(policy, count):
    assert sorted(make_selector(policy, 10, BLANK_IMAGE)(make_keypoints([(5, 5)] * count))) == list(range(count))
