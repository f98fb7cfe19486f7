"""The JPEG reader. It decodes at a reduced scale, and accepts files that lack the end-of-image marker."""

import io
import re
from typing import IO, Any

from PIL import Image
from PIL.JpegImagePlugin import JpegImageFile

from extraction.decoding.base import LoadedPixels
from extraction.decoding.limits import check_memory, fits_in_memory
from extraction.decoding.readers.common import MODE_BYTES, PillowReader

SCALE_DIVISORS = (1, 2, 4, 8)
END_OF_SCAN = re.compile(rb"\xff[^\x00\xd0-\xd7\xff]")
RESTART_MARKERS, END_MARKER = [bytes([0xFF, 0xD0 + number]) for number in range(8)], b"\xff\xd9"


class JpegReader(PillowReader):
    image: Any

    def __init__(self, stream: IO[bytes]) -> None:
        stream.seek(0)
        image = JpegImageFile(stream)  # In an MPO file, this is the first image.
        self.scan_start = stream.tell()
        super().__init__(stream, image)
        stream.seek(max(0, self.scan_start - 8 - 2 * image.layers))  # The scan header, if it lists every channel.
        self.is_single_scan = stream.read(2) == b"\xff\xda" and not self.image.info.get("progressive")

    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        """Decode at the smallest sufficient scale, or a smaller one if that would exceed `max_memory` bytes."""
        min_divisor = max(divisor for divisor in SCALE_DIVISORS if divisor == 1 or divisor * scale <= 1)
        divisor = next(
            (d for d in SCALE_DIVISORS if d >= min_divisor and fits_in_memory(self._estimate_memory(d), max_memory)),
            SCALE_DIVISORS[-1],
        )
        check_memory(self._estimate_memory(divisor), max_memory)
        space = self.read_color_space()
        try:
            return _load_scaled(self.image, divisor)._replace(space=space)
        except OSError as error:
            if error.errno:
                raise
            error_message = str(error)
        self.image.im = None
        # Missing later scans hold detail that would go undetected at a reduced scale.
        divisor = divisor if self.is_single_scan else 1
        check_memory(4 * self._estimate_memory(divisor) + 3 * self.byte_count, max_memory)
        if not (pixels := self._load_unterminated(divisor)):
            raise OSError(error_message)
        return pixels._replace(space=space)

    def _estimate_memory(self, divisor: int) -> float:
        """Return the bytes needed at scale 1/`divisor`. A multi-scan file keeps all of its 2-byte coefficients."""
        sampling_factors = [horizontal * vertical for _, horizontal, vertical, _ in self.image.layer]
        coefficient_bytes = 0 if self.is_single_scan else 2 * sum(sampling_factors) / max(sampling_factors)
        return self.width * self.height * (coefficient_bytes + MODE_BYTES[self.image.mode] / divisor**2)

    def _load_unterminated(self, divisor: int) -> LoadedPixels | None:
        """Decode a file without an end marker, as phones save panoramas. Return None if pixel data is missing.

        The data is decoded with two different paddings. If it is complete, the results are equal.
        """
        self.stream.seek(0)
        content = self.stream.read()
        if self.is_single_scan and (trailer := END_OF_SCAN.search(content, self.scan_start)):
            content = content[: trailer.start()]
        paddings = (
            b"".join(filler * 64 + marker for marker in [*RESTART_MARKERS, END_MARKER]) for filler in (b"\0", b"\xaa")
        )
        first, second = (_load_scaled(JpegImageFile(io.BytesIO(content + padding)), divisor) for padding in paddings)
        return first if first.image.tobytes() == second.image.tobytes() else None


def _load_scaled(image: Image.Image, divisor: int) -> LoadedPixels:
    """Decode `image` at scale 1/`divisor` (1, 2, 4 or 8) with Pillow's draft mode, which is much faster."""
    full_width = image.width
    draft = divisor > 1 and image.draft(None, (max(1, image.width // divisor), max(1, image.height // divisor)))
    image.load()
    return LoadedPixels(image, None, draft[1][2] / full_width if draft else 1)
