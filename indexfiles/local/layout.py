"""The layout of a local-feature segment: rows sorted by visual word, plus a list of each photo's rows."""

import numpy as np
from numba import njit

from indexfiles.store import Columns, IndexLayout, Segment, Snapshot

WORD_COUNT = 1 << 16
MAX_ROWS = 1 << 24  # Per segment. Large, because each probe costs one cache miss per segment.


def build_local_layout(record: np.dtype, fingerprint: str) -> IndexLayout:
    """Return a layout for the dtype `record`, which must include the fields `word` (uint16) and `bits` (uint64)."""
    return IndexLayout(record, fingerprint, order=_sort_by_word, derive=_group_rows_by_photo, max_rows=MAX_ROWS)


def get_word_starts(segment: Segment) -> np.ndarray:
    """Return the first row of each word, then the row count. Not stored: it is larger than a small segment."""
    if "word starts" not in segment.cache:
        starts = np.searchsorted(segment.records["word"], np.arange(WORD_COUNT, dtype=np.uint16))
        segment.cache["word starts"] = np.append(starts, len(segment.ids)).astype(np.uint32)
    return segment.cache["word starts"]


def read_photo_records(snapshot: Snapshot, photo_id: int) -> Columns | None:
    """Return the live records of `photo_id`, or None if it has none."""
    for segment in snapshot.segments:
        photo_ids, starts = segment.derived["photos"], segment.derived["photo_starts"]
        index = photo_ids.searchsorted(np.uint32(photo_id))
        if index < len(photo_ids) and photo_ids[index] == photo_id and photo_id not in segment.deleted_ids:
            rows = segment.derived["photo_rows"][starts[index] : starts[index + 1]]
            return {name: column.take(rows, axis=0) for name, column in segment.records.items()}
    return None


def _sort_by_word(records: Columns) -> np.ndarray:
    return _sort_by_counting(records["word"], 0, WORD_COUNT)[0]


def _group_rows_by_photo(columns: Columns) -> Columns:
    """Return the derived arrays that map each photo ID to its rows, in compressed sparse row form."""
    ids = columns["#ids"]
    min_id, max_id = int(ids.min()), int(ids.max())
    rows, ends = _sort_by_counting(ids, min_id, max_id - min_id + 1)
    present = np.flatnonzero(np.diff(ends, prepend=0))
    starts = np.append(0, ends[present])
    return {
        "photos": (present + min_id).astype(np.uint32),
        "photo_starts": starts.astype(np.uint32),
        "photo_rows": rows,
    }


@njit(cache=True, nogil=True)
def _sort_by_counting(keys: np.ndarray, min_key: int, span: int) -> tuple[np.ndarray, np.ndarray]:
    """Return a stable sort order of `keys` and each key's end offset. Uses 4 bytes per row; `argsort` uses 16."""
    ends = np.zeros(span + 1, np.uint32)
    for key in keys:
        ends[np.int64(key) - min_key + 1] += 1
    for index in range(span):
        ends[index + 1] += ends[index]
    order = np.empty(len(keys), np.uint32)
    for row in range(len(keys)):
        bucket = np.int64(keys[row]) - min_key
        order[ends[bucket]] = row
        ends[bucket] += 1
    return order, ends[:span]
