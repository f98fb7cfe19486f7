"""Tests of copy space detection."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from extraction.color.borders import crop_borders
from extraction.traits import copy_space
from extraction.traits.copy_space import SIDES


def detect_sides(image):
    return copy_space.find_copy_space_sides(crop_borders(image))


def make_sky_with_subject():
    """Return a noisy gradient whose right half is a detailed photo."""
    sky = np.asarray(ImageOps.colorize(Image.linear_gradient("L"), "#4a80c0", "#90b8e0").resize((512, 512)))
    pixels = (sky + np.random.default_rng(0).normal(0, 4, sky.shape)).astype(np.uint8)
    pixels[:, 256:] = data.astronaut()[:, 100:356]
    return Image.fromarray(pixels)


@pytest.mark.parametrize(("angle", "side"), [(0, "left"), (90, "bottom"), (180, "right"), (270, "top")])
def test_uniform_side_is_detected(angle, side):
    assert detect_sides(make_sky_with_subject().rotate(angle)) == [side]


def test_scan_border_is_ignored():
    assert detect_sides(ImageOps.expand(make_sky_with_subject(), 14, "black")) == ["left"]


def test_detailed_photo_has_no_copy_space():
    assert detect_sides(Image.fromarray(data.astronaut())) == []


def test_sides_along_a_black_to_white_gradient_are_not_copy_space():
    assert detect_sides(Image.linear_gradient("L").convert("RGB")) == ["top", "bottom"]


def test_transparent_pixels_count_as_uniform():
    image = Image.fromarray(data.astronaut())
    image.putalpha(0)

    assert detect_sides(image) == list(SIDES)


def test_single_pixel_has_copy_space_on_all_sides():
    assert detect_sides(Image.new("RGB", (1, 1))) == list(SIDES)


def test_letterbox_bars_are_not_copy_space():
    assert detect_sides(ImageOps.pad(Image.fromarray(data.astronaut()), (512, 1200), color="black")) == []


def test_centered_subject_on_black_has_copy_space_left_and_right():
    image = Image.new("RGB", (450, 300))
    for angle in range(0, 360, 24):
        ImageDraw.Draw(image).pieslice((105, 30, 345, 270), angle, angle + 14, "white")

    assert detect_sides(image) == ["left", "right"]


def test_faint_texture_with_a_small_subject_has_copy_space():
    ripples = Image.fromarray(np.random.default_rng(0).normal(128, 9, (150, 60)).astype(np.uint8)).resize((450, 300))
    image = ImageOps.colorize(ripples, "#0a3050", "#80b0d0")
    ImageDraw.Draw(image).ellipse((210, 140, 250, 160), "white")

    assert {"top", "bottom"} <= set(detect_sides(image))
