"""The image decoder: converts a file of any supported format to upright sRGB pixels."""

import io
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from PIL import Image, UnidentifiedImageError

from extraction.decoding import limits, srgb
from extraction.decoding.base import ImageReader
from extraction.decoding.limits import (
    MAX_BYTES,
    MAX_MEMORY_BYTES,
    MAX_PIXELS,
    MAX_SIDE_PIXELS,
    QUERY_MEMORY_BYTES,
    UnreadableImageError,
    check_byte_count,
)
from extraction.decoding.orientation import ORIENTATION_BY_ROTATION, ORIENTATION_TRANSFORMS, Box
from extraction.decoding.readers import SIGNATURE_BYTES, detect_format, open_reader
from extraction.decoding.readers.jpeg import JpegReader

__all__ = [
    "MAX_BYTES",
    "MAX_SIDE_PIXELS",
    "ORIENTATION_BY_ROTATION",
    "ORIENTATION_TRANSFORMS",
    "QUERY_MEMORY_BYTES",
    "SIGNATURE_BYTES",
    "Box",
    "DecodedImage",
    "ImageSource",
    "UnreadableImageError",
    "check_byte_count",
    "decode_image",
    "detect_format",
    "is_plain_jpeg",
    "open_image",
]

Image.MAX_IMAGE_PIXELS = MAX_PIXELS
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # `open_image` rejects such images.
warnings.filterwarnings("ignore", category=UserWarning, module=r"PIL\.")  # Warnings about damaged metadata.

ImageSource = Path | IO[bytes]
FULL_FRAME: Box = (0, 0, 1, 1)


@dataclass(frozen=True)
class DecodedImage:
    """Upright sRGB pixels (RGB, or RGBA if any is transparent), and the image's full, uncropped display size."""

    image: Image.Image
    width: int
    height: int


def decode_image(
    source: ImageSource,
    max_side: int,
    rotation: int = 0,
    crop: Box | None = None,
    max_pixels: int = MAX_PIXELS,
    max_memory: int = MAX_MEMORY_BYTES,
) -> DecodedImage:
    """Decode `source`, downscaled to at most `max_side` pixels a side. It is never upscaled.

    The EXIF orientation is applied first, then `rotation` degrees clockwise. `crop` is in fractions of the result, and
    `max_side` then applies to the crop. `max_memory` is in bytes. Of an animation, the first frame is decoded. A stream
    is read from its start and left open.
    """
    box = crop or FULL_FRAME
    if not (0 <= box[0] < box[2] <= 1 and 0 <= box[1] < box[3] <= 1):
        raise ValueError("A crop is left,top,right,bottom: fractions from 0 to 1, with left < right and top < bottom.")
    extra_orientation = ORIENTATION_BY_ROTATION[rotation % 360]
    with open_image(source, max_pixels) as reader:
        transforms = [
            ORIENTATION_TRANSFORMS[code]
            for code in (reader.orientation, extra_orientation)
            if code in ORIENTATION_TRANSFORMS
        ]
        for transform in reversed(transforms):
            box = transform.unmap_box(box)
        width, height = reader.width, reader.height
        image = _load_downscaled(reader, box, max_side, max_memory)
    del reader  # It holds the decoded pixels, and each transform makes another copy.
    for transform in transforms:
        image = image.transpose(transform.method)
        if transform.swaps_axes:
            width, height = height, width
    image.info = {}  # Otherwise saving the image would copy the file's comments and profiles.
    return DecodedImage(image, width, height)


@contextmanager
def open_image(source: ImageSource, max_pixels: int = MAX_PIXELS) -> Iterator[ImageReader]:
    """Read the header, check the limits and yield a reader. Errors, also in the block, become UnreadableImageError."""
    signature = b""
    try:
        # Given a path, Pillow memory-maps some files, and crashes if one is truncated meanwhile.
        with source.open("rb") if isinstance(source, Path) else nullcontext(source) as stream:
            check_byte_count(stream.seek(0, io.SEEK_END))
            stream.seek(0)
            signature = stream.read(SIGNATURE_BYTES)
            reader = open_reader(stream, signature)
            limits.check_dimensions(reader.width, reader.height, max_pixels)
            yield reader
    except UnreadableImageError:
        raise
    except Image.DecompressionBombError as error:
        raise limits.build_pixel_limit_error(max_pixels) from error
    except UnidentifiedImageError as error:
        message = f"The {detect_format(signature)} file is damaged, or of a kind that the decoder does not support."
        raise UnreadableImageError(message) from error
    except Exception as error:  # The readers raise nearly every type on damaged input.
        if isinstance(error, OSError) and error.errno and not signature:
            raise UnreadableImageError(f"The file cannot be read: {error.strerror}.") from error
        raise UnreadableImageError(f"The picture is damaged or cut short ({str(error).strip()}).") from error


def is_plain_jpeg(source: ImageSource) -> bool:
    """Return True if `source` is a colour JPEG whose stored pixels are already upright sRGB."""
    with open_image(source) as reader:
        if not isinstance(reader, JpegReader):
            return False
        return (
            reader.image.mode == "RGB"
            and reader.orientation not in ORIENTATION_TRANSFORMS
            and srgb.is_srgb(reader.read_color_space())
        )


def _load_downscaled(reader: ImageReader, crop: Box, max_side: int, max_memory: int) -> Image.Image:
    """Return the sRGB pixels inside `crop` at their final size. Colours are converted after downscaling, for speed."""
    left, right = _to_pixel_range(crop[0], crop[2], reader.width)
    top, bottom = _to_pixel_range(crop[1], crop[3], reader.height)
    scale = min(1, max_side / max(right - left, bottom - top))
    size = max(1, round((right - left) * scale)), max(1, round((bottom - top) * scale))
    image, space, loaded_scale = reader.load_pixels(scale, max_memory)
    if scale == loaded_scale == 1:
        return srgb.convert_to_srgb(image.crop((left, top, right, bottom)), space)
    box = (left * loaded_scale, top * loaded_scale, right * loaded_scale, bottom * loaded_scale)
    # For downscaling, Hamming is about as sharp as bicubic and reads half as many pixels.
    return srgb.convert_to_srgb(image.resize(size, Image.Resampling.HAMMING, box, reducing_gap=2.0), space)


def _to_pixel_range(start: float, end: float, length: int) -> tuple[int, int]:
    """Convert the fractions `start` and `end` of `length` to a non-empty range of pixels."""
    first = min(round(start * length), length - 1)
    return first, max(round(end * length), first + 1)
