"""What is stored of an image so that it is recognised after resizing, recompression, toning, rotation or cropping."""

import io
from datetime import datetime, timedelta
from typing import NamedTuple

import numpy as np
from PIL import Image

SIDE, COLOR_SIDE = 32, 4
CELL_BYTES = SIDE**2 + 3 * COLOR_SIDE**2
MINIATURE_SIDE, MINIATURE_QUALITY = 128, 85
ORIENTATION_COUNT = 8
UNKNOWN_INTERVAL = (0, 2**62)
_COSINES = (np.cos(np.pi * np.outer(np.arange(8), np.arange(SIDE) + 0.5) / SIDE) / SIDE).astype(np.float32)


class Fingerprint(NamedTuple):
    hash: int  # The signs of the 63 lowest frequencies.
    cells: bytes  # 32 x 32 grey levels by rows, then 4 x 4 colours. The index and the coarse alignment use these.
    miniature: bytes = b""  # A JPEG for verification. Empty after a purge, and in rows that release 0.2.0 stored.
    capture_time: str = ""  # ISO 8601 without a zone, with as many decimals as the file has. Empty if unknown.


def compute_fingerprint(image: Image.Image, capture_time: str = "") -> Fingerprint:
    if image.mode == "RGBA":  # As an export without transparency shows it.
        image = Image.alpha_composite(Image.new("RGBA", image.size, "white"), image)
    image = image.convert("RGB")
    small = image.resize((SIDE, SIDE), Image.Resampling.BILINEAR)
    cells = small.convert("L").tobytes() + small.reduce(SIDE // COLOR_SIDE).tobytes()
    spectrum = (_COSINES @ get_grey(cells) @ _COSINES.T).ravel()[1:]
    # In a plain image most coefficients are zero but for noise, which must not decide their bits.
    bits = spectrum > 0.1 + 0.004 * np.abs(spectrum).max()
    scale, miniature = min(1, MINIATURE_SIDE / max(image.size)), io.BytesIO()
    width, height = (max(1, round(length * scale)) for length in image.size)
    image.resize((width, height), Image.Resampling.HAMMING).save(
        miniature, "JPEG", quality=MINIATURE_QUALITY, optimize=True, comment=b""
    )
    return Fingerprint(int(bits @ (1 << np.arange(63))), cells, miniature.getvalue(), capture_time)


def get_grey(cells: bytes) -> np.ndarray:
    return np.frombuffer(cells, np.uint8, SIDE**2).reshape(SIDE, SIDE).astype(np.float32)


def get_colors(cells: bytes) -> np.ndarray:
    return np.frombuffer(cells, np.uint8, offset=SIDE**2).reshape(COLOR_SIDE, COLOR_SIDE, 3).astype(np.float32)


def orient_image(pixels: np.ndarray, orientation: int) -> np.ndarray:
    """Return `pixels` in one of the eight rotations and reflections. `orientation` 0 is the identity."""
    transposed = pixels.swapaxes(0, 1) if orientation & 4 else pixels
    return np.ascontiguousarray(transposed[:: -1 if orientation & 2 else 1, :: -1 if orientation & 1 else 1])


def parse_capture_interval(capture_time: str) -> tuple[int, int]:
    """Return the half-open interval, in microseconds, that `capture_time` denotes at its precision."""
    if not capture_time or capture_time.endswith("T00:00:00"):  # Midnight stands for a date without a time.
        return UNKNOWN_INTERVAL
    start = (datetime.fromisoformat(capture_time) - datetime.min) // timedelta(microseconds=1)
    return start, start + 10 ** max(0, 6 - len(capture_time.partition(".")[2]))


def is_same_shot(first: Fingerprint, second: Fingerprint) -> bool:
    """Return True if the capture times are equal and have a fraction of a second. Some cameras always write zeros."""
    return first.capture_time == second.capture_time and bool(first.capture_time.partition(".")[2].strip("0"))


def are_different_shots(first: Fingerprint, second: Fingerprint) -> bool:
    """Return True if the capture times differ at their common precision. An equal second proves nothing."""
    starts, ends = zip(*(parse_capture_interval(image.capture_time) for image in (first, second)), strict=True)
    return max(starts) >= min(ends)
