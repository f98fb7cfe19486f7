"""Kernels that search one segment, pushing its best allowed rows onto a heap of hits.

The `scan_` kernels are exact. `search_best_groups` is approximate: it reads groups of rows in order of estimated cost.

`allowed` is a bitmap of rows. Only hits with keys below `cursor_key` are pushed, which is how a later page starts. A
*penalty* is a cost divided by COST_SCALE (see `indexfiles.color.costs`).
"""

from typing import Any, NamedTuple

import numpy as np
from numba.cpython.unsafe import numbers

from indexfiles.color.costs import (
    BATCH_ROWS,
    COST_SCALE,
    PARTIAL_FLAG,
    SCORE_SHIFT,
    ColorPlan,
    RowBatch,
    allocate_batch,
    prune_by_cost,
)
from indexfiles.color.heap import EMPTY_KEY, KEY, NO_CURSOR_KEY, ROW, pack_key, replace_worst_hit, unpack_cost
from indexfiles.color.partitions import GROUP_ROWS, GROUPS_PER_PARTITION
from indexfiles.color.records import CLUSTER_COUNT, FILTER_BYTES, ColorColumns
from indexfiles.color.scan import PARTITION_WORDS, PLANE_COUNT, get_total_score, scan_partition, select_by_score
from indexfiles.color.summaries import CoverageSummaries, estimate_costs, prefetch_summaries
from indexfiles.color.tournament import pop_min_index, push_costs, round_up_to_runs
from indexfiles.jit import exact_kernel, inner_kernel, kernel
from indexfiles.prefetch import prefetch

# Tuned on a million synthetic palettes.
FIRST_PARTITIONS, NEXT_PARTITIONS = 12, 5  # Opened for the first batch, and for each later one.
MAX_DIFFICULTY = 5.0  # Cap on the multiplier of `extra_rows_per_cost`.
UNFILLED_DIFFICULTY = 10.0  # That multiplier while there are too few full matches.
MAX_GAIN = COST_SCALE // 2  # Cost units per hit, so that replacing a partial match or an empty slot counts no more.

MAX_SCORE = (1 << PLANE_COUNT) - 1
ROW_BYTES = CLUSTER_COUNT * 2  # Size of a row's codes, and also of its shares.

trailing_zeros: Any = numbers.trailing_zeros


class StoppingCriteria(NamedTuple):
    """When the approximate search stops: after a minimum number of rows, once the hits no longer improve."""

    min_rows: float  # Always read.
    extra_rows_per_cost: float  # Also read, times the cube of the worst hit's penalty.
    min_gain: float  # The search then continues while the recent fall in the hits' mean penalty exceeds this.
    threshold_doubling_rows: float  # `min_gain` grows linearly with the rows read, and has doubled at this many.


@kernel
def scan_by_cost(
    heap: np.ndarray, cursor_key: int, first: int, end: int, allowed: np.ndarray, rows: ColorColumns, plan: ColorPlan
) -> None:
    """Evaluate every allowed row of the partitions from `first` up to `end`, and rank by cost."""
    batch, count = allocate_batch(), np.int64(0)
    for word in range(first * PARTITION_WORDS, min(end * PARTITION_WORDS, len(allowed))):
        row_bits = allowed[word]
        while row_bits:
            batch.rows[count], batch.costs[count] = word * 64 + np.int64(trailing_zeros(row_bits)), 0
            row_bits &= row_bits - np.uint64(1)
            count += 1
        if count > BATCH_ROWS - 64:
            _evaluate_batch(heap, cursor_key, batch, count, rows, plan)
            count = np.int64(0)
    _evaluate_batch(heap, cursor_key, batch, count, rows, plan)


@kernel
def scan_by_bloom_score(
    heap: np.ndarray,
    cursor_key: int,
    first: int,
    end: int,
    allowed: np.ndarray,
    rows: ColorColumns,
    plan: ColorPlan,
    slices: np.ndarray,
) -> None:
    """Rank as `scan_by_cost` does, but first by Bloom score. The cost breaks ties and removes false positives."""
    batch, count, planes = allocate_batch(), np.int64(0), np.empty((2 * PLANE_COUNT + 2, PARTITION_WORDS), np.uint64)
    for partition in range(first, end):
        scan_partition(slices, partition, plan.probes, planes)
        for word in range(min(PARTITION_WORDS, len(allowed) - partition * PARTITION_WORDS)):
            min_score = max(MAX_SCORE - (unpack_cost(heap[0, KEY]) >> SCORE_SHIFT), 1)
            row_bits = allowed[partition * PARTITION_WORDS + word] & select_by_score(planes, word, min_score)
            while row_bits:
                bit = np.int64(trailing_zeros(row_bits))
                batch.rows[count] = (partition * PARTITION_WORDS + word) * 64 + bit
                batch.costs[count] = MAX_SCORE - get_total_score(planes, word, bit) << SCORE_SHIFT
                row_bits &= row_bits - np.uint64(1)
                count += 1
            if count > BATCH_ROWS - 64:
                _evaluate_batch(heap, cursor_key, batch, count, rows, plan)
                count = np.int64(0)
    _evaluate_batch(heap, cursor_key, batch, count, rows, plan)


