"""A segment: one immutable file of fixed-length records, stored by column, and arrays derived from them.

Arrays start on 64-byte boundaries, at offsets that the manifest gives. Any thread or process may read them.
"""

import math
import mmap
import tempfile
import uuid
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np

from indexfiles.store import files
from indexfiles.store.manifest import ID_DTYPE, PARSE_ERRORS, DamagedIndexError, SegmentEntry

Columns = Mapping[str, np.ndarray]  # Record field: one contiguous array, a row per record.
ALIGNMENT = 64
CHUNK_ROWS = 1 << 16  # Copied at a time, so that a merge never holds its records in memory.


@dataclass(frozen=True, eq=False)
class IndexLayout:
    """The format of one index's segments. Segments written with another fingerprint are never searched."""

    record: np.dtype
    fingerprint: str
    order: Callable[[Columns], np.ndarray] | None = None  # Returns the permutation to store the rows in.
    derive: Callable[[Columns], Columns] | None = None  # Returns extra arrays, from the stored rows and "#ids".
    max_rows: int = 1 << 22  # Merging stops here, which bounds its time and memory.

    @property
    def fields(self) -> tuple[str, ...]:
        return self.record.names or ()


@dataclass(frozen=True, eq=False)
class Segment:
    entry: SegmentEntry
    ids: np.ndarray  # Each row's photo.
    photo_ids: np.ndarray  # The photos indexed here, ascending, including those that yielded no row.
    records: Columns
    derived: Columns
    cache: dict = field(default_factory=dict)  # For readers' views of this file. Later commits retain it.

    @cached_property
    def deleted_ids(self) -> np.ndarray:
        return self.entry.decode_deleted_ids()

    @property
    def live_fraction(self) -> float:
        return 1 - len(self.deleted_ids) / len(self.photo_ids)

    def get_live_photo_ids(self) -> np.ndarray:
        return np.setdiff1d(self.photo_ids, self.deleted_ids, assume_unique=True)

    def filter_contained_ids(self, ids: np.ndarray) -> np.ndarray:
        """Return those of `ids` that are in this segment, including deleted ones."""
        return ids[self.photo_ids.take(np.searchsorted(self.photo_ids, ids), mode="clip") == ids]


def open_segment(path: Path, entry: SegmentEntry, layout: IndexLayout) -> Segment:
    """Map the file at `path`. Raise DamagedIndexError unless it matches `entry` and `layout`."""
    if entry.fingerprint != layout.fingerprint:
        raise DamagedIndexError(f"segment {entry.name} was built with other settings")
    try:
        with path.open("rb") as file:
            content = files.map_file(file)
    except (OSError, ValueError) as error:
        raise DamagedIndexError(f"segment {entry.name} is missing or unreadable ({error})") from error
    if files.compute_checksum(content) != entry.checksum:
        raise DamagedIndexError(f"segment {entry.name} does not match its checksum")
    try:
        arrays = {name: _view_array(content, *location) for name, location in entry.arrays.items()}
        ids, photos = arrays.pop("#ids"), arrays.pop("#photos")
        records = {name: arrays.pop(f"record.{name}") for name in layout.fields}
        # Kernels do not check bounds, so the shapes are checked here.
        actual = [(array.dtype, array.shape) for array in (photos, ids, *records.values())]
        expected = [(layout.record[name].base, (len(ids), *layout.record[name].shape)) for name in layout.fields]
        if actual != [(ID_DTYPE, (max(len(photos), 1),)), (ID_DTYPE, (len(ids),)), *expected]:
            raise ValueError("its arrays have other shapes")
    except PARSE_ERRORS as error:
        raise DamagedIndexError(f"segment {entry.name} is not as the manifest describes it ({error})") from error
    return Segment(entry, ids, photos, records, arrays)


def write_segment(
    path: Path, layout: IndexLayout, photos: np.ndarray, ids: np.ndarray, records: Columns
) -> SegmentEntry:
    """Write and fsync a segment. No manifest refers to it yet, so a crash leaves only an orphaned file."""
    order = layout.order(records) if layout.order and len(ids) else np.arange(len(ids))
    with path.open("w+b") as file:
        arrays = {
            "#photos": _append_array(file, photos, [photos]),
            "#ids": _append_array(file, ids, _iter_chunks(ids, order)),
        }
        for name, column in records.items():
            arrays[f"record.{name}"] = _append_array(file, column, _iter_chunks(column, order))
        del order  # Deriving needs as much memory again.
        if layout.derive and len(ids):
            written = files.map_file(file)
            stored = {name: _view_array(written, *arrays[f"record.{name}"]) for name in records}
            stored["#ids"] = _view_array(written, *arrays["#ids"])
            arrays |= {name: _append_array(file, array, [array]) for name, array in layout.derive(stored).items()}
        files.sync_file(file)
        return SegmentEntry(path.stem, files.compute_checksum(files.map_file(file)), layout.fingerprint, arrays)


def write_merged_segment(path: Path, layout: IndexLayout, segments: list[Segment]) -> SegmentEntry:
    """Write the live rows of several segments as one."""
    columns = {name: [segment.records[name] for segment in segments] for name in layout.fields}
    joined = {}
    with tempfile.TemporaryFile(dir=path.parent) as scratch:
        scratch.write(b"\0")  # An empty file cannot be mapped.
        for name, parts in (columns | {"#ids": [segment.ids for segment in segments]}).items():
            location = _append_array(
                scratch, parts[0], chain.from_iterable(map(_iter_live_chunks, segments, parts, strict=True))
            )
            joined[name] = _view_array(files.map_file(scratch), *location)
    photos = np.sort(np.concatenate([segment.get_live_photo_ids() for segment in segments])).astype(ID_DTYPE)
    return write_segment(path, layout, photos, joined.pop("#ids"), joined)


def generate_segment_name() -> str:
    """Return a unique name, so that a cached or published segment cannot be mistaken for another."""
    return uuid.uuid4().hex


def _iter_chunks(array: np.ndarray, rows: np.ndarray) -> Iterator[np.ndarray]:
    return (array[rows[start : start + CHUNK_ROWS]] for start in range(0, len(rows), CHUNK_ROWS))


def _iter_live_chunks(segment: Segment, column: np.ndarray) -> Iterator[np.ndarray]:
    for start in range(0, len(column), CHUNK_ROWS):
        rows = slice(start, start + CHUNK_ROWS)
        yield (
            column[rows][~np.isin(segment.ids[rows], segment.deleted_ids)] if len(segment.deleted_ids) else column[rows]
        )


def _append_array(file: IO[bytes], template: np.ndarray, chunks: Iterable[np.ndarray]) -> tuple[str, list[int], int]:
    """Write `chunks` as one aligned array with `template`'s dtype and row shape. Return its dtype, shape and offset."""
    file.write(bytes(-file.tell() % ALIGNMENT))
    dtype, offset, row_count = template.dtype.newbyteorder("<"), file.tell(), 0
    for chunk in chunks:
        file.write(np.ascontiguousarray(chunk, dtype).data)
        row_count += len(chunk)
    return dtype.str, [row_count, *template.shape[1:]], offset


def _view_array(content: mmap.mmap, dtype: str, shape: list[int], offset: int) -> np.ndarray:
    if offset % ALIGNMENT or min(shape, default=0) < 0:
        raise ValueError("an array has a misaligned offset or a negative shape")
    return np.frombuffer(content, dtype, math.prod(shape), offset).reshape(shape)
