"""Tests of tone and mood, including on images with scanning artefacts."""

import io

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from extraction.traits.image import compute_traits

SEPIA_MATRIX = (0.393, 0.769, 0.189, 0, 0.349, 0.686, 0.168, 0, 0.272, 0.534, 0.131, 0)


def to_gray(image):
    return image.convert("L").convert("RGB")


def add_spot(image, color):
    radius = (0.02 * image.width * image.height / np.pi) ** 0.5
    ImageDraw.Draw(image).circle((image.width * 0.6, image.height * 0.4), radius, color)
    return image


def add_color_noise(image):
    noise = np.random.default_rng(0).normal(0, 12, (image.height, image.width, 3))
    return Image.fromarray((np.asarray(image) + noise).clip(0, 255).astype(np.uint8))


TREATMENTS = {
    "as taken": (lambda image: image, "color"),
    "gray": (to_gray, "bw"),
    "gray with an accent": (lambda image: add_spot(to_gray(image), "red"), "color"),
    "sepia": (lambda image: image.convert("RGB", SEPIA_MATRIX), "toned"),
    "cyanotype": (lambda image: ImageOps.colorize(image.convert("L"), "#04204a", "#f0f6fa", "#3a7ab0"), "toned"),
    "sepia with an accent": (lambda image: add_spot(image.convert("RGB", SEPIA_MATRIX), "blue"), "color"),
    "a faint cast": (lambda image: ImageOps.colorize(image.convert("L"), "#020100", "#fffbf2"), "bw"),
    "a cream border": (lambda image: ImageOps.expand(to_gray(image), 24, "#f0e6c8"), "bw"),
    "a crooked border": (lambda i: ImageOps.expand(to_gray(i), 24, "#f0e6c8").rotate(1, fillcolor="#f0e6c8"), "bw"),
    "colour noise": (lambda image: add_color_noise(to_gray(image).reduce(2)), "bw"),
}


@pytest.mark.parametrize("photo", [data.astronaut, data.rocket])
@pytest.mark.parametrize("treatment", TREATMENTS)
def test_tone_is_classified_after_each_treatment(photo, treatment):
    apply_treatment, tone = TREATMENTS[treatment]
    file = io.BytesIO()
    apply_treatment(Image.fromarray(photo())).save(file, "JPEG", quality=80)

    assert compute_traits(Image.open(file))["tone"] == tone


def test_black_bars_do_not_darken_the_mood():
    image = Image.fromarray(data.astronaut())
    letterboxed = ImageOps.expand(image, (0, 200), "black")

    assert compute_traits(letterboxed)["lightness"] == pytest.approx(compute_traits(image)["lightness"], abs=15)
