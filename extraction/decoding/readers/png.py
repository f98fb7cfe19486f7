"""The PNG reader. It handles PNG's chunks for the colour space, the transparent colour and metadata."""

import struct
from collections.abc import Iterator

from PIL import Image, PngImagePlugin

from extraction.decoding import spaces
from extraction.decoding.base import LoadedPixels
from extraction.decoding.readers.common import PillowReader
from extraction.decoding.spaces import ColorSpace


class PngReader(PillowReader):
    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        info = self.image.info
        if "transparency" in info and self.image.tile and self.image.tile[0].args == "RGB;16B":
            # Pillow reduces 16-bit pixels to 8 bits, but not the transparent colour.
            info["transparency"] = tuple(channel >> 8 for channel in info["transparency"])
        return super().load_pixels(scale, max_memory)

    def read_color_space(self) -> bytes | ColorSpace | None:
        for name, _ in self._iter_chunks():
            if name == b"cICP":  # It takes precedence over an ICC profile, which cannot describe HDR.
                return spaces.space_from_code_points(*self.stream.read(2))
            if name == b"IDAT":
                break
        return super().read_color_space()

    def read_declared_space(self) -> ColorSpace | None:
        info = self.image.info
        if "srgb" in info or "chromaticity" not in info:
            return super().read_declared_space()
        gamma = 1 / info["gamma"] if info.get("gamma") else None
        return spaces.space_from_chromaticities(info["chromaticity"][:2], info["chromaticity"][2:], gamma)

    def read_exif(self) -> Image.Exif:
        exif = Image.Exif()
        exif.load(self.image.info.get("exif") or self._read_raw_profile("exif"))
        return exif

    def read_xmp(self) -> bytes:
        return super().read_xmp() or self._read_metadata_chunks().get("xmp") or self._read_raw_profile("xmp")

    def read_iptc(self) -> bytes:
        return self._read_raw_profile("iptc")

    def _read_raw_profile(self, name: str) -> bytes:
        """Return the metadata block `name`. ImageMagick and Exiv2 store it as hex text, after a name and a length."""
        info = self.image.info | self._read_metadata_chunks()
        return info.get(name) or bytes.fromhex("".join(info.get(f"Raw profile type {name}", "").split()[2:]))

    def _read_metadata_chunks(self) -> dict:
        """Parse all text and EXIF chunks, including those after the pixels, which Pillow reads only on decoding."""
        reader = PngImagePlugin.PngStream(self.stream)
        for name, length in self._iter_chunks():
            if name in (b"tEXt", b"zTXt", b"iTXt", b"eXIf"):
                reader.call(name, self.stream.tell(), length)
        return reader.im_info

    def _iter_chunks(self) -> Iterator[tuple[bytes, int]]:
        """Yield each chunk's type and length, with the stream positioned at its data."""
        start = 8
        while self.stream.seek(start) + 8 <= self.byte_count:
            length, name = struct.unpack(">I4s", self.stream.read(8))
            if name == b"IEND":
                return
            yield name, length
            start += length + 12
