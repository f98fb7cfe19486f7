"""Rendering of one photo for download: in sRGB, at the granted size, optionally cropped, with metadata."""

import io
import tempfile
from contextlib import suppress
from pathlib import PurePath
from typing import Any, NamedTuple

import regex
from PIL import Image

from colorsearch.delivery.access import DownloadGrant
from colorsearch.delivery.files import jpeg, metadata
from colorsearch.delivery.files.watermark import apply_watermark
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import open_original
from extraction.decoding import decode_image, is_plain_jpeg

MAX_SIDE_PIXELS = 65_500  # libjpeg's maximum.
JPEG_QUALITY = 95
MAX_NAME_BYTES = 120  # File systems allow 255.


class ImageSize(NamedTuple):
    width: int
    height: int


class AspectCrop(NamedTuple):
    """The largest box with the aspect ratio `shape`, at `position` from left or top (0) to right or bottom (1)."""

    shape: ImageSize
    position: float

    def compute_box(self, size: ImageSize) -> tuple[int, int, int, int]:
        width = max(min(size.width, size.height * self.shape.width // self.shape.height), 1)
        height = max(min(size.height, size.width * self.shape.height // self.shape.width), 1)
        left, top = round((size.width - width) * self.position), round((size.height - height) * self.position)
        return left, top, left + width, top + height


class EncodedImage(NamedTuple):
    name: str
    content: bytes
    size: ImageSize


def compute_size(photo: Photo, full_size: bool) -> ImageSize:
    scale = min(
        1, (MAX_SIDE_PIXELS if full_size else renditions.SIDE_PIXELS["preview"]) / max(photo.width, photo.height)
    )
    return ImageSize(max(1, round(photo.width * scale)), max(1, round(photo.height * scale)))


def render_download(
    photo: Photo, fields: dict, grant: DownloadGrant, crop: AspectCrop | None = None, flatten: bool = False
) -> EncodedImage:
    """Render `photo` as JPEG, or as PNG if it has alpha and `flatten` is False. Raises UnreadableImageError."""
    if not (crop or grant.watermark) and (content := _copy_jpeg(photo, fields, grant.full_size)):
        size, suffix = compute_size(photo, grant.full_size), "jpg"
    else:
        image = _decode_photo(photo, grant.full_size)
        image = apply_watermark(image, grant.watermark) if grant.watermark else image
        image = image.crop(crop.compute_box(ImageSize(*image.size))) if crop else image
        size = ImageSize(*image.size)
        if image.mode == "RGBA" and not flatten:
            content, suffix = _encode_image(image, "PNG", compress_level=3, **metadata.build_png_options(fields)), "png"
        else:
            content, suffix = _encode_jpeg(image, fields), "jpg"
    subject = slugify_name(fields["title"] or PurePath(fields["filename"]).stem, MAX_NAME_BYTES)
    parts = [
        subject or "photo",
        slugify_name(fields["credit"], MAX_NAME_BYTES // 2),
        photo.id,
        f"{size.width}x{size.height}",
    ]
    return EncodedImage(f"{'-'.join(str(part) for part in parts if part)}.{suffix}", content, size)


def render_watermarked_preview(photo: Photo, text: str) -> bytes:
    preview = _decode_photo(photo, full_size=False)
    return _encode_image(apply_watermark(preview, text), str(preview.format), quality=85, method=0)


def slugify_name(text: str, max_bytes: int = MAX_NAME_BYTES) -> str:
    """Return the words of `text`, in any script, joined by hyphens: safe for file systems, shells and headers."""
    name = "-".join(regex.findall(r"[\p{L}\p{M}\p{N}]+", text.lower()))
    return name.encode()[:max_bytes].decode(errors="ignore").rstrip("-")


def _copy_jpeg(photo: Photo, fields: dict, full_size: bool) -> bytes:
    """Return a plain JPEG with only its metadata replaced, which is fast and lossless, or b"" for other files."""
    with open_original(photo) if full_size else io.BytesIO(renditions.read_rendition(photo, "preview")) as source:
        if not (full_size and photo.rotation) and is_plain_jpeg(source):
            source.seek(0)
            with suppress(ValueError):  # The caller falls back to decoding it.
                return jpeg.replace_metadata(source.read(), metadata.build_jpeg_segments(fields))
    return b""


def _decode_photo(photo: Photo, full_size: bool) -> Image.Image:
    if not full_size:
        return Image.open(io.BytesIO(renditions.read_rendition(photo, "preview")))
    with open_original(photo) as original:
        return decode_image(original, MAX_SIDE_PIXELS, photo.rotation).image


def _encode_jpeg(image: Image.Image, fields: dict) -> bytes:
    if image.mode == "RGBA":
        foreground, image = image, Image.new("RGB", image.size, "white")
        image.paste(foreground, mask=foreground)
    content = _encode_image(image, "JPEG", quality=JPEG_QUALITY, subsampling="4:4:4")
    return jpeg.replace_metadata(content, metadata.build_jpeg_segments(fields))


def _encode_image(image: Image.Image, format: str, **options: Any) -> bytes:
    """Encode `image` via a file, as Pillow holds the GIL while it writes a JPEG to memory, which stalls searches."""
    with tempfile.TemporaryFile() as file:
        image.save(file, format, **options)
        file.seek(0)
        return file.read()
