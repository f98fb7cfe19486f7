"""A two-level tournament: a priority queue of costs. A search pops few of them, so sorting would be wasted.

An entry is a cost with its own index in the low bits. `entries` is divided into runs of RUN_LENGTH, and `minima` holds
the lowest entry of each run. Both arrays must be padded to whole runs.
"""

import numpy as np

from indexfiles.jit import inlined, no_alloc_kernel

RUN_LENGTH = 64
INDEX_BITS = 19  # Costs have the other 12 bits.
REMOVED = 2**31 - 1  # An entry that is never popped.


@inlined
def round_up_to_runs(count: int) -> int:
    return -(-count // RUN_LENGTH) * RUN_LENGTH


@no_alloc_kernel
def push_costs(entries: np.ndarray, first: int, end: int, minima: np.ndarray) -> None:
    """Convert the costs `entries[first:end]` to entries in place, omitting negative ones. `first` must start a run."""
    for index in range(np.uint64(first), np.uint64(end)):
        cost = entries[index]
        entries[index] = np.int32(np.int32(cost << INDEX_BITS) | np.int32(index)) if cost >= 0 else np.int32(REMOVED)
    for index in range(end, round_up_to_runs(end)):
        entries[index] = REMOVED
    for run in range(first // RUN_LENGTH, round_up_to_runs(end) // RUN_LENGTH):
        minima[run] = _find_min(entries, run * RUN_LENGTH, RUN_LENGTH)
    for run in range(round_up_to_runs(end) // RUN_LENGTH, round_up_to_runs(round_up_to_runs(end) // RUN_LENGTH)):
        minima[run] = REMOVED


@no_alloc_kernel
def pop_min_index(entries: np.ndarray, end: int, minima: np.ndarray) -> int:
    """Remove the lowest cost before `end` and return its index (the first on a tie), or -1 if none remains."""
    minimum = _find_min(minima, 0, round_up_to_runs(round_up_to_runs(end) // RUN_LENGTH))
    if minimum == REMOVED:
        return -1
    index = minimum & (1 << INDEX_BITS) - 1
    entries[index] = REMOVED
    minima[index // RUN_LENGTH] = _find_min(entries, index & -RUN_LENGTH, RUN_LENGTH)
    return index


@inlined
def _find_min(entries: np.ndarray, start: int, count: int) -> np.int32:
    minimum = np.int32(REMOVED)
    for i in range(np.uint64(min(count, len(entries)))):  # A constant count would be unrolled, and not vectorised.
        minimum = min(minimum, entries[np.uint64(start) + i])
    return minimum
