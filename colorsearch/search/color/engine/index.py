"""The colour index's definition: its anchors, the conversion of palettes to records, and its segment layout.

An anchor is a colour word or a fixed shade. Bloom filter keys and group summaries refer to anchors.
"""

from dataclasses import dataclass, replace
from functools import cache

import numpy as np

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.names import BASIC_WORDS, WORDS_FILE, get_vocabulary
from extraction.color.codebook import get_codebook
from extraction.color.lattice import compute_corner, find_nearest_steps, find_unique_steps, to_points, to_steps
from indexfiles.color.costs import CORNER_COUNT
from indexfiles.color.keys import BloomFilterBuilder, KeySet, compute_key_bits
from indexfiles.color.partitions import compute_partition_order
from indexfiles.color.records import RECORD
from indexfiles.color.scan import slice_filters
from indexfiles.color.summaries import build_summaries
from indexfiles.store import Columns, IndexLayout, Snapshot, build_temporary_snapshot
from indexfiles.store.files import compute_checksum

VERSION = 6  # Increment it when records or derived arrays change meaning; indexes are then rebuilt.
MIN_SORTED_ROWS = 1024  # A smaller segment is faster to scan, so it is not sorted and has no summaries.


@dataclass(frozen=True, eq=False)
class Anchors:
    """All anchors, indexed in this order: words, then lattice points at fine, middle and coarse accuracy."""

    steps: list[np.ndarray]  # For each accuracy, its (anchors, 3) lattice points.
    offsets: np.ndarray  # The index of each accuracy's first anchor, followed by the total count.
    bits: np.ndarray  # (anchors, BAND_COUNT, HASH_COUNT) filter bit indices.

    def compute_squared_distances(self, accuracy: int) -> np.ndarray:
        """Return the (codes, anchors) squared distances to the anchors of `accuracy`, where 0 is fine."""
        return get_codebook().compute_squared_distances(
            to_points(self.steps[accuracy], constants.ANCHOR_SPACINGS[accuracy])
        )


@cache
def get_anchors() -> Anchors:
    """Return the anchors. Fine ones enclose every code, as summaries need; the others are each nearest to a code."""
    points = get_codebook().points
    corners = [
        compute_corner(*to_steps(*points.T, constants.ANCHOR_SPACINGS[0]), corner)[:3] for corner in range(CORNER_COUNT)
    ]
    fine = np.concatenate(corners, 1).T.astype(np.int32)
    steps = [
        find_unique_steps(candidates)[0]
        for candidates in (fine, *(find_nearest_steps(points, spacing) for spacing in constants.ANCHOR_SPACINGS[1:]))
    ]
    offsets = np.cumsum([len(get_vocabulary().words), *map(len, steps)])
    return Anchors(steps, offsets, compute_key_bits(offsets[-1]))


@cache
def get_key_sets() -> list[KeySet]:
    """Return the key sets: basic words, other words, then fine, middle and coarse shades."""
    words, basic_count = get_vocabulary().typicality.T, len(BASIC_WORDS)
    sets = [
        KeySet(0, words[:, :basic_count], constants.BASIC_WORD_KEY_COUNT),
        KeySet(basic_count, words[:, basic_count:], constants.OTHER_WORD_KEY_COUNT),
    ]
    for accuracy, sigma in enumerate(constants.ANCHOR_SIGMAS):
        # Denormals are slow.
        exponents = np.minimum(get_anchors().compute_squared_distances(accuracy) / (2 * sigma**2), 30)
        sets.append(KeySet(get_anchors().offsets[accuracy], np.exp(-exponents), constants.SHADE_KEY_COUNTS[accuracy]))
    return [key_set._replace(weights=np.ascontiguousarray(key_set.weights, np.float32)) for key_set in sets]


@cache
def get_layout() -> IndexLayout:
    return IndexLayout(
        RECORD,
        f"color {VERSION} {compute_checksum(get_codebook().rgb.tobytes() + WORDS_FILE.read_bytes())}",
        _compute_row_order,
        _derive_arrays,
    )


def build_records(palettes: np.ndarray) -> np.ndarray:
    """Convert (N, CLUSTER_COUNT) stored `palettes` to (N,) index records."""
    records = np.empty(len(palettes), RECORD)
    records["code"] = get_codebook().encode_colors(palettes["rgb"])
    for field in ("share", "subject_share", "place"):
        records[field] = palettes[field]
    records["bloom"] = _get_filter_builder().build_filters(
        _to_readonly(records["code"]), _to_readonly(records["share"])
    )
    return records


def build_temporary_index(palettes: np.ndarray) -> Snapshot:
    return build_temporary_snapshot(get_layout(), build_records(palettes)[:, None])


def get_unsorted_layout() -> IndexLayout:
    """Return a layout without sorting or summaries. It is fast to build, but every search scans all rows."""
    return replace(get_layout(), order=None, derive=_derive_slices)


@cache
def _get_filter_builder() -> BloomFilterBuilder:
    return BloomFilterBuilder(get_key_sets(), get_anchors().bits)


def _compute_row_order(records: Columns) -> np.ndarray:
    if len(records["code"]) < MIN_SORTED_ROWS:
        return np.arange(len(records["code"]))
    return compute_partition_order(
        _to_readonly(records["code"]), _to_readonly(records["share"]), get_key_sets()[-1].weights
    )


def _derive_slices(records: Columns) -> dict[str, np.ndarray]:
    return {"slices": slice_filters(records["bloom"])}


def _derive_arrays(records: Columns) -> Columns:
    codes = records["code"]
    if not MIN_SORTED_ROWS <= len(codes) <= get_layout().max_rows:  # More groups would not fit a tournament.
        return _derive_slices(records)
    weights = np.hstack([key_set.weights for key_set in get_key_sets()[:3]])  # The words and the fine anchors.
    derived = _derive_slices(records)
    for column in ("share", "subject_share"):
        derived[f"{column} partitions"], derived[f"{column} groups"] = build_summaries(codes, records[column], weights)
    return derived


def _to_readonly(array: np.ndarray) -> np.ndarray:
    """Return `array` contiguous and read-only, like a mapped one, so that numba compiles each kernel only once."""
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view
