"""The subject's shares exclude a plain backdrop, and nothing else."""

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from skimage import data

from extraction.color.palette import FULL_SHARE, extract_palette

NAVY = (20, 30, 90)


def measure_subject_share(image, color):
    palette = extract_palette(image)
    return palette["subject_share"][np.abs(palette["rgb"] - np.array(color)).max(1) < 20].sum() / FULL_SHARE


def draw_product(backdrop, box=(90, 70, 170, 200)):
    ImageDraw.Draw(backdrop).rectangle(box, NAVY)
    return backdrop


def make_solid_image(color):
    return Image.new("RGB", (256, 256), color)


@pytest.mark.parametrize(
    "image",
    [
        draw_product(make_solid_image("white")),
        draw_product(make_solid_image("black")),
        draw_product(ImageOps.colorize(Image.linear_gradient("L"), "#ffffff", "#d8d8d8")),
        draw_product(make_solid_image("white"), (60, 70, 200, 256)),
        draw_product(make_solid_image("white"), (6, 6, 249, 249)),
        ImageOps.expand(draw_product(make_solid_image("skyblue")), 7, "black"),
    ],
    ids=["on white", "on black", "on a shaded sweep", "running off the frame", "tightly cropped", "in a slide mount"],
)
def test_a_navy_product_counts_as_navy(image):
    assert measure_subject_share(image, NAVY) > 0.98


def test_a_label_in_the_backdrops_color_is_part_of_the_subject():
    image = draw_product(make_solid_image("white"), (64, 64, 191, 191))
    image.paste("white", (96, 96, 160, 160))

    assert measure_subject_share(image, (255, 255, 255)) == pytest.approx(0.25, abs=0.03)


def test_shadows_that_touch_a_dark_frame_stay_in_the_subject():
    dusk = make_solid_image("orange")
    dusk.paste("black", (0, 128, 256, 256))

    assert measure_subject_share(ImageOps.expand(dusk, 7, "black"), (0, 0, 0)) == pytest.approx(0.5, abs=0.03)


@pytest.mark.parametrize(
    "image",
    [
        Image.fromarray(data.astronaut()),
        draw_product(Image.fromarray(data.grass()).convert("RGB")),
        make_solid_image("white"),
    ],
    ids=["busy", "on grass", "no subject"],
)
def test_without_a_backdrop_the_subject_is_the_whole_image(image):
    palette = extract_palette(image)

    assert palette["subject_share"].tolist() == palette["share"].tolist()


@pytest.mark.parametrize("color", ["black", "#101014", "white", "#f0e6c8"])
@pytest.mark.parametrize("margins", [(0, 12), (0, 90), (70, 0), (30, 30), (20, 60)])
def test_bars_and_mats_are_not_the_subject(color, margins):
    image = draw_product(make_solid_image("orange"), (0, 0, 127, 255))
    image.paste("teal", (0, 128, 128, 256))
    framed = ImageOps.expand(image, margins, color)

    assert measure_subject_share(framed, (255, 165, 0)) == pytest.approx(0.5, abs=0.04)
    assert measure_subject_share(framed, NAVY) == pytest.approx(0.25, abs=0.04)


def test_a_backdrop_inside_black_bars_is_excluded():
    assert (
        measure_subject_share(ImageOps.expand(draw_product(make_solid_image("white")), (0, 60), "black"), NAVY) > 0.98
    )


@pytest.mark.parametrize("radius", [30, 70, 120])
def test_black_around_a_round_subject_is_not_treated_as_a_mat(radius):
    image = make_solid_image("black")
    ImageDraw.Draw(image).circle((128, 128), radius, NAVY)

    assert measure_subject_share(image, NAVY) > 0.98
