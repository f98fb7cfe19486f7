"""Format detection by file signature, and selection of the reader. Slow libraries are imported lazily."""

from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from typing import IO

from PIL import Image

from extraction.decoding.base import ImageReader
from extraction.decoding.limits import UnreadableImageError
from extraction.decoding.readers.avif import AvifReader
from extraction.decoding.readers.common import PillowReader
from extraction.decoding.readers.heif import HeifReader
from extraction.decoding.readers.jpeg import JpegReader
from extraction.decoding.readers.png import PngReader

SIGNATURES = (  # Format name, byte offset, and the alternative signatures at that offset.
    ("JPEG", 0, (b"\xff\xd8\xff",)),
    ("PNG", 0, (b"\x89PNG",)),
    ("WebP", 8, (b"WEBP",)),
    ("AVIF", 4, (b"ftypavif", b"ftypavis")),
    ("HEIC", 4, (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")),
    ("TIFF", 0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    ("GIF", 0, (b"GIF8",)),
    ("BMP", 0, (b"BM",)),
    ("PSD", 0, (b"8BPS",)),
    ("raw", 0, (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"FOVb", b"\0MRM", b"II\x1a\0\0\0HEAPCCDR")),
    ("raw", 4, (b"ftypcrx ",)),
)
SIGNATURE_BYTES = 48
RAW_TIFF_SIGNATURES = (b"CR\2", b"IIII", b"MMMM")  # Canon's and Phase One's, which follow a TIFF header.
PILLOW_READERS = {"PNG": PngReader, "AVIF": AvifReader}
HAS_HEIC = find_spec("pillow_heif") is not None


def detect_format(head: bytes) -> str | None:
    """Return the name of the image format that a file's first SIGNATURE_BYTES indicate, or None."""
    name = next((name for name, offset, prefixes in SIGNATURES if head.startswith(prefixes, offset)), None)
    return "AVIF" if name == "HEIC" and b"avif" in head else name  # Both may have the major brand "mif1".


def open_reader(stream: IO[bytes], head: bytes) -> ImageReader:
    """Parse the header of `stream`, whose first bytes are `head`, and return the reader for its format."""
    match name := detect_format(head):
        case None:
            raise UnreadableImageError(
                "The file is not a picture in a supported format "
                "(JPEG, PNG, WebP, AVIF, HEIC, TIFF, GIF, BMP, PSD or camera raw)."
            )
        case "JPEG":
            return JpegReader(stream)
        case "TIFF":
            from extraction.decoding.readers.tiff import TiffReader

            tiff = TiffReader(stream)
            return ((tiff.may_be_raw or head.startswith(RAW_TIFF_SIGNATURES, 8)) and _open_raw(stream, tiff)) or tiff
        case "raw":
            if raw := _open_raw(stream, None):
                return raw
            raise UnreadableImageError(
                "The raw file is damaged, or from a camera that is not supported. Export a JPEG."
            )
        case "PSD":
            from extraction.decoding.readers.photoshop import PhotoshopReader

            return PhotoshopReader(stream)
        case "HEIC":
            if not HAS_HEIC:
                raise UnreadableImageError("HEIC pictures need the heic extra: pip install 'stock-colorsearch[heic]'.")
            _register_heic()
            return HeifReader(stream, Image.open(stream, formats=["HEIF"]))
        case _:
            return PILLOW_READERS.get(name, PillowReader)(stream, Image.open(stream, formats=[name.upper()]))


def _open_raw(stream: IO[bytes], container: ImageReader | None) -> ImageReader | None:
    from rawpy import LibRawError

    from extraction.decoding.readers.raw import RawReader

    with suppress(LibRawError):
        return RawReader(stream, container)
    return None


@cache
def _register_heic() -> None:
    import pillow_heif

    pillow_heif.register_heif_opener(thumbnails=False, depth_images=False, aux_images=False)
