"""The cost of a stored palette for a query. The lowest cost ranks first; this also removes Bloom false positives.

Each colour of the query is a term, with a table of two weights per code. Summing those over a row's clusters gives the
row's *coverage* of the colour (it fades with distance, and ranks) and its *share* (what counts as the colour, and is
reported). A term then adds these penalties, where each logarithm counts only if it is positive:

- too little: weight * compute_deficit(log(target / coverage))
- too much: excess_penalty * log(share / excess_threshold)
- near misses: near_miss_penalty * log(share / coverage)
- wrong region: weight * REGION_WEIGHT * log(1 / region score)

A cost is an int32: the total penalty times COST_SCALE in bits 0-17, and flags above, so that full matches sort before
partial ones. Terms only add to it, so a row is pruned as soon as it costs more than the worst hit so far.
"""

import math
from typing import Any, NamedTuple

import numpy as np
from numba.extending import register_jitable

from indexfiles.color.records import CLUSTER_COUNT, FULL_SHARE, ColorColumns
from indexfiles.jit import exact_kernel, inlined, inner_kernel, kernel
from indexfiles.prefetch import prefetch

COST_SCALE = 16_384  # Cost units in a penalty of 1.
PARTIAL_FLAG, REJECTED_FLAG = 1 << 18, 1 << 19
HAS_COLOR_FLAG = 1 << 20  # Set during evaluation, once the row has MIN_VISIBLE_SHARE of a requested colour.
SCORE_SHIFT = 22  # From this bit up, `rank=score` stores MAX_SCORE minus the row's Bloom score.
MAX_COST = 2**31 - 1
MAX_AMOUNT_PENALTY, MAX_REGION_PENALTY = 12.0, 3.9  # Their sum, times COST_SCALE, is below PARTIAL_FLAG.

MIN_FULL_MATCH = 0.1  # The `match` of a full match is at least this, and that of a partial match is less.
# Terms are combined by a power mean with exponent 1 / ROOT. At 1, one colour can replace another; higher needs all.
# Tuned on Corel-5k and Flickr photos, to rank well both by balance and by histogram intersection.
ROOT = 5.4
MIN_VISIBLE_SHARE = 0.005  # A partial match needs this share of some requested colour, or it is rejected.
REGIONS = (None, "top", "bottom", "left", "right", "center")
MIN_REGION_SCORE = 0.6  # For a full match: the colour's mean position is in the outer 35%. See `_score_region`.
REGION_WEIGHT = 0.5  # Chosen empirically. Once a colour is in its region, its amount matters more than its position.

FULL_WEIGHT = 32_000  # A weight of 1 in a table. A row's sum then fits 31 bits.
BATCH_ROWS, STRIDE_ROWS = 128, 32  # Processing whole strides is faster than a vector loop's scalar remainder.
CORNER_COUNT = 4  # Anchors around a shade: the corners of a lattice tetrahedron.

# One requested or excluded colour. The module's docstring has the formulas that use these fields.
TERM = np.dtype(
    [
        ("weight", "f4"),  # Weights sum to 1. An excluded colour has 0.
        ("target", "f4"),  # The coverage at which the deficit is 0.
        ("excess_threshold", "f4"),
        ("excess_penalty", "f4"),
        ("near_miss_penalty", "f4"),
        ("min_share", "f4"),  # This and the next three are constraints.
        ("max_share", "f4"),
        ("min_coverage", "f4"),
        ("min_share_ratio", "f4"),  # Minimum of share / coverage.
        ("violation_flag", "i4"),  # Set if a constraint is violated: PARTIAL_FLAG or REJECTED_FLAG.
        ("region", "i4"),  # Index into REGIONS.
        (
            "anchors",
            "u4",
            CORNER_COUNT,
        ),  # For estimates: log(coverage) = intercept + coefficients · log(anchor coverages).
        ("coefficients", "f4", CORNER_COUNT),
        ("intercept", "f4"),
    ]
)


class ColorPlan(NamedTuple):
    """A colour query in the form that the kernels take."""

    terms: np.ndarray  # TERM records: the requested colours, then the excluded ones.
    tables: np.ndarray  # (terms, codes) of `pack_weights`
    probes: np.ndarray  # (requested colours, PROBE_COUNT, SCORE_COLUMN + 1), for the Bloom scan.
    max_full_match_cost: int


