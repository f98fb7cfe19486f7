"""Lossless replacement of a JPEG's metadata."""

import numpy as np

START, END = b"\xff\xd8", b"\xff\xd9"
APP1, APP2, APP13, ADOBE, SCAN = 0xE1, 0xE2, 0xED, 0xEE, 0xDA
TABLES = {0xC4, 0xDB, 0xDD}  # Huffman codes, quantisation and the restart interval.
FRAMES = set(range(0xC0, 0xD0))
ADOBE_BYTES = 16  # An Adobe segment of this length contains only the colour transform.
MAX_SEGMENT_BYTES = 65_533


def build_segment(marker: int, content: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(content) + 2).to_bytes(2) + content


def replace_metadata(jpeg: bytes, segments: list[bytes]) -> bytes:
    """Return the first image in `jpeg`, without the videos or depth maps that phones append, with new metadata.

    Raises ValueError if the image has no end marker or runs into other data.
    """
    chunks: list[bytes | memoryview] = [START, *segments]
    starts, end, in_scan = _find_markers(jpeg), len(START), False
    while (index := starts.searchsorted(end)) < len(starts):
        start = int(starts[index])
        marker = jpeg[start + 1]
        if in_scan:  # A scan has no stated length: it lasts until the next marker.
            chunks.append(memoryview(jpeg)[end:start])
        if marker == END[1]:
            return b"".join([*chunks, END])
        if in_scan and marker not in {SCAN, *TABLES}:
            break
        end, in_scan = start + 2 + int.from_bytes(jpeg[start + 2 : start + 4]), marker == SCAN
        if in_scan or marker in TABLES | FRAMES or (marker == ADOBE and end - start == ADOBE_BYTES):
            chunks.append(memoryview(jpeg)[start:end])
    raise ValueError("The JPEG is cut short.")


def _find_markers(jpeg: bytes) -> np.ndarray:
    """Return the offsets of possible markers. Uses NumPy, as a regex would hold the GIL and block searches."""
    content = np.frombuffer(jpeg, np.uint8)
    starts = np.flatnonzero(content[:-1] == 0xFF)
    codes = content[starts + 1]
    return starts[(codes != 0) & (codes != 0xFF) & (codes & 0xF8 != 0xD0)]  # Skip data, padding and restarts.
