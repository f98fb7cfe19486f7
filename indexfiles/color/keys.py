"""Keys and Bloom filters (Gibara 2007, section 3).

A key is (anchor, band): a word or a fixed colour at one of three accuracies, and a band of abundance. The paper
rounds RGB instead, which puts 7f and 80 in different cells; here a photo has a key for each well-covered anchor.
"""

import struct
from collections.abc import Sequence
from typing import NamedTuple

import mmh3
import numpy as np
from bitarray import bitarray

from indexfiles.color.records import FILTER_BYTES, FULL_SHARE, compute_coverages
from indexfiles.jit import inlined, kernel

FILTER_BITS = FILTER_BYTES * 8
HASH_COUNT = 6  # The paper's eleven would halve false positives, and nearly double the time of a scan.
# Tuned on Corel-5k. A score doubles as a share grows 2.5-fold, so that some of every colour beats much of one.
BAND_STARTS = np.array([0.004, 0.015, 0.04, 0.1, 0.25], np.float32)
BAND_COUNT = len(BAND_STARTS)
ACCURACY_COUNT = 3
MIN_ACCENT_SHARE = 0.005 * FULL_SHARE


class KeySet(NamedTuple):
    """A set of anchors that compete for `key_count` keys in a photo's filter."""

    first_anchor: int  # The global index of its first anchor.
    weights: np.ndarray  # (codes, anchors): each code's coverage of each anchor.
    key_count: int


def compute_key_bits(anchor_count: int) -> np.ndarray:
    """Return the filter bit indices of every key, as (anchor_count, BAND_COUNT, HASH_COUNT)."""
    keys = (struct.pack("<HB", anchor, band) for anchor in range(anchor_count) for band in range(BAND_COUNT))
    digests = np.frombuffer(b"".join(map(mmh3.mmh3_x64_128_digest, keys)), "<u2").reshape(anchor_count, BAND_COUNT, -1)
    return np.ascontiguousarray(digests[..., :HASH_COUNT] % FILTER_BITS)


class BloomFilterBuilder:
    """Builds photos' Bloom filters from the key `sets` and the `bits` of `compute_key_bits`."""

    def __init__(self, sets: Sequence[KeySet], bits: np.ndarray) -> None:
        self._sets, self._nearest_anchors = sets, [key_set.weights.argmax(1) for key_set in sets]
        key_bits = bitarray(bits.size // HASH_COUNT * FILTER_BITS, endian="little")
        starts = np.arange(bits.size // HASH_COUNT)[:, None] * FILTER_BITS
        key_bits[(starts + bits.reshape(-1, HASH_COUNT)).ravel().tolist()] = 1
        # One filter for each key.
        self._key_filters = np.frombuffer(key_bits.tobytes(), np.uint64).reshape(len(bits), BAND_COUNT, -1)

    def build_filters(self, codes: np.ndarray, shares: np.ndarray) -> np.ndarray:
        """Return (N, FILTER_BYTES) Bloom filters for palettes with (N, CLUSTER_COUNT) `codes` and `shares`."""
        filters = np.zeros((len(codes), FILTER_BYTES // 8), np.uint64)
        for (first, weights, key_count), nearest in zip(self._sets, self._nearest_anchors, strict=True):
            _add_keys(filters, codes, shares, weights, nearest, self._key_filters[first:], key_count)
        return filters.view(np.uint8)


@inlined
def find_band(share: float) -> int:
    """Return the abundance band of `share`, from 0 to BAND_COUNT - 1."""
    band = 0
    while band < BAND_COUNT - 1 and share >= BAND_STARTS[band + 1]:
        band += 1
    return band


@kernel
def _add_keys(
    filters: np.ndarray,
    codes: np.ndarray,
    shares: np.ndarray,
    weights: np.ndarray,
    nearest: np.ndarray,
    key_filters: np.ndarray,
    key_count: int,
) -> None:
    """Set `key_count` keys per filter: each cluster's nearest anchor, to retain accents, then the best covered."""
    coverages = np.empty(weights.shape[1], np.float32)
    priorities, top_anchors = np.empty(key_count, np.float32), np.empty(key_count, np.int64)
    is_nearest = np.empty(weights.shape[1], np.float32)
    for row in range(len(codes)):
        compute_coverages(codes, shares, row, weights, coverages)
        for anchor in range(len(is_nearest)):  # Assigning to slices takes long to compile.
            is_nearest[anchor] = 0
        for cluster in range(codes.shape[1]):
            if shares[row, cluster] >= MIN_ACCENT_SHARE:
                is_nearest[nearest[codes[row, cluster]]] = 1
        for slot in range(key_count):
            priorities[slot], top_anchors[slot] = BAND_STARTS[0], -1
        for anchor in range(len(coverages)):
            priority, slot = coverages[anchor] + is_nearest[anchor], key_count - 1
            if priority > priorities[slot]:
                while slot and priority > priorities[slot - 1]:
                    priorities[slot], top_anchors[slot] = priorities[slot - 1], top_anchors[slot - 1]
                    slot -= 1
                priorities[slot], top_anchors[slot] = priority, anchor
        for top_anchor in top_anchors:
            if top_anchor >= 0:
                band = find_band(coverages[top_anchor])
                for word in range(filters.shape[1]):
                    filters[row, word] |= key_filters[top_anchor, band, word]
