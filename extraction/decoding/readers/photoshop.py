"""The PSD and PSB reader. It decodes the merged image that Photoshop saves with the layers."""

import io
import logging
import warnings
from typing import IO, Any

import numpy as np
from PIL import Image
from psd_tools import PSDImage
from psd_tools.compression import PSDDecompressionWarning
from psd_tools.constants import Compression, Resource
from psd_tools.psd.color_mode_data import ColorModeData
from psd_tools.psd.header import FileHeader
from psd_tools.psd.image_resources import ImageResources

from extraction.decoding import srgb
from extraction.decoding.base import ImageReader, LoadedPixels
from extraction.decoding.limits import UnreadableImageError, check_memory

MATTE_BYTES_PER_PIXEL = 32  # Memory for removing the white matte from transparent pixels.

logging.getLogger("psd_tools").setLevel(logging.ERROR)  # Warnings about unknown layer types.
warnings.filterwarnings("error", category=PSDDecompressionWarning)  # Otherwise a damaged channel decodes as black.


class PhotoshopReader(ImageReader):
    def __init__(self, stream: IO[bytes]) -> None:
        self.stream = stream
        stream.seek(0)
        self.header: Any = FileHeader.read(stream)
        ColorModeData.read(stream)
        self.resources = ImageResources.read(stream)
        self.width, self.height = self.header.width, self.header.height

    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        channel_count = self.header.channels
        pixel_bytes = channel_count * (1 + 2 * self.header.depth / 8) + (
            8 if channel_count in (1, 3) else MATTE_BYTES_PER_PIXEL
        )
        check_memory(2 * self.stream.seek(0, io.SEEK_END) + self.width * self.height * pixel_bytes, max_memory)
        self.stream.seek(0)
        document = PSDImage.open(self.stream, max_alloc_bytes=max_memory)
        self._check_length(document.low_level.image_data)
        if not (image := document.topil(apply_icc=False)):
            raise UnreadableImageError(
                "The Photoshop file holds no merged picture. Save it with Maximize Compatibility."
            )
        return LoadedPixels(srgb.to_resamplable_mode(image), self._get_resource(Resource.ICC_PROFILE) or None)

    def read_exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.load(self._get_resource(Resource.EXIF_DATA_1))
        return exif

    def read_xmp(self) -> bytes:
        return self._get_resource(Resource.XMP_METADATA)

    def read_iptc(self) -> bytes:
        return self._get_resource(Resource.IPTC_NAA)

    def _check_length(self, merged: Any) -> None:
        """Raise EOFError if the `merged` image data is truncated. psd-tools would pad it with black."""
        header, expected_bytes = self.header, 0
        row_count = header.channels * header.height
        if merged.compression == Compression.RAW:
            expected_bytes = row_count * ((header.width * header.depth + 7) // 8)
        elif merged.compression == Compression.RLE:  # The row lengths come first, and are wider in a PSB.
            lengths = np.frombuffer(merged.data, f">u{2 * header.version}", row_count)
            expected_bytes = lengths.nbytes + int(lengths.sum())
        if len(merged.data) < expected_bytes:
            raise EOFError("the last rows are missing")

    def _get_resource(self, key: Resource) -> bytes:
        return self.resources.get_data(key, b"")
