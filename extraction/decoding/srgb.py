"""Conversion of pixels in any mode and colour space to 8-bit sRGB."""

import io
from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from PIL import Image, ImageCms

from extraction.decoding.spaces import ColorSpace

SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB"))
BAND_PIXELS = 100_000


def to_resamplable_mode(image: Image.Image) -> Image.Image:
    """Convert `image`, of at most 8 bits a channel, to a mode that can be resampled: L, LA, RGB, RGBA or CMYK."""
    if image.mode in ("1", "L", "LA"):
        mode = "LA" if image.has_transparency_data else "L"
    elif image.mode == "CMYK":
        mode = "CMYK"
    else:
        mode = "RGBA" if image.has_transparency_data else "RGB"
    return image if image.mode == mode else image.convert(mode)


def convert_to_srgb(image: Image.Image, space: bytes | ColorSpace | None) -> Image.Image:
    """Convert a resamplable `image` from `space` to sRGB: RGBA if any pixel is transparent, else RGB. May modify it."""
    alpha = None
    if image.mode.endswith("A"):
        alpha = image.getchannel("A")
        image = image.convert(image.mode.removesuffix("A"))
    if isinstance(space, bytes) and (transform := _build_transform(space, image.mode)):
        image = transform.apply(image)
    elif image.mode != "RGB":
        image = image.convert("RGB")
    if isinstance(space, ColorSpace):
        for rows in iter_row_bands(*image.size):
            box = (0, rows.start, image.width, rows.stop)
            image.paste(Image.fromarray(space.to_srgb(np.asarray(image.crop(box)))), box)
    if alpha is not None and alpha.getextrema() != (255, 255):
        image.putalpha(alpha)
    return image


def is_srgb(space: bytes | ColorSpace | None) -> bool:
    return space is None or (isinstance(space, bytes) and not _build_transform(space, "RGB"))


def iter_row_bands(width: int, height: int) -> Iterator[slice]:
    """Yield slices of rows with about BAND_PIXELS pixels each, so that float arithmetic needs little memory."""
    step = max(1, BAND_PIXELS // width)
    return (slice(top, min(top + step, height)) for top in range(0, height, step))


@lru_cache(maxsize=16)
def _build_transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """Return the transform from the ICC `profile` to sRGB, or None if it has no effect.

    Also return None if `profile` is damaged or does not match `mode`: browsers ignore such profiles too.
    """
    try:
        transform = ImageCms.buildTransform(io.BytesIO(profile), SRGB_PROFILE, mode, "RGB")
    except ImageCms.PyCMSError:
        return None
    return None if mode == "RGB" and _is_identity(transform) else transform


def _is_identity(transform: ImageCms.ImageCmsTransform) -> bool:
    """Return True if `transform` shifts colours by at most 1 level. Most embedded profiles are variants of sRGB."""
    levels = np.arange(0, 256, 17, dtype=np.uint8)
    colors = np.stack(np.meshgrid(levels, levels, levels), axis=-1).reshape(64, 64, 3)
    transformed = np.asarray(transform.apply(Image.fromarray(colors)), dtype=np.int16)
    return bool(np.abs(transformed - colors).max() <= 1)
