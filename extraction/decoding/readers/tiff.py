"""The TIFF reader, for any bit depth and layout. tifffile decodes the samples, and this module interprets them."""

import io
import logging
import math
import operator
import re
from contextlib import suppress
from itertools import islice
from typing import IO, Any

import imagecodecs
import numpy as np
import tifffile
from PIL import ExifTags, Image
from tifffile import COMPRESSION, EXTRASAMPLE, PHOTOMETRIC

from extraction.decoding import spaces, srgb
from extraction.decoding.base import ImageReader, LoadedPixels
from extraction.decoding.limits import UnreadableImageError, check_memory
from extraction.decoding.orientation import ORIENTATION_TRANSFORMS
from extraction.decoding.readers.common import PillowReader, read_exif_space

MODES = {
    PHOTOMETRIC.MINISWHITE: "L",
    PHOTOMETRIC.MINISBLACK: "L",
    PHOTOMETRIC.PALETTE: "P",
    PHOTOMETRIC.SEPARATED: "CMYK",
    **dict.fromkeys([PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR, PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB], "RGB"),
}
LAB_PHOTOMETRICS = (PHOTOMETRIC.CIELAB, PHOTOMETRIC.ICCLAB)
# With these compressions, each strip or tile is a complete image file that declares its own size.
NESTED_FORMATS = {COMPRESSION[name]: name for name in ("JPEG", "JPEG2000", "WEBP", "PNG")}
BYTE_CODECS = {COMPRESSION[name] for name in ("NONE", "LZW", "ADOBE_DEFLATE", "DEFLATE", "PACKBITS", "LZMA", "ZSTD")}
BYTE_CODECS |= {COMPRESSION.CCITTRLE, COMPRESSION.CCITT_T4, COMPRESSION.CCITT_T6}
LEAF_DATA_TAG = 34310  # Distinguishes Leaf's raw files from greyscale images.
LIBTIFF_BYTES_PER_PIXEL = 12  # The image, libtiff's own copy, and a transposed copy.
MAX_SEARCHED_PAGES = 16
FLOAT_WHITE_LEVELS = (1, 255, 65535)
XMP_ORIENTATION = re.compile(rb"tiff:Orientation(?:=[\"']|>)([1-8])")

logging.getLogger("tifffile").disabled = True  # Warnings about damaged tags.


