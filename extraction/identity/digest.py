"""A digest of an image file without its metadata. Nothing is decoded, so it costs as much as reading the file.

It covers whatever affects the displayed pixels: the coded data, the colour profile and the orientation.
"""

import hashlib
import io
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

import tifffile

from extraction.decoding import SIGNATURE_BYTES, detect_format

BLOCK_BYTES = 1 << 18
MAX_SEGMENTS = 10_000  # Parsed at the start of a file. The remainder counts as image data.
JPEG_METADATA = {0xFE, *range(0xE0, 0xF0)}  # Comments and application segments,
JPEG_COLOR = (b"ICC_PROFILE", b"Adobe\0")  # except for these.
PNG_METADATA = {b"tEXt", b"zTXt", b"iTXt", b"eXIf", b"tIME", b"pHYs"}
WEBP_METADATA = {b"EXIF", b"XMP ", b"VP8X"}  # The last is only a list of the others.
TIFF_PIXEL_TAGS = (256, 257, 258, 259, 262, 320, 338, 339, 347, 34675)  # Size, depth, coding, palette, alpha, profile.
HEIF_METADATA = {b"Exif", b"mime"}


class Span(NamedTuple):
    start: int
    length: int


def compute_pixel_digest(stream: IO[bytes], orientation: int) -> str:
    """Return the hex SHA-256 of `orientation` and the image data. In an unknown format or layout, every byte counts."""
    size = stream.seek(0, io.SEEK_END)
    find_spans = _SPAN_FINDERS.get(detect_format(_read_bytes(stream, 0, SIGNATURE_BYTES)) or "")
    try:
        spans = list(find_spans(stream, size)) if find_spans else []
    except Exception:  # tifffile raises nearly every type on damaged input.
        spans = []
    if not 0 < sum(span.length for span in spans) <= size:
        spans = [Span(0, size)]
    digest = hashlib.sha256(b"%d" % orientation)
    for start, length in spans:
        stream.seek(start)
        while length > 0 and (block := stream.read(min(length, BLOCK_BYTES))):
            digest.update(block)
            length -= len(block)
    return digest.hexdigest()


def _iter_jpeg_spans(stream: IO[bytes], size: int) -> Iterator[Span]:
    offset = 2
    for _ in range(MAX_SEGMENTS):
        marker, kind, length, label = struct.unpack(">BBH11s", _read_bytes(stream, offset, 15))
        if marker != 0xFF or kind in (0xDA, 0xFF):  # The scan, or padding.
            break
        if kind not in JPEG_METADATA or label.startswith(JPEG_COLOR):
            yield Span(offset, length + 2)
        offset += length + 2
    yield Span(offset, size - offset)


def _iter_png_spans(stream: IO[bytes], size: int) -> Iterator[Span]:
    offset = 8
    for _ in range(MAX_SEGMENTS):
        length, kind = struct.unpack(">I4s", _read_bytes(stream, offset, 8))
        if kind == b"IEND":
            break
        if kind not in PNG_METADATA:
            yield Span(offset, length + 12)
        offset += length + 12
    yield Span(offset, size - offset)


def _iter_webp_spans(stream: IO[bytes], size: int) -> Iterator[Span]:
    offset = 12
    for _ in range(MAX_SEGMENTS):
        if offset + 8 > size:
            break
        kind, length = struct.unpack("<4sI", _read_bytes(stream, offset, 8))
        if kind not in WEBP_METADATA:
            yield Span(offset, length + 8)
        offset += length + length % 2 + 8
    yield Span(offset, max(size - offset, 0))


def _iter_tiff_spans(stream: IO[bytes], size: int) -> Iterator[Span]:
    """Yield the pixel tags and strips of the first page and its subpages, where a raw file has its sensor data."""
    stream.seek(0)
    with tifffile.TiffFile(stream, name="image", is_lsm=False, is_ndpi=False, is_scanimage=False) as tiff:
        first = tiff.pages.first
        spans = [Span(tag.valueoffset, tag.valuebytecount) for code in TIFF_PIXEL_TAGS if (tag := first.tags.get(code))]
        data = [
            Span(*strip)
            for page in (first, *(first.pages or ()))
            for strip in zip(page.dataoffsets, page.databytecounts, strict=True)
        ]
        if len(tiff.pages) == 1 and size < 2 * sum(span.length for span in data) + 1024**2:  # Or an image was missed.
            yield from spans + data


def _iter_heif_spans(stream: IO[bytes], size: int) -> Iterator[Span]:
    """Yield the items' properties, and the data of each item that is not metadata (ISO/IEC 14496-12, section 8.11)."""
    top_boxes = dict(_iter_boxes(stream, Span(0, size)))
    if b"moov" in top_boxes:  # An animation.
        return
    meta = dict(_iter_boxes(stream, top_boxes[b"meta"], skip=4))
    yield dict(_iter_boxes(stream, meta[b"iprp"]))[b"ipco"]
    metadata_items = set()
    for _, info in _iter_boxes(stream, meta[b"iinf"], skip=8 if _read_bytes(stream, meta[b"iinf"].start, 1)[0] else 6):
        version, item, kind = struct.unpack(">B3xH2x4s", _read_bytes(stream, info.start, 12))
        if version == 2 and kind in HEIF_METADATA:
            metadata_items.add(item)
    table = io.BytesIO(_read_bytes(stream, *meta[b"iloc"]))

    def read_integer(length: int) -> int:
        if len(content := table.read(length)) < length:
            raise EOFError
        return int.from_bytes(content, "big")

    version = read_integer(4) >> 24
    (offset_size, length_size), (base_size, index_size) = divmod(read_integer(1), 16), divmod(read_integer(1), 16)
    for _ in range(read_integer(4 if version == 2 else 2)):
        item, in_meta = read_integer(4 if version == 2 else 2), bool(version and read_integer(2))
        read_integer(2)
        base = read_integer(base_size) + (meta[b"idat"].start if in_meta else 0)
        for _ in range(read_integer(2)):
            read_integer(index_size if version else 0)
            span = Span(base + read_integer(offset_size), read_integer(length_size))
            if not span.length:  # It means the whole file.
                raise EOFError
            if item not in metadata_items:
                yield span


def _iter_boxes(stream: IO[bytes], parent: Span, skip: int = 0) -> Iterator[tuple[bytes, Span]]:
    """Yield the type and content of each box in `parent`, after its first `skip` bytes."""
    offset, end = parent.start + skip, parent.start + parent.length
    for _ in range(MAX_SEGMENTS):
        if offset + 8 > end:
            break
        length, kind = struct.unpack(">I4s", _read_bytes(stream, offset, 8))
        if length < 8:  # It runs to the end, or has a 64-bit length. Only the media data does.
            break
        yield kind, Span(offset + 8, length - 8)
        offset += length


def _read_bytes(stream: IO[bytes], start: int, length: int) -> bytes:
    stream.seek(start)
    return stream.read(length)


_SPAN_FINDERS = {
    "JPEG": _iter_jpeg_spans,
    "PNG": _iter_png_spans,
    "WebP": _iter_webp_spans,
    "TIFF": _iter_tiff_spans,
    "HEIC": _iter_heif_spans,
    "AVIF": _iter_heif_spans,
}
