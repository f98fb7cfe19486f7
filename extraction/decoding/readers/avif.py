"""The AVIF reader. It parses what Pillow does not expose: colour code points and the size of the coded frames."""

import struct
from collections.abc import Iterator
from contextlib import suppress

from extraction.decoding import spaces
from extraction.decoding.base import LoadedPixels
from extraction.decoding.limits import check_memory
from extraction.decoding.readers.common import PillowReader
from extraction.decoding.spaces import ColorSpace

FRAME_BYTES_PER_PIXEL = 13  # Worst case: 12 bits in three full planes, and a copy for film grain.
OBU_SEQUENCE_HEADER = 1
MAX_OBU_COUNT = 100_000  # AV1 open bitstream units (OBUs) in one file. A photo has a few for each tile.


class AvifReader(PillowReader):
    def load_pixels(self, scale: float, max_memory: int) -> LoadedPixels:
        """Check the coded frame size first: the codec decodes a frame of any size, then scales it to the header's."""
        check_memory(3 * self.byte_count, max_memory)
        check_memory(
            3 * self.byte_count + FRAME_BYTES_PER_PIXEL * _count_coded_pixels(self._read_content()), max_memory
        )
        return super().load_pixels(scale, max_memory)

    def read_declared_space(self) -> ColorSpace | None:
        """Return the primary item's `nclx` colour space. Gain maps and thumbnails have their own."""
        with suppress(LookupError, EOFError, struct.error):
            for name, content in _read_primary_properties(_read_meta(self._read_content())):
                if name == b"colr" and content[:4] == b"nclx":
                    return spaces.space_from_code_points(*struct.unpack_from(">HH", content, 4))
        return None

    def _read_content(self) -> memoryview:
        self.stream.seek(0)
        return memoryview(self.stream.read())


