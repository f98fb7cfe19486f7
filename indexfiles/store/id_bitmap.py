"""The set of photo ids that a search may return, and the row bitmaps derived from it."""

import threading
from functools import cached_property
from weakref import WeakKeyDictionary

import numpy as np
from numba import njit
from numpy.typing import ArrayLike

from indexfiles.store.files import compute_checksum
from indexfiles.store.segment import Segment

BITMAPS_PER_SEGMENT = 32
_cache_lock = threading.Lock()


class PhotoIdBitmap:
    """An immutable set of photo ids, one bit each. Reuse it between searches: it caches its row bitmaps."""

    def __init__(self, bits: np.ndarray) -> None:
        self.bits = bits  # uint64 words; id i is bit i % 64 of word i // 64.
        self._row_bitmaps: WeakKeyDictionary[Segment, np.ndarray] = WeakKeyDictionary()

    @classmethod
    def from_ids(cls, ids: ArrayLike) -> PhotoIdBitmap:
        return cls(np.zeros(0, np.uint64)).copy_with(add=ids)

    def copy_with(self, remove: ArrayLike = (), add: ArrayLike = ()) -> PhotoIdBitmap:
        """Return a copy without the ids in `remove`, and then with those in `add`."""
        added = np.array(add, np.int64)
        bits = np.zeros(max(len(self.bits), int(added.max(initial=-1)) // 64 + 1), np.uint64)
        bits[: len(self.bits)] = self.bits  # Not in the kernel, where it would take seconds to compile.
        _update_bits(bits, np.array(remove, np.int64), added)
        return PhotoIdBitmap(bits)

    def __and__(self, other: PhotoIdBitmap) -> PhotoIdBitmap:
        word_count = min(len(self.bits), len(other.bits))
        return PhotoIdBitmap(self.bits[:word_count] & other.bits[:word_count])

    def __len__(self) -> int:
        return self._count

    @cached_property
    def _count(self) -> int:
        return int(np.bitwise_count(self.bits).sum())

    def get_newest_ids(self, limit: int, before: int | None = None) -> np.ndarray:
        """Return up to `limit` of the highest ids below `before`, in descending order."""
        end = len(self.bits) * 64
        return _list_descending_ids(self.bits, limit, end if before is None else min(before, end))

    def get_row_bitmap(self, segment: Segment) -> np.ndarray:
        """Return one bit per row of `segment`, set if the row is live and its photo is in this set."""
        rows = self._row_bitmaps.get(segment)
        if rows is None:
            rows = self._row_bitmaps[segment] = self._get_shared_bitmap(segment)
        return rows

    def _get_shared_bitmap(self, segment: Segment) -> np.ndarray:
        """Return the row bitmap from the segment's LRU cache, which equal sets share, building it if necessary."""
        # New photos have higher ids, so an import does not change an older segment's key.
        relevant_bits = self.bits[int(segment.photo_ids[0]) // 64 : int(segment.photo_ids[-1]) // 64 + 1]
        key = compute_checksum(relevant_bits.tobytes()), segment.entry.dead
        bitmaps = segment.cache.setdefault("row bitmaps", {})
        rows = bitmaps.get(key)
        if rows is None:
            rows = _build_row_bitmap(self.copy_with(remove=segment.deleted_ids).bits, segment.ids)
        with _cache_lock:
            bitmaps.pop(key, None)
            bitmaps[key] = rows
            if len(bitmaps) > BITMAPS_PER_SEGMENT:
                del bitmaps[next(iter(bitmaps))]
        return rows


@njit(cache=True, nogil=True)
def _update_bits(bits: np.ndarray, remove: np.ndarray, add: np.ndarray) -> None:
    for photo_id in remove:
        if photo_id >> 6 < len(bits):
            bits[photo_id >> 6] &= ~(np.uint64(1) << np.uint64(photo_id & 63))
    for photo_id in add:
        bits[photo_id >> 6] |= np.uint64(1) << np.uint64(photo_id & 63)


@njit(cache=True, nogil=True)
def _build_row_bitmap(bits: np.ndarray, ids: np.ndarray) -> np.ndarray:
    rows = np.zeros((len(ids) + 63) // 64, np.uint64)
    for word in range(len(rows)):
        packed = np.uint64(0)
        for bit in range(min(64, len(ids) - word * 64)):
            photo_id = np.uint64(ids[word * 64 + bit])
            if photo_id >> np.uint64(6) < len(bits):
                packed |= (bits[photo_id >> np.uint64(6)] >> (photo_id & np.uint64(63)) & np.uint64(1)) << np.uint64(
                    bit
                )
        rows[word] = packed
    return rows


@njit(cache=True, nogil=True)
def _list_descending_ids(bits: np.ndarray, limit: int, before: int) -> np.ndarray:
    ids = np.empty(limit, np.int64)
    count, photo_id = 0, before - 1
    while photo_id >= 0 and count < limit:
        if not bits[photo_id >> 6]:
            photo_id &= ~63
        elif bits[photo_id >> 6] >> np.uint64(photo_id & 63) & np.uint64(1):
            ids[count] = photo_id
            count += 1
        photo_id -= 1
    return ids[:count]
