"""Summaries of each group's and partition's coverage of each anchor, and the cost estimates that follow from them.

A summary is -log(coverage) in one byte, interpolated between the best row's and the mean. The best alone would be a
true bound, but a different row may be best for each colour: it needs several times the rows read for the same results.

A word is an anchor itself. A shade is a weighted mean of four anchors, and for a Gaussian of distance its log coverage
is the same mean of theirs, plus a constant.
"""

from typing import NamedTuple

import numpy as np

from indexfiles.color.costs import CORNER_COUNT, MAX_AMOUNT_PENALTY, ColorPlan, approximate_log, compute_deficit
from indexfiles.color.partitions import GROUP_ROWS, GROUPS_PER_PARTITION
from indexfiles.color.records import compute_coverages
from indexfiles.jit import inner_kernel, kernel
from indexfiles.prefetch import prefetch

STEPS_PER_LOG = 24  # Summary units per unit of -log(coverage).
ESTIMATE_SCALE = 256  # Estimate units in a penalty of 1.
# Tuned on a million synthetic palettes.
GROUP_MEAN_WEIGHT, PARTITION_MEAN_WEIGHT = 0.5, 0.7  # Interpolation weights: 0 is the best member, 1 the mean.
RANGE_LOG_MARGIN = 1.1  # A row with too much of a colour often has a neighbour within the range.
EXCLUSION_WEIGHT, MAX_EXCLUSION_PENALTY = 0.3, 0.4  # Penalty per unit of log excess, and its cap.


class CoverageSummaries(NamedTuple):
    partitions: np.ndarray  # (anchors, partitions)
    groups: np.ndarray  # (anchors, groups), padded to whole partitions.


@kernel
def build_summaries(codes: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> CoverageSummaries:
    """Return the summaries of palettes with (N, CLUSTER_COUNT) `codes` and `shares`, for (codes, anchors) `weights`."""
    anchor_count, partition_count = weights.shape[1], -(-len(codes) // (GROUP_ROWS * GROUPS_PER_PARTITION))
    partitions = np.empty((anchor_count, partition_count), np.uint8)
    groups = np.empty((anchor_count, partition_count * GROUPS_PER_PARTITION), np.uint8)
    steps, block = np.empty(anchor_count, np.float32), np.empty((GROUPS_PER_PARTITION, anchor_count), np.uint8)
    row_totals, group_totals = np.empty((2, anchor_count), np.float32), np.empty((2, anchor_count), np.float32)
    for partition in range(partition_count):
        for group in range(GROUPS_PER_PARTITION):
            for member in range(GROUP_ROWS):
                row = min((partition * GROUPS_PER_PARTITION + group) * GROUP_ROWS + member, len(codes) - 1)
                compute_coverages(codes, shares, row, weights, steps)
                for anchor in range(anchor_count):
                    steps[anchor] = min(
                        approximate_log(steps[anchor] + np.float32(1e-9)) * np.float32(-STEPS_PER_LOG), 255
                    )
                _accumulate_totals(steps, member, row_totals)
            _interpolate_totals(row_totals, np.int64(GROUP_ROWS), GROUP_MEAN_WEIGHT, steps)
            _accumulate_totals(steps, group, group_totals)
            for anchor in range(anchor_count):
                block[group, anchor] = np.int32(steps[anchor] + np.float32(0.5))
        _interpolate_totals(group_totals, np.int64(GROUPS_PER_PARTITION), PARTITION_MEAN_WEIGHT, steps)
        for anchor in range(anchor_count):
            partitions[anchor, partition] = np.int32(steps[anchor] + np.float32(0.5))
            for group in range(GROUPS_PER_PARTITION):
                groups[anchor, partition * GROUPS_PER_PARTITION + group] = block[group, anchor]
    return CoverageSummaries(partitions, groups)


@inner_kernel
def _accumulate_totals(steps: np.ndarray, member_index: int, totals: np.ndarray) -> None:
    """Update the minimum and the sum in (2, anchors) `totals` with `steps`. A `member_index` of 0 resets them."""
    minima, sums = totals[0], totals[1]
    for anchor in range(len(steps)):
        minima[anchor] = min(minima[anchor], steps[anchor]) if member_index else steps[anchor]
        sums[anchor] = sums[anchor] + steps[anchor] if member_index else steps[anchor]


@inner_kernel
def _interpolate_totals(totals: np.ndarray, count: int, mean_weight: float, out: np.ndarray) -> None:
    """Write to `out` the interpolation between the minimum and the mean of `count` members in `totals`."""
    for anchor in range(len(out)):
        minimum, total = totals[0, anchor], totals[1, anchor]
        out[anchor] = minimum * np.float32(1 - mean_weight) + total * np.float32(mean_weight / count)


@inner_kernel
def prefetch_summaries(summaries: np.ndarray, start: int, plan: ColorPlan) -> None:
    for term_index in range(len(plan.terms)):
        for corner in range(CORNER_COUNT):
            prefetch(summaries, plan.terms[term_index].anchors[corner] * summaries.shape[1] + start)


@inner_kernel
def estimate_costs(summaries: np.ndarray, starts: np.ndarray, length: int, plan: ColorPlan, out: np.ndarray) -> None:
    """Estimate the penalty of a good row under each of `length` summaries from each of `starts`, into `out`."""
    for i in range(len(starts) * length):
        out[i] = 0
    for term_index in range(len(plan.terms)):
        term, per_step = plan.terms[term_index], np.float32(1 / STEPS_PER_LOG)
        anchors, factors, scale = term.anchors, term.coefficients, np.float32(ESTIMATE_SCALE)
        first, second = summaries[anchors[0]], summaries[anchors[1]]
        third, fourth = summaries[anchors[2]], summaries[anchors[3]]
        c1, c2, c3, c4 = (factors[0] * per_step, factors[1] * per_step, factors[2] * per_step, factors[3] * per_step)
        log_target = approximate_log(term.target) - term.intercept
        log_excess = approximate_log(term.excess_threshold) - term.intercept
        weight, excess_penalty = term.weight * scale, term.excess_penalty * scale
        max_term_cost = weight * np.float32(MAX_AMOUNT_PENALTY)
        if term_index < len(plan.probes) and term.max_share <= 1:  # The term has a range.
            log_excess += np.float32(RANGE_LOG_MARGIN)
        if term_index >= len(plan.probes):  # The term is an exclusion.
            log_excess = approximate_log(term.max_share) - term.intercept
            excess_penalty = np.float32(EXCLUSION_WEIGHT) * scale
            max_term_cost = np.float32(MAX_EXCLUSION_PENALTY) * scale
        for run in range(len(starts)):
            start, offset = np.uint64(starts[run]), np.uint64(run * length)  # Unsigned, so that it vectorises.
            for i in range(np.uint64(length)):
                index = start + i
                steps = c1 * first[index] + c2 * second[index] + c3 * third[index] + c4 * fourth[index]
                cost = max(weight * compute_deficit(log_target + steps), -excess_penalty * (log_excess + steps))
                out[offset + i] += np.int32(min(cost, max_term_cost))
