"""The colour index's fixed-length record.

Colours are codes: indices into a codebook. The index interprets them only through tables with an entry per code.
"""

from typing import NamedTuple

import numpy as np

from indexfiles.jit import inner_kernel

CLUSTER_COUNT = 16
FILTER_BYTES = 128
FULL_SHARE = 0xFFFF  # A share of 100%.

RECORD = np.dtype(
    [
        ("bloom", "u1", FILTER_BYTES),
        ("code", "<u2", CLUSTER_COUNT),
        ("share", "<u2", CLUSTER_COUNT),
        ("subject_share", "<u2", CLUSTER_COUNT),  # Without a plain backdrop.
        ("place", "u1", (CLUSTER_COUNT, 3)),  # Mean x, mean y, fraction in the centre.
    ]
)


class ColorColumns(NamedTuple):
    """A segment's columns, as a search reads them."""

    first_row_number: int  # Added to a row index to give a global row number, so that segments can share a heap.
    ids: np.ndarray
    codes: np.ndarray
    shares: np.ndarray  # Fractions of the image, or of its subject.
    positions: np.ndarray
    filters: np.ndarray


@inner_kernel
def compute_coverages(codes: np.ndarray, shares: np.ndarray, row: int, weights: np.ndarray, out: np.ndarray) -> None:
    """Write `row`'s coverage of every anchor to `out`: the sum of cluster shares times (codes, anchors) `weights`."""
    for anchor in range(len(out)):
        out[anchor] = 0
    for cluster in range(CLUSTER_COUNT):
        code, share = codes[row, cluster], np.float32(shares[row, cluster] / FULL_SHARE)
        for anchor in range(len(out)):
            out[anchor] += weights[code, anchor] * share
