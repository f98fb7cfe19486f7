"""The numba kernels of the cosine search.

Each stage reads more bytes of fewer vectors: list centres, heads, tails, then full vectors (see `layout`).
A *position* is a vector's index in inverted-list order. An *entry* is list index << 32 | position.
"""

from typing import NamedTuple

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from indexfiles.jit import inlined, kernel, no_alloc_kernel
from indexfiles.prefetch import prefetch
from indexfiles.vectors.dot_products import SIMD_WIDTH, dot_bytes, dot_nibbles
from indexfiles.vectors.layout import (
    AXIS_COUNT,
    HEAD_AXES,
    INT16_SCALE,
    LINE_BYTES,
    NIBBLE_STEP,
    NIBBLE_ZERO,
    TAIL_BYTES,
)

BOUND_SIGMAS = 3.5  # A list's bound is its centre's score plus this many standard deviations. Chosen empirically.
REFINE_SIGMAS = 3.0  # Bounds within this many standard deviations of the best get the tail too. Chosen empirically.
BIN_COUNT = 256
PREFETCH_LINES = 96  # Prefetch distance, in cache lines.
MIN_UNCERTAINTY = 0.24  # Lower limit of the factor that scales the search budgets. Chosen empirically.
MIN_SCORE = np.float32(-1e30)
POSITION_MASK = 0xFFFF_FFFF  # Extracts the position from an entry.


class Int8Vector(NamedTuple):
    """A vector quantised to int8: it approximates `values` * `step`, and `total` is the sum of `values`."""

    values: np.ndarray
    step: float
    total: float


@kernel
def compute_dot_products(vectors: np.ndarray, rows: np.ndarray, query: np.ndarray) -> np.ndarray:
    """Return the dot product of `query` with each of the int16 `vectors[rows]`, rescaled to unit length."""
    scores, row_bytes = np.empty(len(rows), np.float32), vectors.strides[0]
    for i in range(min(PREFETCH_LINES, len(rows))):  # Scattered rows stall mostly on TLB misses.
        prefetch(vectors, rows[i] * row_bytes), prefetch(vectors, rows[i] * row_bytes + row_bytes - 1)
    for i in range(len(rows)):
        for offset in range(0, row_bytes, LINE_BYTES):
            prefetch(vectors, rows[min(i + 2, len(rows) - 1)] * row_bytes + offset)
        vector, total = vectors[rows[i]], np.float32(0)
        for j in range(len(vector)):
            total += np.float32(vector[j]) * query[j]
        scores[i] = total / INT16_SCALE
    return scores


@kernel
def rank_rows(vectors: np.ndarray, ids: np.ndarray, rows: np.ndarray, query: np.ndarray, limit: int) -> tuple:
    """Return the IDs and dot products of the `limit` best of `rows`, in descending order."""
    scores = compute_dot_products(vectors, rows, query)
    order = np.argsort(-scores)[:limit]
    return ids[rows[order]].astype(np.int64), scores[order]


@kernel
def select_candidate_rows(
    query: np.ndarray,
    allowed: np.ndarray,
    limit: int,
    head_budget: int,
    tail_count: int,
    exact_count: int,
    rows: np.ndarray,
    mean: np.ndarray,
    axes: np.ndarray,
    scales: np.ndarray,
    center_heads: np.ndarray,
    center_tails: np.ndarray,
    radii: np.ndarray,
    starts: np.ndarray,
    heads: np.ndarray,
    tails: np.ndarray,
) -> np.ndarray:
    """Return the allowed rows most likely to be among the top `limit`. `allowed` is a bitmap of positions.

    `head_budget`, `tail_count` and `exact_count` are the numbers of heads to scan, tails to scan and rows to return,
    and shrink for a query near a centre. The remaining arguments are the segment's derived arrays.
    """
    projected = np.empty(AXIS_COUNT, np.float32)
    _project_query(axes, scales[0], _quantize_vector(query), projected)
    center_query, offset_query = projected * scales[1], projected * scales[2]
    center_head, center_tail = _quantize_vector(center_query[:HEAD_AXES]), _quantize_vector(center_query[HEAD_AXES:])
    center_scores = _dot_heads(center_heads, center_head)
    # The nearer the query is to a centre, the fewer lists can hold its results. A text query is far from all centres.
    # The exponents were tuned to give text and image queries the same recall.
    squared_cosine = (_find_max(center_scores) + _dot_vectors(mean, query)) ** 2 / _dot_vectors(query, query)
    uncertainty = min(max(1 - squared_cosine, MIN_UNCERTAINTY), 1.0)
    tail_count = limit + int(uncertainty**0.5 * (tail_count - limit))
    exact_count = limit + int(uncertainty**0.5 * (exact_count - limit))
    sigma = np.sqrt(_dot_vectors(offset_query, offset_query))
    bounds = center_scores + np.float32(BOUND_SIGMAS * uncertainty**0.5 * sigma) * radii
    _refine_bounds(bounds, _find_max(bounds) - np.float32(REFINE_SIGMAS * sigma), center_tails, center_tail)
    positions, list_indices, ends = _collect_positions(
        allowed, starts, bounds, max(int(head_budget * uncertainty**1.52), 2 * tail_count)
    )

    head = _quantize_vector(offset_query[:HEAD_AXES])
    estimates, entries = np.empty(3 * tail_count, np.float32), np.empty(3 * tail_count, np.int64)
    count, threshold, first = 0, MIN_SCORE, 0
    for j in range(min(PREFETCH_LINES, ends[-1] if len(ends) else 0)):
        prefetch(heads, positions[j] * LINE_BYTES)
    for list_index, end in zip(list_indices, ends):  # noqa: B905
        step = np.float32(NIBBLE_STEP * radii[list_index] * head.step)
        base = np.float32(
            center_scores[list_index]
            + _dot_tail(center_tails, list_index, center_tail)
            - NIBBLE_ZERO * head.total * step
        )
        while first < end:
            stop = min(end, first + len(entries) - count)
            count = _scan_heads(
                heads, positions, first, stop, head.values, base, step, threshold, list_index, estimates, entries, count
            )
            first = stop
            if count > 2 * tail_count:
                count, threshold = _partition_top(estimates, entries, count, tail_count)
    count, _ = _partition_top(estimates, entries, count, tail_count)

    _add_tail_scores(estimates, entries[:count], tails, radii, _quantize_vector(offset_query[HEAD_AXES:]))
    count, _ = _partition_top(estimates, entries, count, exact_count)
    return rows[entries[:count] & POSITION_MASK]


