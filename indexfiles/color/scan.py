"""The bit-sliced scan, with (a + 1) * 2**b scoring (Gibara 2007, section 5).

A partition's filters are stored transposed, as in BitFunnel: one row of PARTITION_WORDS words per filter bit. Testing
a key is then a few ANDs per 64 photos. Total scores are added and compared in the same form, one plane per bit.
"""

import numpy as np

from indexfiles.color.keys import ACCURACY_COUNT, BAND_COUNT, FILTER_BITS, HASH_COUNT, find_band
from indexfiles.jit import inlined, inner_kernel, kernel
from indexfiles.prefetch import prefetch

PARTITION_ROWS = 512  # A bit row is then one cache line.
PARTITION_WORDS = PARTITION_ROWS // 64
PROBE_COUNT = ACCURACY_COUNT * BAND_COUNT
PLANE_COUNT = 9  # Bits in a total score. Eight colours can score 8 * 48.
ALL_BITS = np.uint64(0xFFFF_FFFF_FFFF_FFFF)

SCORE_COLUMN = HASH_COUNT  # A probe is a key's bit indices, followed by the score for containing that key.


@kernel
def slice_filters(filters: np.ndarray) -> np.ndarray:
    """Transpose (N, FILTER_BYTES) `filters` to (partitions, FILTER_BITS, PARTITION_WORDS)."""
    slices = np.zeros((-(-len(filters) // PARTITION_ROWS), FILTER_BITS, PARTITION_WORDS), np.uint64)
    word = np.empty(FILTER_BITS, np.uint64)
    for start in range(0, len(filters), 64):
        word[:] = 0
        for row in range(start, min(start + 64, len(filters))):
            for byte in range(filters.shape[1]):
                bits = np.uint64(filters[row, byte])
                for bit in range(8):
                    word[byte * 8 + bit] |= (bits >> np.uint64(bit) & np.uint64(1)) << np.uint64(row - start)
        for bit in range(FILTER_BITS):
            slices[start // PARTITION_ROWS, bit, start % PARTITION_ROWS // 64] = word[bit]
    return slices


@inner_kernel
def plan_probes(bits: np.ndarray, anchors: np.ndarray, share: float, probes: np.ndarray) -> None:
    """Fill one colour's `probes`, highest score first, from its nearest `anchors` at each accuracy.

    `probes` is (PROBE_COUNT, SCORE_COLUMN + 1). Bands above that of the requested `share` score no higher.
    """
    requested_band, count = find_band(share), 0
    for accuracy in range(ACCURACY_COUNT):
        for band in range(BAND_COUNT):
            score, slot = (accuracy + 1) << min(band, requested_band), count
            while slot and probes[slot - 1, SCORE_COLUMN] < score:
                for column in range(SCORE_COLUMN + 1):
                    probes[slot, column] = probes[slot - 1, column]
                slot -= 1
            for column in range(HASH_COUNT):
                probes[slot, column] = bits[anchors[accuracy], band, column]
            probes[slot, SCORE_COLUMN] = score
            count += 1


@inner_kernel
def scan_partition(slices: np.ndarray, partition: int, probes: np.ndarray, planes: np.ndarray) -> None:
    """Write each row's total score, the sum of each colour's best matching probe, to `planes[:PLANE_COUNT]`.

    `planes` is (2 * PLANE_COUNT + 2, PARTITION_WORDS); the rest of it is scratch space.
    """
    best, unmatched, hit = PLANE_COUNT, 2 * PLANE_COUNT, 2 * PLANE_COUNT + 1
    for color in range(len(probes)):
        for probe in range(PROBE_COUNT):
            for column in range(HASH_COUNT):
                prefetch(slices, (partition * FILTER_BITS + probes[color, probe, column]) * PARTITION_WORDS * 8)
    for plane in range(PLANE_COUNT):
        for word in range(PARTITION_WORDS):
            planes[plane, word] = 0
    for color in range(len(probes)):
        for word in range(PARTITION_WORDS):
            planes[unmatched, word] = ALL_BITS
            for plane in range(PLANE_COUNT):
                planes[best + plane, word] = 0
        for probe in range(PROBE_COUNT):
            score = probes[color, probe, SCORE_COLUMN]
            for word in range(PARTITION_WORDS):
                matched = planes[unmatched, word]
                for column in range(HASH_COUNT):
                    matched &= slices[partition, probes[color, probe, column], word]
                planes[hit, word] = matched
                planes[unmatched, word] ^= matched
            for plane in range(PLANE_COUNT):
                if score >> plane & 1:
                    for word in range(PARTITION_WORDS):
                        planes[best + plane, word] |= planes[hit, word]
        for word in range(PARTITION_WORDS):
            carry = np.uint64(0)
            for plane in range(PLANE_COUNT):
                total, addend = planes[plane, word], planes[best + plane, word]
                planes[plane, word] = total ^ addend ^ carry
                carry = total & addend | carry & (total ^ addend)


@inlined
def select_by_score(planes: np.ndarray, word: int, min_score: int) -> np.uint64:
    """Return a bit mask of the 64 rows of `word` whose total score is at least `min_score`."""
    mask = ALL_BITS
    for plane in range(PLANE_COUNT):
        mask = mask & planes[plane, word] if min_score >> plane & 1 else mask | planes[plane, word]
    return mask


@inlined
def get_total_score(planes: np.ndarray, word: int, bit: int) -> np.int64:
    """Return the total score of row `bit` of `word`."""
    total = np.int64(0)
    for plane in range(PLANE_COUNT):
        total |= np.int64(planes[plane, word] >> np.uint64(bit) & np.uint64(1)) << plane
    return total


@inner_kernel
def score_record(filters: np.ndarray, row: int, probes: np.ndarray) -> int:
    """Return `row`'s total score from its own filter, which is two cache lines where its slices are hundreds."""
    score = 0
    for color in range(len(probes)):
        for probe in range(PROBE_COUNT):
            matched = 1
            for column in range(HASH_COUNT):
                bit = probes[color, probe, column]
                matched &= filters[row, bit >> 3] >> (bit & 7)
            if matched:
                score += probes[color, probe, SCORE_COLUMN]
                break
    return score
