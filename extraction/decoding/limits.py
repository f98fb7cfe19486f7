"""Size and memory limits for decoding, and the error for every file that cannot be decoded."""

MAX_BYTES = 2 * 1024**3  # A 150-megapixel TIFF with 16 bits a channel takes 0.9 GB.
MAX_PIXELS = 300_000_000
MAX_SIDE_PIXELS = 100_000  # Each row and column has an overhead that the memory estimates omit.
MAX_MEMORY_BYTES = 4_000_000_000
QUERY_MEMORY_BYTES = 500_000_000
RESERVED_BYTES = 40_000_000  # Part of either limit, for the decoders' code, row buffers and the downscaled image.


class UnreadableImageError(ValueError):
    """The file cannot be decoded as an image. The message gives the reason, and is shown to users."""


def check_byte_count(byte_count: int) -> None:
    if byte_count == 0:
        raise UnreadableImageError("The file is empty.")
    if byte_count > MAX_BYTES:
        raise UnreadableImageError(f"The file is larger than the limit of {MAX_BYTES // 1024**3} GB for one picture.")


def check_dimensions(width: int, height: int, max_pixels: int) -> None:
    if width * height > max_pixels:
        raise build_pixel_limit_error(max_pixels)
    if max(width, height) > MAX_SIDE_PIXELS:
        raise UnreadableImageError(f"The picture is longer than the limit of {MAX_SIDE_PIXELS:,} pixels.")
    if min(width, height) < 1:
        raise UnreadableImageError("The picture has no pixels.")


def build_pixel_limit_error(max_pixels: int) -> UnreadableImageError:
    return UnreadableImageError(f"The picture has more than the limit of {max_pixels / 1e6:g} megapixels.")


def fits_in_memory(required_bytes: float, max_memory: int) -> bool:
    return required_bytes + RESERVED_BYTES <= max_memory


def check_memory(required_bytes: float, max_memory: int) -> None:
    if not fits_in_memory(required_bytes, max_memory):
        raise UnreadableImageError(
            f"Reading the picture would take more than the limit of {max_memory / 1e6:,.0f} MB of memory. "
            "Save a smaller copy, or an ordinary JPEG."
        )
