"""The interface that the reader of each image format implements."""

from abc import ABC, abstractmethod
from typing import NamedTuple

from PIL import Image

from extraction.decoding.spaces import ColorSpace


class LoadedPixels(NamedTuple):
    image: Image.Image  # In a mode that can be resampled: L, LA, RGB, RGBA or CMYK.
    space: bytes | ColorSpace | None  # Bytes are an ICC profile, and None is sRGB.
    scale: float = 1  # Size of `image` relative to the stored size.


class ImageReader(ABC):
    """An open image file whose header has been read. Its size is as stored, before `orientation` is applied."""

    width: int
    height: int
    orientation: int = 1

    @abstractmethod
    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        """Decode the pixels within `max_memory` bytes. Call it only once.

        `scale` is the fraction of the stored size that the caller needs; a reader may use it to decode fewer pixels.
        """

    @abstractmethod
    def read_exif(self) -> Image.Exif: ...

    @abstractmethod
    def read_xmp(self) -> bytes: ...

    @abstractmethod
    def read_iptc(self) -> bytes: ...