@kernel
def scan_by_sort_score(
    heap: np.ndarray,
    cursor_key: int,
    first: int,
    end: int,
    allowed: np.ndarray,
    rows: ColorColumns,
    plan: ColorPlan,
    sort_scores: np.ndarray,
) -> None:
    """Rank as `scan_by_cost` does, but order the full matches by `sort_scores`: 0-1 or NaN, indexed by photo id."""
    batch, count = allocate_batch(), np.int64(0)
    for word in range(first * PARTITION_WORDS, min(end * PARTITION_WORDS, len(allowed))):
        row_bits, max_cost = allowed[word], unpack_cost(heap[0, KEY])
        while row_bits:
            row = word * 64 + np.int64(trailing_zeros(row_bits))
            batch.rows[count], batch.costs[count] = row, 0
            row_bits &= row_bits - np.uint64(1)
            count += max_cost >= PARTIAL_FLAG or _score_to_cost(sort_scores, rows.ids[row]) <= max_cost
        if count > BATCH_ROWS - 64 or word + 1 == min(end * PARTITION_WORDS, len(allowed)):
            retained_count = prune_by_cost(batch, count, rows, plan, max(max_cost, PARTIAL_FLAG - 1))
            for i in range(retained_count):
                if batch.costs[i] < PARTIAL_FLAG:
                    batch.costs[i] = _score_to_cost(sort_scores, rows.ids[batch.rows[i]])
            _push_rows(heap, cursor_key, batch, retained_count, rows)
            count = np.int64(0)


@exact_kernel
def _score_to_cost(sort_scores: np.ndarray, photo_id: int) -> int:
    """Convert a photo's sort score to a cost below PARTIAL_FLAG. A photo without a score comes last."""
    score = sort_scores[photo_id] if photo_id < len(sort_scores) else -1.0
    return round((1 - score) * COST_SCALE) if score >= 0 else COST_SCALE + 1


@kernel
def search_best_groups(
    heap: np.ndarray,
    allowed: np.ndarray,
    rows: ColorColumns,
    plan: ColorPlan,
    summaries: CoverageSummaries,
    criteria: StoppingCriteria,
) -> np.int64:
    """Read groups in order of estimated cost until `criteria` are met, and return the number of rows read.

    There are two priority queues (see `tournament`). Each iteration pops a few partitions from the first, opens them by
    adding their groups to the second, and evaluates one batch from the best groups of all open partitions. `starts`
    holds the index of the first group of each popped partition.
    """
    masks, partition_count = allowed.view(np.uint8), summaries.partitions.shape[1]  # One mask byte per group.
    batch, starts = allocate_batch(), np.zeros(partition_count, np.int64)
    size = round_up_to_runs(partition_count)
    partitions, partition_minima = np.empty(size, np.int32), np.empty(size, np.int32)
    groups, group_minima = np.empty(partition_count * GROUPS_PER_PARTITION, np.int32), np.empty(size, np.int32)
    estimate_costs(summaries.partitions, starts[:1], partition_count, plan, partitions)
    push_costs(partitions, np.int64(0), partition_count, partition_minima)

    read_count = popped_count = open_count = np.int64(0)
    gains = 0.0
    while True:
        pop_end = min(popped_count + (NEXT_PARTITIONS if popped_count else FIRST_PARTITIONS), partition_count)
        for slot in range(popped_count, pop_end):  # Prefetched now, and opened in the next iteration.
            starts[slot] = pop_min_index(partitions, partition_count, partition_minima) * GROUPS_PER_PARTITION
            prefetch(masks, starts[slot]), prefetch_summaries(summaries.groups, starts[slot], plan)
        open_end, popped_count = popped_count or pop_end, pop_end
        _open_partitions(groups, starts, open_count, open_end, masks, summaries, plan)
        push_costs(groups, open_count * GROUPS_PER_PARTITION, open_end * GROUPS_PER_PARTITION, group_minima)
        open_count = open_end

        count = _fill_batch(batch, starts, masks, groups, open_count * GROUPS_PER_PARTITION, group_minima, rows)
        if not count and open_count == partition_count:
            return read_count
        read_count += count
        is_heap_full = heap[0, KEY] != EMPTY_KEY
        gains += is_heap_full * read_count * _evaluate_batch(heap, NO_CURSOR_KEY, batch, count, rows, plan)
        if is_heap_full and not _should_continue(heap, read_count, gains, criteria):
            for row in heap[:, ROW]:  # `explain_rows` reads the hits' filters next.
                start = (row - rows.first_row_number) * FILTER_BYTES
                prefetch(rows.filters, start), prefetch(rows.filters, start + 64)
            return read_count


