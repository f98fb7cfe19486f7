"""A text watermark, tiled across the image so that every crop contains it."""

import cmath
import math
from functools import lru_cache
from itertools import product

from anyascii import anyascii
from PIL import Image, ImageDraw, ImageFont

FONT_SIZE_RATIO = 0.032  # Fraction of the longer side. Chosen empirically, as are the values below.
MIN_FONT_PIXELS = 12
SLANT_DEGREES = 24
FILL, OUTLINE = (255, 255, 255, 105), (0, 0, 0, 45)  # One of the two is visible on any background.


def apply_watermark(image: Image.Image, text: str) -> Image.Image:
    height = max(round(max(image.size) * FONT_SIZE_RATIO), MIN_FONT_PIXELS)
    return Image.alpha_composite(image.convert("RGBA"), _draw_pattern(text, height, image.size)).convert(image.mode)


@lru_cache(maxsize=4)
def _draw_pattern(text: str, letter_height: int, size: tuple[int, int]) -> Image.Image:
    """Return an RGBA image of `size` with slanted, staggered rows of `text`, laid out from the centre."""
    unrotated, pattern = _draw_text(text, letter_height), Image.new("RGBA", size)
    stamp = unrotated.rotate(SLANT_DEGREES, Image.Resampling.BICUBIC, expand=True)
    x_step, y_step = unrotated.width + 3 * letter_height, 5 * letter_height
    radius, rotation = math.hypot(*size) / 2, cmath.rect(1, -math.radians(SLANT_DEGREES))
    row_count, column_count = math.ceil(radius / y_step), math.ceil(radius / x_step) + 1
    for row, column in product(range(-row_count, row_count + 1), range(-column_count, column_count + 1)):
        offset = complex((column + row % 2 / 2) * x_step, row * y_step) * rotation
        left, top = (size[0] - stamp.width) / 2 + offset.real, (size[1] - stamp.height) / 2 + offset.imag
        if -stamp.width < left < size[0] and -stamp.height < top < size[1]:
            pattern.alpha_composite(stamp, (round(left), round(top)))
    return pattern


def _draw_text(text: str, letter_height: int) -> Image.Image:
    text = anyascii(text).strip() or "Preview"  # Pillow's default font has only ASCII letters.
    font, stroke = ImageFont.load_default(letter_height), max(letter_height // 24, 1)
    left, top, right, bottom = font.getbbox(text, stroke_width=stroke)
    stamp = Image.new("RGBA", (int(right - left), int(bottom - top)))
    ImageDraw.Draw(stamp).text((-left, -top), text, FILL, font, stroke_width=stroke, stroke_fill=OUTLINE)
    return stamp
