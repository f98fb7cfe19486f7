"""The best hits so far: a (depth, 2) array of (key, row number), kept as a min-heap so that the worst hit is first."""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from indexfiles.color.costs import MAX_COST
from indexfiles.jit import inner_kernel, no_alloc_kernel

KEY, ROW = range(2)  # Columns. A higher key is a better hit; at equal cost, the newer photo wins.
EMPTY_KEY = 0  # The key of an unused slot.
NO_CURSOR_KEY = np.iinfo(np.int64).max
ID_MASK = 0xFFFF_FFFF


@register_jitable
def pack_key(cost: Any, photo_id: Any) -> Any:
    """Return a hit's sort key: the inverted `cost` in the high 32 bits, and `photo_id` in the low 32."""
    return np.int64(MAX_COST - cost) << 32 | np.int64(photo_id)


@register_jitable
def unpack_cost(key: Any) -> Any:
    return MAX_COST - (key >> 32)


def allocate_heap(depth: int) -> np.ndarray:
    return np.zeros((depth, 2), np.int64)


@inner_kernel
def replace_worst_hit(heap: np.ndarray, size: int, key: int, row: int) -> None:
    """Replace the root of `heap[:size]` with (`key`, `row`), and sift it down."""
    slot = 0
    while 2 * slot + 1 < size:
        child = 2 * slot + 1
        if child + 1 < size:
            child += heap[child + 1, KEY] < heap[child, KEY]
        if heap[child, KEY] >= key:
            break
        heap[slot, KEY], heap[slot, ROW] = heap[child, KEY], heap[child, ROW]
        slot = child
    heap[slot, KEY], heap[slot, ROW] = key, row


@no_alloc_kernel
def sort_heap(heap: np.ndarray) -> int:
    """Sort `heap` in place, best hit first, and return the number of hits."""
    count = 0
    for last in range(len(heap) - 1, -1, -1):
        key, row = heap[0, KEY], heap[0, ROW]
        replace_worst_hit(heap, last, heap[last, KEY], heap[last, ROW])
        heap[last, KEY], heap[last, ROW] = key, row
        count += key != EMPTY_KEY
    return count