class RowBatch(NamedTuple):
    """Buffers for up to BATCH_ROWS rows that are evaluated together."""

    rows: np.ndarray  # Row indices in the segment.
    costs: np.ndarray
    sums: np.ndarray  # Each row's packed coverage and share of the latest term.


@kernel
def allocate_batch() -> RowBatch:
    return RowBatch(np.empty(BATCH_ROWS, np.uint32), np.zeros(BATCH_ROWS, np.int32), np.zeros(BATCH_ROWS, np.uint64))


@inlined
def pack_weights(coverage: float, share: float) -> np.uint64:
    """Pack a code's `coverage` and `share` weights (0-1) into one uint64, so that one multiplication serves both."""
    full, half = np.float32(FULL_WEIGHT), np.float32(0.5)
    low, high = np.uint32(np.int32(coverage * full + half)), np.uint32(np.int32(share * full + half))
    return np.uint64(high) << np.uint64(32) | np.uint64(low)


@inlined
def unpack_coverage(total: np.uint64) -> np.float32:
    """Return the coverage, 0-1, in `total`: a sum of packed weights times cluster shares."""
    return np.float32(np.int32(total)) * np.float32(1 / FULL_WEIGHT / FULL_SHARE)


@inlined
def unpack_share(total: np.uint64) -> np.float32:
    return unpack_coverage(total >> np.uint64(32))


@inlined
def approximate_log(value: float) -> np.float32:
    """Return log(`value`) within 0.001, from its exponent and a cubic in its mantissa. Monotonic and vectorisable."""
    bits = np.float32(value).view(np.int32)
    m = np.float32(np.int32(bits & 0x7FFFFF)) * np.float32(2.0**-23)
    cubic = m * (np.float32(1.4208) + m * (np.float32(-0.5772) + m * np.float32(0.1564)))
    return (np.float32(np.int32((bits >> 23) - 127)) + cubic) * np.float32(math.log(2))


@inlined
def compute_deficit(log_ratio: np.float32) -> np.float32:
    """Return ROOT * (1 - r ** (1 / ROOT)), where `log_ratio` is -log(r) and r is the fraction of the target reached.

    This is about `log_ratio` for a small deficit, and approaches ROOT for a missing colour.
    """
    root = (np.float32(1) - max(log_ratio, np.float32(0)) * np.float32(1 / ROOT / 32)) ** 32  # A vectorisable exp.
    return np.float32(ROOT) * (np.float32(1) - root)


@inner_kernel
def prune_by_cost(batch: RowBatch, count: int, rows: ColorColumns, plan: ColorPlan, max_cost: int) -> int:
    """Evaluate the first `count` rows of `batch`, move those within `max_cost` to the front, and return their count."""
    for term_index in range(len(plan.terms)):
        add_amount_costs(batch, count, rows, plan, term_index)
        count = _compact_batch(batch, count, max_cost)
    add_region_costs(batch, count, rows, plan)
    for i in range(count):
        batch.costs[i] = finalize_cost(batch.costs[i], plan.max_full_match_cost)
    return _compact_batch(batch, count, max_cost)


@inner_kernel
def _compact_batch(batch: RowBatch, count: int, max_cost: int) -> np.int64:
    """Move the rows that are within `max_cost` and not rejected to the front of `batch`, and return their count."""
    retained_count = np.uint64(0)
    for i in range(np.uint64(count)):
        cost = batch.costs[i]
        batch.rows[retained_count], batch.costs[retained_count] = batch.rows[i], cost
        # Branchless, because a branch would be mispredicted.
        retained_count += np.uint64((cost & ~HAS_COLOR_FLAG <= max_cost) & (cost & REJECTED_FLAG == 0))
    return np.int64(retained_count)


