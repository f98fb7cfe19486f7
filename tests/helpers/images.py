"""Synthetic images and palettes for tests."""

import io

import numpy as np
from PIL import Image


def make_stripes(*colors, size=(200, 100), horizontal=False):
    """Return stripes from left to right, or top to bottom if `horizontal`. Each is a colour or (colour, share)."""
    bands = [color if isinstance(color, tuple) else (color, 1 / len(colors)) for color in colors]
    width, height = size[::-1] if horizontal else size
    image, start = Image.new("RGB", (width, height)), 0
    for color, share in bands:
        image.paste(color, (round(start * width), 0, width, height))
        start += share
    return image.transpose(Image.Transpose.TRANSPOSE) if horizontal else image


def make_scene(background, *patches, texture_box=None, size=(240, 160)):
    """Return (colour, box) `patches` on a solid `background`, with noise in `texture_box`. Boxes are in fractions."""
    image = Image.new("RGB", size, background)
    for color, box in patches:
        image.paste(color, _to_pixel_box(box, size))
    if texture_box:
        box = _to_pixel_box(texture_box, size)
        noise = np.random.default_rng(0).integers(-24, 25, (size[1] // 4 + 1, size[0] // 4 + 1, 1))
        textured = np.asarray(image) + noise.repeat(4, 0).repeat(4, 1)[: size[1], : size[0]]
        image.paste(Image.fromarray(textured.clip(0, 255).astype(np.uint8)).crop(box), box)
    return image


def _to_pixel_box(box, size):
    return tuple(round(fraction * length) for fraction, length in zip(box, size * 2, strict=True))


def encode_image(image, format="PNG", **options):
    content = io.BytesIO()
    image.save(content, format, **options)
    return content.getvalue()


def make_random_palettes(count, seed=0):
    """Return `count` palette records, each with four main colours in four shades."""
    from extraction.color.palette import CLUSTER, CLUSTER_COUNT, FULL_SHARE

    rng = np.random.default_rng(seed)
    palettes = np.zeros((count, CLUSTER_COUNT), CLUSTER)
    colors = rng.uniform(0, 255, (count, 4, 3)) * 0.6 + rng.uniform(0, 255, (count, 4, 1)) * 0.4
    palettes["rgb"] = (colors.repeat(4, 1) + rng.normal(0, 12, (count, CLUSTER_COUNT, 3))).clip(0, 255)
    for field in ("share", "subject_share"):
        palettes[field] = rng.dirichlet(np.full(4, 0.8), count).repeat(4, 1) / 4 * FULL_SHARE
    palettes["place"] = rng.integers(0, 256, (count, CLUSTER_COUNT, 3))
    return palettes
