"""The scan for the rows nearest in Hamming distance to each query feature, within its probed visual words."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from indexfiles.local.layout import get_word_starts
from indexfiles.prefetch import prefetch
from indexfiles.store import PhotoIdBitmap, Snapshot

# A hit is packed into one integer that sorts by cost: the cost, then 16 bits of segment index, then 32 bits of row.
COST_SHIFT = 48
NO_HIT = (1 << COST_SHIFT) - 1
BLOCK_ROWS = 16  # Rows compared in one SIMD operation.


@dataclass(frozen=True)
class WordProbes:
    """The P words to probe for each of N query features; all arrays are (N, P).

    A row's cost is its word's `base_costs` plus its Hamming distance to `bits`, so costs are comparable across words.
    """

    words: np.ndarray  # uint16
    bits: np.ndarray  # uint64
    base_costs: np.ndarray  # int32, at least 0


def find_nearest_rows(
    snapshot: Snapshot, probes: WordProbes, allowed: PhotoIdBitmap, count: int, max_cost: int
) -> tuple[np.ndarray, np.ndarray, dict[str, np.ndarray]]:
    """Find each query feature's `count` lowest-cost `allowed` rows. Return feature indices, photo IDs and records."""
    heaps = np.full((len(probes.words), count), max_cost << COST_SHIFT | NO_HIT, np.int64)
    for segment_index, segment in enumerate(snapshot.segments):
        # Test IDs row by row: a row bitmap would cost a pass over the whole index for each new filter.
        live_ids = allowed.copy_with(remove=segment.deleted_ids) if len(segment.deleted_ids) else allowed
        arrays = get_word_starts(segment), segment.records["bits"], segment.ids
        _scan_segment(*arrays, live_ids.bits, segment_index, probes.words, probes.bits, probes.base_costs, heaps)

    hits = heaps.ravel()
    hit_segments, features, photo_ids, records = hits >> 32 & 0xFFFF, [], [], []
    for segment_index, segment in enumerate(snapshot.segments):
        hit_indices = np.flatnonzero(hit_segments == segment_index)
        rows = hits[hit_indices] & 0xFFFFFFFF
        features.append(hit_indices // count)
        photo_ids.append(segment.ids.take(rows))
        records.append({name: column.take(rows, axis=0) for name, column in segment.records.items()})
    columns = {name: np.concatenate([part[name] for part in records]) for name in records[0]}
    return np.concatenate(features), np.concatenate(photo_ids), columns


@njit(cache=True, nogil=True)
def _scan_segment(
    starts: np.ndarray,
    row_bits: np.ndarray,
    ids: np.ndarray,
    allowed: np.ndarray,
    segment_index: int,
    words: np.ndarray,
    bits: np.ndarray,
    base_costs: np.ndarray,
    heaps: np.ndarray,
) -> None:
    """Push one segment's rows onto `heaps`, which holds a max-heap of packed hits per query feature."""
    for feature in range(len(words)):
        heap, next_words = heaps[feature], words[min(feature + 1, len(words) - 1)]
        for probe in range(words.shape[1]):
            prefetch(row_bits, starts[next_words[probe]] * row_bits.itemsize)
            prefetch(ids, starts[next_words[probe]] * ids.itemsize)
            word, query_bits, base_cost = words[feature, probe], bits[feature, probe], base_costs[feature, probe]
            radius = (heap[0] >> COST_SHIFT) - base_cost
            end = np.int64(starts[word + 1])
            for first in range(np.int64(starts[word]), end, BLOCK_ROWS):
                mask = (1 << min(int(end - first), BLOCK_ROWS)) - 1  # One bit per candidate row.
                if first + BLOCK_ROWS <= len(row_bits):
                    mask &= _compare_block(row_bits, first, query_bits, radius)
                while mask:
                    row = first + _count_bits(np.uint64((mask & -mask) - 1))
                    mask &= mask - 1
                    distance = _count_bits(row_bits[row] ^ query_bits)
                    if distance < radius and _contains_id(allowed, ids[row]):
                        _replace_heap_max(heap, base_cost + distance << COST_SHIFT | segment_index << 32 | row)
                        radius = (heap[0] >> COST_SHIFT) - base_cost


@njit(cache=True, nogil=True)
def _contains_id(bitmap: np.ndarray, photo_id: int) -> bool:
    return photo_id >> 6 < len(bitmap) and bitmap[photo_id >> 6] >> np.uint64(photo_id & 63) & np.uint64(1) != 0


@njit(cache=True, nogil=True, inline="always")
def _replace_heap_max(heap: np.ndarray, hit: int) -> None:
    parent, child = 0, 1
    while child < len(heap):
        child += heap[min(child + 1, len(heap) - 1)] > heap[child]
        if heap[child] <= hit:
            break
        heap[parent] = heap[child]
        parent, child = child, 2 * child + 1
    heap[parent] = hit


@intrinsic
def _count_bits(typing_context: Any, value: Any) -> Any:
    return types.int64(types.uint64), lambda context, builder, signature, arguments: builder.ctpop(arguments[0])


@intrinsic
def _compare_block(typing_context: Any, row_bits: Any, first: Any, query_bits: Any, radius: Any) -> Any:
    """Return a mask whose bit n is set if `row_bits[first + n]` differs from `query_bits` in under `radius` bits.

    It covers BLOCK_ROWS rows. The compiler does not vectorise such a loop, and vectors halve the time of a large scan.
    """

    def emit_ir(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        block, lanes = ir.VectorType(ir.IntType(64), BLOCK_ROWS), ir.VectorType(ir.IntType(32), BLOCK_ROWS)
        query_lanes, radius_lanes = (
            builder.shuffle_vector(
                builder.insert_element(block(None), value, lanes.element(0)), block(None), lanes(None)
            )
            for value in arguments[2:]
        )
        address = builder.gep(context.make_array(row_bits)(context, builder, arguments[0]).data, [arguments[1]])
        rows = builder.load(builder.bitcast(address, block.as_pointer()), align=8)
        count_bits = get_or_insert_function(
            builder.module, ir.FunctionType(block, [block]), f"llvm.ctpop.v{BLOCK_ROWS}i64"
        )
        mask = builder.icmp_signed("<", builder.call(count_bits, [builder.xor(rows, query_lanes)]), radius_lanes)
        return builder.zext(builder.bitcast(mask, ir.IntType(BLOCK_ROWS)), ir.IntType(64))

    return types.int64(row_bits, types.int64, types.uint64, types.int64), emit_ir