@no_alloc_kernel
def _project_query(axes: np.ndarray, steps: np.ndarray, query: Int8Vector, projected: np.ndarray) -> None:
    """Write the projection of `query` onto the quantised principal `axes` to `projected`."""
    length, zero, step = len(query.values), np.float32(128 * query.total), np.float32(query.step)
    for axis in range(AXIS_COUNT):
        total = 0
        for offset in range(0, length, SIMD_WIDTH):
            total += dot_bytes(axes, axis * length + offset, query.values, offset)
        projected[axis] = (np.float32(total) - zero) * step * steps[axis]


@no_alloc_kernel
def _refine_bounds(bounds: np.ndarray, threshold: float, center_tails: np.ndarray, weights: Int8Vector) -> None:
    """Add the score of the centre's tail to each of the lists' `bounds` that exceeds `threshold`."""
    for list_index in range(len(bounds)):
        if bounds[list_index] > threshold:
            bounds[list_index] += _dot_tail(center_tails, list_index, weights)


@no_alloc_kernel
def _add_tail_scores(
    estimates: np.ndarray, entries: np.ndarray, tails: np.ndarray, radii: np.ndarray, tail: Int8Vector
) -> None:
    for i in range(-PREFETCH_LINES // 2, len(entries)):
        for offset in range(0, TAIL_BYTES if i + PREFETCH_LINES // 2 < len(entries) else 0, LINE_BYTES):
            prefetch(tails, (entries[i + PREFETCH_LINES // 2] & POSITION_MASK) * TAIL_BYTES + offset)
        if i >= 0:
            estimates[i] += NIBBLE_STEP * radii[entries[i] >> 32] * _dot_tail(tails, entries[i] & POSITION_MASK, tail)


@no_alloc_kernel
def _scan_heads(
    heads: np.ndarray,
    positions: np.ndarray,
    first: int,
    stop: int,
    weights: np.ndarray,
    base: float,
    step: float,
    threshold: float,
    list_index: int,
    estimates: np.ndarray,
    entries: np.ndarray,
    count: int,
) -> int:
    """Append each of `positions[first:stop]` whose estimate exceeds `threshold` to `entries`. Return the new count."""
    for j in range(np.uint64(first), np.uint64(stop)):
        prefetch(heads, positions[j + np.uint64(PREFETCH_LINES)] * LINE_BYTES)
        estimate = base + step * np.float32(dot_nibbles(heads, positions[j] * LINE_BYTES, weights, 0))
        estimates[np.uint64(count)], entries[np.uint64(count)] = estimate, np.int64(list_index) << 32 | positions[j]
        count += int(estimate > threshold)  # Branchless: the outcome is unpredictable.
    return count


@kernel
def _collect_positions(allowed: np.ndarray, starts: np.ndarray, bounds: np.ndarray, max_count: int) -> tuple:
    """Return about `max_count` allowed positions from the lists with the highest `bounds`, those lists, and their ends.

    The positions are padded, so that reading PREFETCH_LINES past the end is safe.
    """
    bins, first_in_bin, next_list = (
        _assign_bins(bounds),
        np.full(BIN_COUNT, -1, np.int32),
        np.empty(len(bounds), np.int32),
    )
    for i in range(len(bins)):
        next_list[i], first_in_bin[bins[i]] = first_in_bin[bins[i]], i
    positions, count = np.empty(max_count + 128 + PREFETCH_LINES, np.int32), np.uint64(0)
    list_indices, ends, list_count = np.empty(len(bins), np.int32), np.empty(len(bins), np.int64), 0
    for list_index in first_in_bin:
        while list_index >= 0 and count < max_count:
            position, end, previous_count = np.int64(starts[list_index]), np.int64(starts[list_index + 1]), count
            while position < end and count < max_count:
                span = min(64 - (position & 63), end - position)
                span_mask = ~np.uint64(0) >> np.uint64(64 - span)
                bits = allowed[position >> 6] >> np.uint64(position & 63) & span_mask
                if bits == span_mask:
                    for bit in range(64):
                        positions[count + np.uint64(bit)] = position + bit
                    count, bits = count + np.uint64(span), np.uint64(0)
                while bits:
                    positions[count] = position + np.int64(trailing_zeros(bits))
                    count, bits = count + np.uint64(1), bits & bits - np.uint64(1)
                position += span
            list_indices[list_count], ends[list_count] = list_index, count
            list_count, list_index = list_count + int(count > previous_count), next_list[list_index]
    return positions, list_indices[:list_count], ends[:list_count]


@kernel
def _quantize_vector(values: np.ndarray) -> Int8Vector:
    max_abs, quantized, total = max(_find_max(np.abs(values)), np.float32(1e-20)), np.empty(len(values), np.int8), 0
    for i in range(len(values)):
        quantized[i] = np.int32(np.rint(values[i] * (np.float32(127) / max_abs)))
        total += quantized[i]
    return Int8Vector(quantized, float(max_abs / 127), float(total))


@kernel
def _dot_heads(heads: np.ndarray, weights: Int8Vector) -> np.ndarray:
    """Return the dot product of `weights` with each row of the nibble-packed `heads`."""
    totals, quantized = np.empty(len(heads), np.int32), weights.values
    for row in range(len(heads)):
        totals[row] = dot_nibbles(heads, row * LINE_BYTES, quantized, 0)
    return (totals.astype(np.float32) - np.float32(NIBBLE_ZERO * weights.total)) * np.float32(weights.step)


@inlined
def _dot_tail(tails: np.ndarray, row: int, weights: Int8Vector) -> float:
    total = 0
    for offset in range(0, TAIL_BYTES, LINE_BYTES):
        total += dot_nibbles(tails, row * TAIL_BYTES + offset, weights.values, 2 * offset)
    return (total - NIBBLE_ZERO * weights.total) * weights.step


@kernel
def _dot_vectors(first: np.ndarray, second: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(first)):
        total += first[i] * second[i]
    return total


@kernel
def _find_max(values: np.ndarray) -> np.float32:
    """Return the maximum of float32 `values`, via order-preserving integers: a float maximum is not vectorised."""
    bits, max_bits = values.view(np.int32), np.int32(-(2**31))
    for i in range(len(bits)):
        max_bits = max(max_bits, np.int32(bits[i] ^ (bits[i] >> 31 & 0x7FFF_FFFF)))
    return np.int32(max_bits ^ (max_bits >> 31 & 0x7FFF_FFFF)).view(np.float32)


@kernel
def _assign_bins(values: np.ndarray) -> np.ndarray:
    """Return the histogram bin of each of `values`; bin 0 holds the highest."""
    max_value, bins = _find_max(values), np.empty(len(values), np.uint32)
    scale = np.float32(BIN_COUNT - 1) / max(max_value + _find_max(-values), np.float32(1e-20))
    for i in range(len(values)):
        bins[i] = min(np.uint32(np.int32((max_value - values[i]) * scale)), np.uint32(BIN_COUNT - 1))
    return bins


@kernel
def _partition_top(values: np.ndarray, items: np.ndarray, count: int, limit: int) -> tuple[int, np.float32]:
    """Move about the top `limit` of the first `count` `values` and `items` to the front. Return count and minimum."""
    if count <= limit:
        return count, MIN_SCORE
    bins, bin_sizes = _assign_bins(values[:count]), np.zeros(BIN_COUNT, np.int32)
    for i in range(count):
        bin_sizes[bins[i]] += 1
    last_bin, remaining, output_index = 0, limit, np.uint64(0)
    while bin_sizes[last_bin] < remaining:
        last_bin, remaining = last_bin + 1, remaining - bin_sizes[last_bin]
    for i in range(count):
        values[output_index], items[output_index] = values[i], items[i]
        remaining -= bins[i] == last_bin
        output_index += np.uint64((bins[i] < last_bin) | (bins[i] == last_bin) & (remaining >= 0))
    return limit, -_find_max(-values[:limit])
