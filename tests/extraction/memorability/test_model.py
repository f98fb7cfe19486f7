"""Tests of the region model's training, scores and maps."""

import numpy as np
import pytest
from PIL import Image, ImageDraw
from skimage import data

from extraction.memorability.model import load_region_model
from extraction.memorability.overlay import HIGHLIGHT_COLOR, render_overlay
from extraction.memorability.training import compute_ranks, cross_validate_regions, train_region_model


def make_disc_image(rng, radius, center=None):
    """Return grey noise with a red disc, which represents the memorable region."""
    image = Image.fromarray(rng.integers(90, 160, (16, 16), dtype=np.uint8)).resize((128, 128)).convert("RGB")
    ImageDraw.Draw(image).circle(center or tuple(rng.integers(30, 98, 2)), radius, "red")
    return image


@pytest.fixture(scope="module")
def training_set():
    rng = np.random.default_rng(0)
    radii = rng.uniform(0, 25, 48)
    return [make_disc_image(rng, radius) for radius in radii], radii


@pytest.fixture(scope="module")
def model(training_set):
    return train_region_model(*training_set)


def test_learned_ranking_generalizes_to_held_out_images(training_set):
    assert cross_validate_regions(*training_set, folds=2) > 0.7


def test_cross_validation_finds_no_correlation_with_random_scores(training_set):
    assert cross_validate_regions(training_set[0], np.random.default_rng(1).random(48), folds=2) < 0.3


def test_the_map_peaks_on_the_memorable_region(model):
    region_map = model.compute_region_map(make_disc_image(np.random.default_rng(2), 16, center=(92, 36)))

    assert np.unravel_index(region_map.argmax(), region_map.shape) == pytest.approx((4, 11), abs=2)


def test_map_sums_to_the_score():
    model, photo = load_region_model(), Image.fromarray(data.rocket())

    assert model.bias + model.compute_region_map(photo).sum() == pytest.approx(model.score_image(photo), abs=1e-3)


def test_saved_weights_score_the_same(model, training_set, tmp_path):
    with (tmp_path / "weights").open("wb") as file:
        model.save_weights(file)

    assert load_region_model(tmp_path / "weights").score_image(training_set[0][0]) == model.score_image(
        training_set[0][0]
    )


def test_default_score_is_nearly_independent_of_image_size():
    photo = Image.fromarray(data.coffee())

    assert load_region_model().score_image(photo.reduce(2)) == pytest.approx(
        load_region_model().score_image(photo), abs=0.04
    )


@pytest.mark.parametrize(("mode", "size"), [("RGB", (1, 1)), ("RGB", (640, 1)), ("RGBA", (50, 50))])
def test_blank_images_get_a_score(mode, size):
    assert 0 <= load_region_model().score_image(Image.new(mode, size)) <= 1


def test_training_rejects_too_few_images_and_constant_scores(training_set):
    images, scores = training_set
    with pytest.raises(ValueError, match="at least 20"):
        train_region_model(images[:5], scores[:5])
    with pytest.raises(ValueError, match="same score"):
        train_region_model(images, np.ones(len(images)))


def test_equal_values_share_a_rank():
    assert compute_ranks(np.array([7, 1, 7, 9])).tolist() == [0.5, 0.125, 0.5, 0.875]


def test_overlay_highlights_high_regions_and_darkens_low_ones():
    region_map = np.zeros((16, 16), np.float32)
    region_map[:4], region_map[-4:] = 0.01, -0.01

    image = render_overlay(region_map, (60, 40))
    top, middle, bottom = (image.getpixel((30, y)) for y in (2, 20, 38))

    assert (top[:3], bottom[:3], middle[3]) == (HIGHLIGHT_COLOR, (0, 0, 0), 0)
    assert min(top[3], bottom[3]) > 80