@exact_kernel
def add_amount_costs(batch: RowBatch, count: int, rows: ColorColumns, plan: ColorPlan, term_index: int) -> None:
    """Add the amount penalties and flags of term `term_index` to the first `count` costs, and fill `batch.sums`."""
    table, codes, shares, sums, costs = plan.tables[term_index], rows.codes, rows.shares, batch.sums, batch.costs
    for i in range(np.uint64(count)):
        row, total = batch.rows[i], np.uint64(0)
        for cluster in range(CLUSTER_COUNT):
            total += table[codes[row, cluster]] * np.uint64(shares[row, cluster])
        sums[i] = total

    term, zero = plan.terms[term_index], np.float32(0)
    weight, log_target, log_excess = term.weight, approximate_log(term.target), approximate_log(term.excess_threshold)
    excess_penalty, near_miss_penalty, violation_flag = term.excess_penalty, term.near_miss_penalty, term.violation_flag
    min_share, max_share = term.min_share, term.max_share
    min_coverage, min_ratio = term.min_coverage, term.min_share_ratio
    has_color_flag = np.int32(HAS_COLOR_FLAG if weight else 0)
    max_term_cost = weight * np.float32(MAX_AMOUNT_PENALTY)
    for i in range(np.uint64(count + STRIDE_ROWS - 1 & -STRIDE_ROWS)):
        coverage, share = unpack_coverage(sums[i]), unpack_share(sums[i])
        log_coverage, log_share = approximate_log(coverage + np.float32(1e-6)), approximate_log(share)
        cost = weight * compute_deficit(log_target - log_coverage) + excess_penalty * max(log_share - log_excess, zero)
        cost = min(cost + near_miss_penalty * max(log_share - log_coverage, zero), max_term_cost)
        violated = (share < min_share) | (share > max_share)
        violated |= (coverage < min_coverage) | (share < min_ratio * coverage)
        flags = violation_flag * violated | has_color_flag * (share >= np.float32(MIN_VISIBLE_SHARE))
        costs[i] = costs[i] + np.int32(cost * np.float32(COST_SCALE)) | flags


@exact_kernel
def add_region_costs(batch: RowBatch, count: int, rows: ColorColumns, plan: ColorPlan) -> None:
    """Add the region penalties to the first `count` costs. A colour outside its region makes the match partial."""
    for term_index in range(len(plan.probes)):
        term = plan.terms[term_index]
        for i in range(count if term.region else 0):
            prefetch(rows.positions, batch.rows[i] * CLUSTER_COUNT * 3 + CLUSTER_COUNT * 3 // 2)
        for i in range(count if term.region else 0):
            score = _score_region(rows, batch.rows[i], plan.tables[term_index], term.region)
            cost = np.int32(-REGION_WEIGHT * term.weight * approximate_log(score) * COST_SCALE)
            batch.costs[i] = batch.costs[i] + cost | PARTIAL_FLAG * (score < MIN_REGION_SCORE)


@inlined
def _score_region(rows: ColorColumns, row: int, table: np.ndarray, region: int) -> float:
    """Return up to 1, reached if the colour's mean position is in the outer quarter, or 90% of it is in the centre."""
    field, total, mass = (1, 1, 0, 0, 2)[region - 1], 0, 1
    for cluster in range(CLUSTER_COUNT):
        weight = np.int64(table[rows.codes[row, cluster]] >> np.uint64(32)) * rows.shares[row, cluster]
        total += weight * rows.positions[row, cluster, field]
        mass += weight
    mean = total / (255 * mass) if total or mass > 1 else 0.5
    score = ((0.5 - mean) * 4, (mean - 0.5) * 4, (0.5 - mean) * 4, (mean - 0.5) * 4, (mean - 0.4) * 2)[region - 1]
    return min(max(score, math.exp(-MAX_REGION_PENALTY)), 1.0)


@inlined
def finalize_cost(cost: int, max_full_match_cost: int) -> int:
    """Return `cost` with final flags: partial above `max_full_match_cost`, and rejected if it also has no colour."""
    partial = cost & REJECTED_FLAG - 1 > max_full_match_cost
    return cost & ~HAS_COLOR_FLAG | PARTIAL_FLAG * partial | REJECTED_FLAG * (partial & (cost & HAS_COLOR_FLAG == 0))


@register_jitable
def cost_to_strength(cost: Any) -> Any:
    """Convert `cost` to a strength, 0-1: about the weighted power mean of the fraction that each term reaches."""
    return np.maximum(1 - (cost & PARTIAL_FLAG - 1) / (COST_SCALE * ROOT), 0.0) ** ROOT


@inlined
def strength_to_cost(strength: float) -> int:
    """Convert `strength` to a cost without flags: the inverse of `cost_to_strength`."""
    return int(COST_SCALE * ROOT * (1 - strength ** (1 / ROOT)))


@inlined
def cost_to_match(cost: int) -> float:
    """Convert `cost` to the reported `match`, 0-1, which falls as the cost rises. Only a rejected row has 0."""
    if cost & REJECTED_FLAG:
        return 0.0
    if cost & PARTIAL_FLAG:
        return max(MIN_FULL_MATCH * 0.999 * cost_to_strength(cost), 1e-6)
    return MIN_FULL_MATCH + (1 - MIN_FULL_MATCH) * cost_to_strength(cost)
