"""The base reader for all formats that Pillow decodes."""

import io
from contextlib import suppress
from typing import IO

import numpy as np
from PIL import ExifTags, Image
from PIL.ImageFile import ImageFile

from extraction.decoding import spaces, srgb
from extraction.decoding.base import ImageReader, LoadedPixels
from extraction.decoding.limits import check_memory
from extraction.decoding.orientation import read_exif_orientation
from extraction.decoding.spaces import ColorSpace

# Peak memory in bytes per pixel, measured with benchmarks/decoding/memory.py.
MODE_BYTES = {"1": 2, "L": 1, "P": 5, "RGB": 4, "CMYK": 4, "I;16": 8}
TRANSPARENT_BYTES = 8
CODEC_BYTES = {"WEBP": 13, "AVIF": 13, "HEIF": 4}  # These codecs also keep the whole file in memory.
IPTC_RESOURCE = 0x0404
Tag = ExifTags.Base


class PillowReader(ImageReader):
    def __init__(self, stream: IO[bytes], image: ImageFile) -> None:
        self.stream, self.image, self.byte_count = stream, image, stream.seek(0, io.SEEK_END)
        self.width, self.height = self.image.size
        self.orientation = read_exif_orientation(self.image.info.get("exif") or b"")

    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        image, space = self.image, self.read_color_space()
        pixel_bytes = MODE_BYTES.get(image.mode, 4) + TRANSPARENT_BYTES * image.has_transparency_data
        codec_bytes = CODEC_BYTES.get(image.format or "", 0) * (3 if image.info.get("bit_depth", 8) > 8 else 1)
        check_memory(
            self.width * self.height * (pixel_bytes + codec_bytes) + 2 * self.byte_count * bool(codec_bytes), max_memory
        )
        image.load()
        return LoadedPixels(
            _convert_16_bit_gray(image) if image.mode.startswith("I") else srgb.to_resamplable_mode(image), space
        )

    def read_color_space(self) -> bytes | ColorSpace | None:
        """Return the ICC profile, or else the space declared by other means. None means sRGB."""
        return self.image.info.get("icc_profile") or self.read_declared_space()

    def read_declared_space(self) -> ColorSpace | None:
        """Return the colour space that the file declares without an ICC profile, or None for sRGB."""
        return read_exif_space(self)

    def read_exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.load(self.image.info.get("exif") or b"")
        return exif

    def read_xmp(self) -> bytes:
        return self.image.info.get("xmp") or b""

    def read_iptc(self) -> bytes:
        return self.image.info.get("photoshop", {}).get(IPTC_RESOURCE, b"")


def read_exif_space(reader: ImageReader) -> ColorSpace | None:
    """Return the colour space in the EXIF data, or None for sRGB.

    Cameras embed no profile. They mark Adobe RGB as the DCF standard specifies, or by a non-standard ColorSpace value.
    """
    with suppress(Exception):  # Damaged EXIF must not prevent decoding.
        exif = reader.read_exif()
        exif_ifd = exif.get_ifd(ExifTags.IFD.Exif)
        if (code := exif_ifd.get(Tag.ColorSpace)) == 1:
            return None
        if code == 2 or (ExifTags.IFD.Interop in exif_ifd and exif.get_ifd(ExifTags.IFD.Interop).get(1) == "R03"):
            return spaces.ADOBE_RGB
        return spaces.space_from_chromaticities(
            exif[Tag.WhitePoint], exif[Tag.PrimaryChromaticities], exif_ifd.get(Tag.Gamma)
        )
    return None


def _convert_16_bit_gray(source: Image.Image) -> Image.Image:
    """Scale 16-bit greyscale to 8 bits. Pillow's own conversion clips values above 255 to white."""
    values = np.asarray(source)
    image = Image.fromarray((values >> 8).astype(np.uint8))
    if "transparency" in source.info:
        image.putalpha(Image.fromarray(values != source.info["transparency"]))
    return image
