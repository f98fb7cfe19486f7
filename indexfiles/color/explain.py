"""The details that are reported for each hit: its Bloom score, its match, and its share of each requested colour."""

import numpy as np

from indexfiles.color.costs import (
    BATCH_ROWS,
    REJECTED_FLAG,
    ColorPlan,
    add_amount_costs,
    add_region_costs,
    allocate_batch,
    cost_to_match,
    cost_to_strength,
    finalize_cost,
    unpack_share,
)
from indexfiles.color.records import FILTER_BYTES, ColorColumns
from indexfiles.color.scan import score_record
from indexfiles.jit import exact_kernel, kernel
from indexfiles.prefetch import prefetch

SCORES, MATCHES, STRENGTHS, EXCLUDED, SHARES = range(5)  # Columns of the output. The shares start at SHARES.
DECIMAL_DIGITS = 6


@kernel
def explain_rows(row_numbers: np.ndarray, rows: ColorColumns, plan: ColorPlan, out: np.ndarray) -> None:
    """Fill `out`, (N, SHARES + requested colours), for those of the N global `row_numbers` that are in `rows`."""
    batch, out_indices, count = allocate_batch(), np.empty(BATCH_ROWS, np.int64), np.int64(0)
    for index in range(len(row_numbers)):
        row = row_numbers[index] - rows.first_row_number
        if 0 <= row < len(rows.ids):
            prefetch(rows.filters, row * FILTER_BYTES), prefetch(rows.filters, row * FILTER_BYTES + 64)
            batch.rows[count], batch.costs[count], out_indices[count] = row, 0, index
            count += 1
        if count < BATCH_ROWS and index < len(row_numbers) - 1:
            continue
        for term_index in range(len(plan.terms)):
            add_amount_costs(batch, count, rows, plan, term_index)
            for i in range(count if term_index < len(plan.probes) else 0):
                out[out_indices[i], SHARES + term_index] = _round_value(min(unpack_share(batch.sums[i]), 1.0))
        add_region_costs(batch, count, rows, plan)
        for i in range(count):
            cost, details = finalize_cost(batch.costs[i], plan.max_full_match_cost), out[out_indices[i]]
            details[SCORES] = score_record(rows.filters, batch.rows[i], plan.probes)
            details[MATCHES], details[STRENGTHS] = _round_value(cost_to_match(cost)), cost_to_strength(cost)
            details[EXCLUDED] = batch.costs[i] & REJECTED_FLAG != 0
        count = np.int64(0)


@exact_kernel  # A fastmath division would leave stray digits.
def _round_value(value: float) -> float:
    return np.rint(value * 10**DECIMAL_DIGITS) / 10**DECIMAL_DIGITS