class TiffReader(ImageReader):
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        stream.seek(0)
        self.tiff: Any = tifffile.TiffFile(stream, name="picture", is_lsm=False, is_ndpi=False, is_scanimage=False)
        self.first_page: Any = self.tiff.pages.first
        self.page: Any = self._find_full_page() if self.first_page.is_reduced else self.first_page
        self.width, self.height = int(self.page.imagewidth), int(self.page.imagelength)
        xmp_match = XMP_ORIENTATION.search(self.read_xmp())
        self.orientation = int(self._get_tag("Orientation") or (xmp_match[1] if xmp_match else 1))

    @property
    def may_be_raw(self) -> bool:
        """Whether this may be a camera raw file. Most are TIFFs with sensor data in the first page or a SubIFD."""
        tags = self.first_page.tags
        if "DNGVersion" in tags or LEAF_DATA_TAG in tags:
            return True
        if "Make" not in tags or "SubIFDs" not in tags:
            return "Make" in tags and self.first_page.photometric not in MODES
        with suppress(Exception):  # Scanners and Photoshop also write SubIFDs, but with ordinary images.
            subpages = list(islice(self.first_page.pages, MAX_SEARCHED_PAGES))
            return not (
                subpages and all("PhotometricInterpretation" in page.tags and _is_supported(page) for page in subpages)
            )
        return True

    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        check_memory(self._estimate_memory(), max_memory)
        try:
            return self._load_with_tifffile()
        except Exception:
            with suppress(Exception):
                return self._load_with_pillow(scale, max_memory)
            raise

    def _load_with_pillow(self, scale: float, max_memory: int) -> LoadedPixels:
        """Decode with Pillow's libtiff, which unlike tifffile reads old-style and planar JPEG and subsampled YCbCr."""
        page = self.page
        check_memory(self._estimate_memory() + self.width * self.height * LIBTIFF_BYTES_PER_PIXEL, max_memory)
        if page.bitspersample > 8 or page.is_subifd:  # Pillow corrupts 16-bit planes, and cannot seek to a SubIFD.
            raise NotImplementedError
        file = Image.open(self.stream, formats=["TIFF"])
        file.seek(page.index)
        orientation: Any = file.getexif().get(ExifTags.Base.Orientation)  # Pillow applies it on load; undo that.
        image = PillowReader(self.stream, file).load_pixels(scale, max_memory).image
        if inverse := ORIENTATION_TRANSFORMS.get({6: 8, 8: 6}.get(orientation, orientation)):
            image = image.transpose(inverse.method)
        return LoadedPixels(image, self._read_tag_bytes("InterColorProfile") or self._read_declared_space())

    def _load_with_tifffile(self) -> LoadedPixels:
        """Decode with tifffile, and convert the samples to 8 bits one band of rows at a time."""
        page, profile = self.page, self._read_tag_bytes("InterColorProfile")
        if not _is_supported(page):
            kind = f"{getattr(page.photometric, 'name', '?')}, {getattr(page.compression, 'name', '?')}"
            raise UnreadableImageError(f"This kind of TIFF is not supported ({kind}). Save it as RGB with LZW or ZIP.")
        if max(map(operator.add, page.dataoffsets, page.databytecounts, strict=False)) > self.tiff.filehandle.size:
            raise EOFError("the last rows are missing")
        if page.compression in NESTED_FORMATS:
            self._check_segments()
        planes = page.asarray(squeeze=False, maxworkers=1, buffersize=1024**2)[:, 0]
        samples = np.moveaxis(planes[..., 0], 0, -1) if len(planes) > 1 else planes[0]
        if samples.dtype.kind == "i":  # Samples are never negative: ImageMagick marks unsigned data as signed.
            samples = samples.view(f"u{samples.itemsize}")
        max_value = self._find_max_value(samples)
        # Apply the profile per band where needed: linear samples would lose shadow detail if first reduced to 8 bits.
        convert_early = (
            page.photometric in LAB_PHOTOMETRICS or samples.dtype.kind == "f" or self._find_alpha() is not None
        )
        image = None
        for rows in srgb.iter_row_bands(self.width, self.height):
            band = self._convert_band(samples[rows], max_value, profile if convert_early else None)
            image = image or Image.new(band.mode, (self.width, self.height), None)
            image.paste(band, (0, rows.start))
        assert image
        return LoadedPixels(image, (None if convert_early else profile) if profile else self._read_declared_space())

    def read_exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.endian, exif.bigtiff = self.tiff.byteorder, self.tiff.is_bigtiff
        exif.load_from_fp(self.stream, self.first_page.offset)
        return exif

    def read_xmp(self) -> bytes:
        return self._read_tag_bytes("XMP")

    def read_iptc(self) -> bytes:
        return self._read_tag_bytes("IPTCNAA")

    def _find_full_page(self) -> Any:
        """Return the full-resolution page. Scanners write a thumbnail first, then the image as a page or SubIFD."""
        pages: list[Any] = [
            *islice(self.tiff.pages, MAX_SEARCHED_PAGES),
            *islice(self.first_page.pages or (), MAX_SEARCHED_PAGES),
        ]
        candidates = [page for page in pages if page.photometric in MODES and not page.is_mask] or [self.first_page]
        return next((page for page in candidates if not page.is_reduced), max(candidates, key=lambda page: page.size))

    def _get_tag(self, name: str) -> Any:
        return self.page.tags.valueof(name) or self.first_page.tags.valueof(name)

    def _read_tag_bytes(self, name: str) -> bytes:
        """Return the stored bytes of tag `name`, whichever type it declares, or b"" if it is absent."""
        if not (tag := self.page.tags.get(name) or self.first_page.tags.get(name)):
            return b""
        self.stream.seek(tag.valueoffset)
        return self.stream.read(tag.valuebytecount)

    def _get_rationals(self, name: str) -> list[float]:
        pairs = self._get_tag(name) or ()
        return [numerator / (divisor or math.inf) for numerator, divisor in zip(pairs[::2], pairs[1::2], strict=False)]

    def _read_declared_space(self) -> spaces.ColorSpace | None:
        if self.page.photometric not in (PHOTOMETRIC.RGB, PHOTOMETRIC.YCBCR):
            return None
        white, primaries = self._get_rationals("WhitePoint"), self._get_rationals("PrimaryChromaticities")
        return read_exif_space(self) or spaces.space_from_chromaticities(white, primaries, None)

    def _estimate_memory(self) -> int:
        """Return the peak bytes needed: the samples, plus the larger of the decompression buffers and the output."""
        page = self.page
        buffer_bytes = (
            0 if page.is_final else 3 * math.prod(page.chunks) * page.dtype.itemsize + 2 * max(page.databytecounts)
        )
        return page.nbytes + max(buffer_bytes, self.width * self.height * (4 if self._find_alpha() is None else 8))

    def _check_segments(self) -> None:
        """Raise ValueError if a nested strip or tile is far larger than the header and the memory estimate assume."""
        page = self.page
        segments: Any = self.tiff.filehandle.read_segments(page.dataoffsets, page.databytecounts, buffersize=1024**2)
        for content, _ in segments:
            if content:
                width, height = Image.open(io.BytesIO(content), formats=[NESTED_FORMATS[page.compression]]).size
                if width * height > 2 * math.prod(page.chunks):
                    raise ValueError("a strip is larger than the header says")

    def _find_alpha(self) -> int | None:
        """Return the index of alpha among the extra samples. Others are selections, spot colours or infrared scans."""
        page = self.page
        if page.photometric == PHOTOMETRIC.RGB and page.samplesperpixel == 4 and "ExtraSamples" not in page.tags:
            return 0  # OpenCV has written alpha without the tag.
        return next((index for index, kind in enumerate(page.extrasamples) if kind != EXTRASAMPLE.UNSPECIFIED), None)

    def _find_max_value(self, samples: np.ndarray) -> float:
        """Return the sample value of white. For floats it is usually 1, but some programs keep an integer range."""
        if samples.dtype.kind == "f":
            median = np.median(np.nan_to_num(samples[::8, ::8].max(axis=-1)))
            return next((level for level in FLOAT_WHITE_LEVELS if median <= 4 * level), FLOAT_WHITE_LEVELS[-1])
        return 2**self.page.bitspersample - 1

    def _convert_band(self, samples: np.ndarray, max_value: float, profile: bytes | None) -> Image.Image:
        """Convert rows of `samples` to an 8-bit image: in sRGB if `profile` is given, else in the file's own space."""
        page, mode, alpha = self.page, MODES[self.page.photometric], self._find_alpha()
        colors, opacity = samples[..., : len(mode)], None
        if alpha is not None:
            opacity = samples[..., len(mode) + alpha]
            if EXTRASAMPLE.ASSOCALPHA in page.extrasamples and page.photometric not in LAB_PHOTOMETRICS and mode != "P":
                colors = colors * (max_value / np.where(opacity > 0, opacity, max_value))[..., None]
        if page.photometric in LAB_PHOTOMETRICS:
            image, profile = Image.fromarray(self._convert_lab(colors, max_value)), None
        elif mode == "P":
            palette = page.colormap.T
            image = Image.fromarray(_to_uint8(palette, 65535 if palette.max() > 255 else 255)[np.intp(colors[..., 0])])
        else:
            if profile and samples.dtype.kind == "f" and mode == "RGB":
                with suppress(imagecodecs.CmsError):
                    normalized = np.ascontiguousarray(np.nan_to_num(colors) / max_value, np.float32)
                    color_models: Any = {"colorspace": "rgb", "outcolorspace": "rgb"}
                    colors = max_value * imagecodecs.cms_transform(
                        normalized, profile, srgb.SRGB_PROFILE.tobytes(), **color_models
                    )
                    profile = None
            levels = _to_uint8(colors, max_value)
            if page.photometric == PHOTOMETRIC.MINISWHITE:
                levels = ~levels
            if page.photometric == PHOTOMETRIC.YCBCR and page.compression != COMPRESSION.JPEG:
                mode = "YCbCr"
            image = srgb.to_resamplable_mode(Image.frombytes(mode, levels.shape[1::-1], levels.tobytes()))
        if profile or opacity is not None:
            image = srgb.convert_to_srgb(image, profile)
        if opacity is not None:
            image.putalpha(Image.fromarray(_to_uint8(opacity, max_value)))
        return image

    def _convert_lab(self, colors: np.ndarray, max_value: float) -> np.ndarray:
        """Convert Lab samples to uint8 sRGB. The white point is D50, as in Photoshop, unless the file declares one."""
        lab = colors.astype(np.float32)
        if colors.dtype.kind != "f":
            level_count = 2**self.page.bitspersample
            lab[..., 0] *= 100 / max_value
            shifted = (
                lab[..., 1:]
                if self.page.photometric == PHOTOMETRIC.ICCLAB
                else (lab[..., 1:] + level_count / 2) % level_count
            )
            lab[..., 1:] = shifted * (256 / level_count) - 128
        white = self._get_rationals("WhitePoint")
        return spaces.lab_to_srgb(lab, (white[0], white[1]) if len(white) == 2 and min(white) > 0 else spaces.D50)


def _is_supported(page: Any) -> bool:
    return page.photometric in MODES and page.compression in (*NESTED_FORMATS, *BYTE_CODECS)


def _to_uint8(samples: np.ndarray, max_value: float) -> np.ndarray:
    if samples.dtype.kind == "u" and max_value in (255, 65535):
        return (samples if max_value == 255 else samples >> 8).astype(np.uint8, copy=False)
    return (np.nan_to_num(samples.astype(np.float32)).clip(0, max_value) * (255 / max_value) + 0.5).astype(np.uint8)