class _BitReader:
    def __init__(self, content: memoryview) -> None:
        self.content, self.position = content, 0

    def read_bits(self, count: int) -> int:
        first, self.position = self.position // 8, self.position + count
        if (last := -(-self.position // 8)) > len(self.content):
            raise EOFError("a header ends early")
        return int.from_bytes(self.content[first:last]) >> -self.position % 8 & (1 << count) - 1


def _iter_boxes(content: memoryview) -> Iterator[tuple[bytes, memoryview]]:
    """Yield the type and payload of each top-level ISO base media box in `content`."""
    start = 0
    while start + 8 <= len(content):
        size, name = struct.unpack_from(">I4s", content, start)
        header_size = 16 if size == 1 else 8
        size = int.from_bytes(content[start + 8 : start + 16]) if size == 1 else size or len(content) - start
        yield name, content[start + header_size : start + size]
        start += max(size, header_size)


def _find_boxes(content: memoryview, *path: bytes) -> list[memoryview]:
    """Return the payloads of the boxes at `path`, which lists nested box types."""
    payloads = [content]
    for box_type in path:
        payloads = [inner for outer in payloads for name, inner in _iter_boxes(outer) if name == box_type]
    return payloads


def _read_meta(file: memoryview) -> dict[bytes, memoryview]:
    """Return the payloads of the `meta` box's children, by box type."""
    return {name: content for meta in _find_boxes(file, b"meta")[:1] for name, content in _iter_boxes(meta[4:])}


def _read_primary_properties(meta: dict[bytes, memoryview]) -> list[tuple[bytes, memoryview]]:
    """Return the type and payload of each property of the primary item (ISO/IEC 23008-12, section 9.3)."""
    primary_id, group = int.from_bytes(meta[b"pitm"][4:]), dict(_iter_boxes(meta[b"iprp"]))
    properties, bits = list(_iter_boxes(group[b"ipco"])), _BitReader(group[b"ipma"])
    id_bits, index_bits = 32 if bits.read_bits(8) else 16, 15 if bits.read_bits(24) & 1 else 7
    for _ in range(bits.read_bits(32)):
        item_id = bits.read_bits(id_bits)
        indices = [bits.read_bits(1 + index_bits) % 2**index_bits for _ in range(bits.read_bits(8))]
        if item_id == primary_id:
            return [properties[index - 1] for index in indices if index]
    return []


def _iter_av1_items(file: memoryview) -> Iterator[memoryview]:
    """Yield the AV1 data of each item and of each track's first frame (ISO/IEC 14496-12, sections 8.7 and 8.11)."""
    for table in map(dict, map(_iter_boxes, _find_boxes(file, b"moov", b"trak", b"mdia", b"minf", b"stbl"))):
        start = int.from_bytes(table[b"stco"][8:12] if b"stco" in table else table[b"co64"][8:16])
        yield file[start:][: int.from_bytes(table[b"stsz"][4:8]) or int.from_bytes(table[b"stsz"][12:16])]
    if b"iloc" not in (meta := _read_meta(file)):
        return
    entries = _find_boxes(meta[b"iinf"][8 if meta[b"iinf"][0] else 6 :], b"infe")
    ids = (box[4 : 8 if box[0] == 3 else 6] for box in entries if box[10 if box[0] == 3 else 8 :][:4] == b"av01")
    av1_ids, bits = set(map(int.from_bytes, ids)), _BitReader(meta[b"iloc"])
    version = bits.read_bits(32) >> 24
    offset_bits, length_bits, base_bits, index_bits = (8 * bits.read_bits(4) for _ in range(4))
    for _ in range(bits.read_bits(id_bits := 32 if version == 2 else 16)):
        item_id, storage = bits.read_bits(id_bits), meta[b"idat"] if version and bits.read_bits(16) & 15 else file
        base, extents = bits.read_bits(16 + base_bits) % 2**base_bits, []
        for _ in range(bits.read_bits(16) if length_bits else min(1, bits.read_bits(16))):
            bits.read_bits(index_bits if version else 0)
            extents.append(storage[base + bits.read_bits(offset_bits) :][: bits.read_bits(length_bits) or None])
        if sum(map(len, extents)) > len(file):
            raise ValueError("an item is larger than the file")
        if item_id in av1_ids:
            yield extents[0] if len(extents) == 1 else memoryview(b"".join(extents))


def _count_coded_pixels(file: memoryview) -> int:
    """Return the total pixel count of the maximum frame sizes in all sequence headers of `file`."""
    pixel_count = obu_count = 0
    for data in _iter_av1_items(file):
        while data:
            if (obu_count := obu_count + 1) > MAX_OBU_COUNT:
                raise ValueError("it has too many parts")
            obu_type, payload, data = _split_obu(data)
            pixel_count += _read_max_frame_pixels(_BitReader(payload)) if obu_type == OBU_SEQUENCE_HEADER else 0
    return pixel_count


def _split_obu(data: memoryview) -> tuple[int, memoryview, memoryview]:
    """Return the type and payload of the first OBU in `data`, and the remaining bytes (AV1, section 5.3)."""
    start, size = 2 if data[0] & 4 else 1, len(data)
    if data[0] & 2:
        size = 0
        for shift in range(0, 56, 7):
            size, start = size | (data[start] & 127) << shift, start + 1
            if data[start - 1] < 128:
                break
    return data[0] >> 3 & 15, data[start : start + size], data[start + size :]


def _read_max_frame_pixels(bits: _BitReader) -> int:
    """Parse a sequence header, and return its maximum frame width times height (AV1, section 5.5)."""
    if bits.read_bits(5) & 1:  # reduced_still_picture_header
        bits.read_bits(5)
    else:
        delay_bits = 0
        if bits.read_bits(1):  # timing_info_present_flag
            if bits.read_bits(65) & 1:
                bits.read_bits(next(zeros for zeros in range(33) if bits.read_bits(1)))
            if bits.read_bits(1):  # decoder_model_info_present_flag
                delay_bits = bits.read_bits(5) + 1
                bits.read_bits(42)
        has_display_delays = bits.read_bits(1)
        for _ in range(bits.read_bits(5) + 1):  # Operating points.
            bits.read_bits(bits.read_bits(17) & 31 > 7)
            bits.read_bits(2 * delay_bits + 1 if delay_bits and bits.read_bits(1) else 0)
            bits.read_bits(4 if has_display_delays and bits.read_bits(1) else 0)
    width_bits, height_bits = bits.read_bits(4) + 1, bits.read_bits(4) + 1
    return (bits.read_bits(width_bits) + 1) * (bits.read_bits(height_bits) + 1)
