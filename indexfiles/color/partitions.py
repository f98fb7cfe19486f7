"""Sorting a segment's rows by colour: into partitions of 512, and those into groups of 8."""

import numpy as np

from indexfiles.color.records import compute_coverages
from indexfiles.color.scan import PARTITION_ROWS
from indexfiles.jit import inlined, kernel

GROUP_ROWS = 8  # A group is then one byte of a bitmap, and a partition's summaries one cache line per anchor.
GROUPS_PER_PARTITION = PARTITION_ROWS // GROUP_ROWS
SAMPLE_ROWS = 512  # Rows sampled to choose the direction of each split.


@kernel
def compute_partition_order(codes: np.ndarray, shares: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """Return a row order in which each partition and group has similar colours, by recursive 2-means.

    Rows are compared by their coverage of the anchors of the (codes, anchors) `weights`.
    """
    order = np.arange(len(codes))
    features = np.empty((len(codes), weights.shape[1]), np.uint8)
    coverages = np.empty(weights.shape[1], np.float32)
    for row in range(len(codes)):
        compute_coverages(codes, shares, row, weights, coverages)
        for anchor in range(len(coverages)):
            features[row, anchor] = np.uint8(254 * np.sqrt(coverages[anchor]))  # sqrt emphasises small shares.
    pending = [(0, len(order))]
    while pending:
        start, end = pending.pop()
        if end - start > GROUP_ROWS:
            unit = PARTITION_ROWS if end - start > PARTITION_ROWS else GROUP_ROWS
            middle = start + _split_rows(features, order[start:end], unit)
            pending.append((start, middle))
            pending.append((middle, end))
    return order


@kernel
def _split_rows(features: np.ndarray, rows: np.ndarray, unit: int) -> int:
    """Sort `rows` in place along the line between their two means, and return a split index divisible by `unit`."""
    sample = features[rows[:: max(len(rows) // SAMPLE_ROWS, 1)]].astype(np.float32)
    means = np.empty((2, features.shape[1]), np.float32)
    direction = sample[-1] - sample[0]
    boundary = (_project_row(sample, 0, direction) + _project_row(sample, len(sample) - 1, direction)) / 2
    for _ in range(6):
        means[:], upper_count = 0, 0
        for i in range(len(sample)):
            side = int(_project_row(sample, i, direction) > boundary)
            upper_count += side
            for anchor in range(len(direction)):
                means[side, anchor] += sample[i, anchor]
        for anchor in range(len(direction)):
            means[0, anchor] /= max(len(sample) - upper_count, 1)
            means[1, anchor] /= max(upper_count, 1)
            direction[anchor] = means[1, anchor] - means[0, anchor]
        boundary = (_project_row(means, 0, direction) + _project_row(means, 1, direction)) / 2
    projections = np.array([_project_row(features, row, direction) for row in rows])
    rows[:] = rows[np.argsort(projections, kind="mergesort")]
    unit_count = -(-len(rows) // unit)
    min_units = max(unit_count // 10, 1)
    return min(max(round((projections <= boundary).sum() / unit), min_units), unit_count - min_units) * unit


@inlined
def _project_row(features: np.ndarray, row: int, direction: np.ndarray) -> np.float32:
    total = np.float32(0)
    for i in range(len(direction)):
        total += np.float32(features[row, i]) * direction[i]
    return total
