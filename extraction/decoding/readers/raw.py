"""The camera raw reader. It decodes the embedded preview, or else develops the sensor data."""

import io
from contextlib import suppress
from typing import IO, BinaryIO, cast

import rawpy
from PIL import ExifTags, Image

from extraction.decoding.base import ImageReader, LoadedPixels
from extraction.decoding.limits import UnreadableImageError, check_memory
from extraction.decoding.readers.jpeg import JpegReader

ORIENTATION_BY_FLIP = (1, 2, 4, 3, 5, 8, 6, 7)  # EXIF orientation for each LibRaw flip value.
MIN_PREVIEW_PIXELS = 600  # Longer side. With a smaller preview, the sensor data is developed instead.
DEVELOP_BYTES_PER_PIXEL = 16  # Peak memory per sensor pixel, for the worst sensor layout.


class RawReader(ImageReader):
    def __init__(self, stream: IO[bytes], container: ImageReader | None) -> None:
        """Open `stream`, or raise LibRawError if it is not a raw file. `container` is its TIFF reader, if any."""
        self.byte_count = stream.seek(0, io.SEEK_END)
        stream.seek(0)
        self.raw = rawpy.imread(cast(BinaryIO, stream))
        self.preview: JpegReader | None = None
        self.bitmap: Image.Image | None = None
        with suppress(rawpy.LibRawError):
            content = self.raw.extract_thumb().data
            if isinstance(content, bytes):
                self.preview = JpegReader(io.BytesIO(content))
            else:
                self.bitmap = Image.fromarray(content)
        self.metadata_readers = [reader for reader in (container, self.preview) if reader]
        sizes, embedded = self.raw.sizes, self.preview or self.bitmap
        self.orientation = ORIENTATION_BY_FLIP[sizes.flip]
        self.width, self.height = sizes.width // 2, sizes.height // 2
        if embedded and max(embedded.width, embedded.height) >= min(MIN_PREVIEW_PIXELS, max(self.width, self.height)):
            self.width, self.height = embedded.width, embedded.height
        else:
            self.preview = self.bitmap = None

    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        if self.preview:
            return self.preview.load_pixels(scale, max_memory - self.byte_count)
        if self.bitmap:
            return LoadedPixels(self.bitmap, None)
        sizes = self.raw.sizes
        check_memory(self.byte_count + sizes.raw_width * sizes.raw_height * DEVELOP_BYTES_PER_PIXEL, max_memory)
        try:
            developed = self.raw.postprocess(half_size=True, use_camera_wb=True, user_flip=0, gamma=(2.4, 12.92))
        except rawpy.LibRawError as error:
            raise UnreadableImageError(
                "The raw file holds no preview, and is damaged or too new. Export a JPEG."
            ) from error
        return LoadedPixels(Image.fromarray(developed.squeeze()).resize((self.width, self.height)), None)

    def read_exif(self) -> Image.Exif:
        if exif := next(filter(None, (reader.read_exif() for reader in self.metadata_readers)), None):
            return exif
        exif, shot_info = Image.Exif(), self.raw.other
        exif[ExifTags.Base.Artist] = shot_info.artist.encode().decode("latin-1")
        if shot_info.timestamp.year > 1970:
            exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = shot_info.timestamp.isoformat()
        return exif

    def read_xmp(self) -> bytes:
        return next(filter(None, (reader.read_xmp() for reader in self.metadata_readers)), b"")

    def read_iptc(self) -> bytes:
        return next(filter(None, (reader.read_iptc() for reader in self.metadata_readers)), b"")