@inner_kernel
def _should_continue(heap: np.ndarray, read_count: int, gains: float, criteria: StoppingCriteria) -> bool:
    """Return True to read on. `gains` sums each batch's gain times the rows read by then, to favour recent ones."""
    max_cost = unpack_cost(heap[0, KEY])
    # Matches for a rare combination of colours are scattered, and each one matters more.
    difficulty = UNFILLED_DIFFICULTY if max_cost >= PARTIAL_FLAG else min((max_cost / COST_SCALE) ** 3, MAX_DIFFICULTY)
    if read_count < criteria.min_rows + criteria.extra_rows_per_cost * difficulty:
        return True
    return gains / read_count > criteria.min_gain * (1 + read_count / criteria.threshold_doubling_rows)


@inner_kernel
def _open_partitions(
    groups: np.ndarray,
    starts: np.ndarray,
    first: int,
    end: int,
    masks: np.ndarray,
    summaries: CoverageSummaries,
    plan: ColorPlan,
) -> None:
    """Estimate the group costs of the partitions `starts[first:end]`. A group without allowed rows gets -1."""
    estimate_costs(
        summaries.groups,
        starts[first:end],
        np.int64(GROUPS_PER_PARTITION),
        plan,
        groups[first * GROUPS_PER_PARTITION :],
    )
    for slot in range(first, end):
        start, offset, group_count = (
            np.uint64(starts[slot]),
            np.uint64(slot * GROUPS_PER_PARTITION),
            len(masks) - starts[slot],
        )
        for i in range(np.uint64(min(GROUPS_PER_PARTITION, group_count))):
            groups[offset + i] |= np.int32(-(masks[start + i] == 0))
        for padding in range(group_count, GROUPS_PER_PARTITION):
            groups[slot * GROUPS_PER_PARTITION + padding] = -1


@inner_kernel
def _fill_batch(
    batch: RowBatch,
    starts: np.ndarray,
    masks: np.ndarray,
    groups: np.ndarray,
    end: int,
    minima: np.ndarray,
    rows: ColorColumns,
) -> int:
    """Fill `batch` with the allowed rows of the best groups, prefetch their palettes, and return the row count."""
    count = 0
    for _ in range(BATCH_ROWS // GROUP_ROWS):
        index = pop_min_index(groups, end, minima)
        if index < 0:
            break
        group = starts[index // GROUPS_PER_PARTITION] + index % GROUPS_PER_PARTITION
        first, row_bits = group * GROUP_ROWS, np.uint64(masks[group])
        for offset in range(first * ROW_BYTES, (first + GROUP_ROWS) * ROW_BYTES, 64):
            prefetch(rows.codes, offset), prefetch(rows.shares, offset)
        while row_bits:
            batch.rows[np.uint64(count)], batch.costs[np.uint64(count)] = first + np.int64(trailing_zeros(row_bits)), 0
            row_bits &= row_bits - np.uint64(1)
            count += 1
    return count


@inner_kernel
def _evaluate_batch(
    heap: np.ndarray, cursor_key: int, batch: RowBatch, count: int, rows: ColorColumns, plan: ColorPlan
) -> float:
    """Evaluate the first `count` rows of `batch`, push those that qualify, and return the gain of `_push_rows`."""
    count = prune_by_cost(batch, count, rows, plan, unpack_cost(heap[0, KEY]))
    return _push_rows(heap, cursor_key, batch, count, rows)


@inner_kernel
def _push_rows(heap: np.ndarray, cursor_key: int, batch: RowBatch, count: int, rows: ColorColumns) -> float:
    """Push the qualifying rows of `batch` onto `heap`, and return the gain: the fall in the hits' mean penalty."""
    gain = 0
    for i in range(count):
        prefetch(rows.ids, batch.rows[i] * rows.ids.itemsize)
    for i in range(count):
        key = pack_key(batch.costs[i], rows.ids[batch.rows[i]])
        if heap[0, KEY] < key < cursor_key:
            gain += min(unpack_cost(heap[0, KEY]) - batch.costs[i], MAX_GAIN)
            replace_worst_hit(heap, len(heap), key, rows.first_row_number + batch.rows[i])
    return gain / (COST_SCALE * len(heap))
