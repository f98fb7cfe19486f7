"""Display palettes merge the shades of one colour, and retain small accents."""

import io

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageDraw, ImageOps
from skimage import data

from extraction.color.display_palette import MAX_SWATCHES, build_display_palette
from extraction.color.palette import extract_palette

PHOTOS = [data.astronaut, data.rocket]


def compress_as_jpeg(image):
    file = io.BytesIO()
    image.convert("RGB").save(file, "JPEG", quality=80)
    return Image.open(file)


def extract_swatches(image):
    return build_display_palette(extract_palette(compress_as_jpeg(image)))


def sum_shares_near(palette, color):
    differences = [
        np.abs(np.subtract(ImageColor.getrgb(swatch["hex"]), ImageColor.getrgb(color))).max() for swatch in palette
    ]
    return sum(swatch["share"] for swatch, difference in zip(palette, differences, strict=True) if difference < 45)


def draw_spot(image, color, share):
    radius = (share * image.width * image.height / np.pi) ** 0.5
    ImageDraw.Draw(image).circle((image.width * 0.6, image.height * 0.4), radius, color)
    return image


def test_shades_of_red_merge_into_one_swatch():
    image = ImageOps.colorize(Image.linear_gradient("L"), "#8c1010", "#f03428")
    image.paste("#2050c0", (0, 0, 77, 256))

    palette = extract_swatches(image)

    assert sum_shares_near(palette[:1], "#c4241e") == pytest.approx(0.7, abs=0.03)
    assert sum_shares_near(palette[1:2], "#2050c0") == pytest.approx(0.3, abs=0.03)


def test_an_all_white_photo_is_white():
    assert extract_swatches(Image.new("RGB", (300, 200), "white")) == [{"hex": "#ffffff", "share": 1.0}]


def test_a_fully_transparent_image_has_no_colors():
    assert build_display_palette(extract_palette(Image.new("RGBA", (30, 20)))) == []


@pytest.mark.parametrize("photo", [*PHOTOS, data.coffee, data.chelsea])
def test_a_two_percent_accent_is_listed_in_a_busy_photo(photo):
    palette = extract_swatches(draw_spot(Image.fromarray(photo()), "#20c040", 0.02))

    assert sum_shares_near(palette, "#20c040") == pytest.approx(0.02, abs=0.006)
    assert len(palette) <= MAX_SWATCHES
    assert sum(swatch["share"] for swatch in palette) == pytest.approx(1, abs=0.005)


def test_a_tiny_sun_is_listed_in_a_sunset():
    sky = ImageOps.colorize(Image.linear_gradient("L"), "#200800", "#d06010")

    assert sum_shares_near(extract_swatches(draw_spot(sky, "#ffe030", 0.008)), "#ffe030") == pytest.approx(
        0.008, abs=0.003
    )
