"""Lookup of the indexed features that are nearest to a query's features."""

from dataclasses import dataclass

import numpy as np

from colorsearch.search.match.engine import constants
from colorsearch.search.match.engine.constants import NEIGHBOR_COUNT
from extraction.local.codebook import FeatureCodebook
from indexfiles.local import scan
from indexfiles.store import Columns, PhotoIdBitmap, Snapshot


@dataclass(frozen=True)
class FeatureNeighbors:
    """Pairs of a query feature and an indexed feature."""

    features: np.ndarray  # Row indices into the query's vectors.
    photos: np.ndarray  # Photo IDs.
    records: Columns  # The indexed features' records.
    distances: np.ndarray  # Squared, between unit vectors: about 0.25 for a true match, rarely over 0.6.


def find_neighbors(
    snapshot: Snapshot,
    codebook: FeatureCodebook,
    vectors: np.ndarray,
    allowed: PhotoIdBitmap,
    count: int = NEIGHBOR_COUNT,
) -> FeatureNeighbors:
    """Find up to `count` neighbours in `allowed` photos for each of `vectors` (N, D). `snapshot` needs a segment."""
    rows_per_word = sum(len(segment.ids) for segment in snapshot.segments) / 2**16
    probe_count = int(np.clip(constants.ROWS_PER_FEATURE / rows_per_word, constants.MIN_PROBES, constants.MAX_PROBES))
    words, word_distances = codebook.find_nearest_words(vectors, probe_count)
    base_costs = (word_distances * constants.BITS_PER_WORD_DISTANCE).astype(np.int32)
    probes = scan.WordProbes(words, codebook.compute_probe_bits(vectors, words), base_costs)
    features, photos, records = scan.find_nearest_rows(snapshot, probes, allowed, count, constants.MAX_NEIGHBOR_COST)
    distances = codebook.compute_distances(vectors, features, records["word"], records["bits"])
    return FeatureNeighbors(features, photos, records, distances)
