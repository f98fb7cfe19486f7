"""An in-memory index that proposes the fingerprints which a query may be a copy, a crop or the uncropped image of.

Each window of each row has a 32-bit sign code in a sorted table. A search probes the buckets nearest to the query
(multi-probe LSH, Lv et al. 2007), ranks the hits by descriptor and colour, and aligns the best. Images of one layout,
such as pack shots, are equal in all that, so the hits are then ranked by their detail under the best alignment.
Every stage has a fixed budget. The limits were tuned with benchmarks/imports/screening.py.
"""

from collections.abc import Sequence
from functools import cache
from itertools import batched

import cv2
import numpy as np
from numba import njit, uint64

from extraction.identity.alignment import (
    DESCRIPTOR_LENGTH,
    FULL_WINDOW,
    WINDOWS,
    Alignment,
    align_cells,
    build_color_sampler,
    compute_descriptors,
    compute_window_descriptors,
    correlate_frames,
    correlate_gradients,
    invert_window,
    is_plain,
)
from extraction.identity.fingerprint import (
    CELL_BYTES,
    COLOR_SIDE,
    ORIENTATION_COUNT,
    SIDE,
    Fingerprint,
    get_colors,
    get_grey,
    orient_image,
    parse_capture_interval,
)

PROBED_ENTRIES, MAX_CODE_COST = 200_000, 100  # A cost is 255 times the weighted fraction of differing bits.
# The number of rows that reach each stage: pooling, colour ranking, descriptor ranking, alignment and verification.
POOL_ROWS, CHROMA_ROWS, RANKED_ROWS, ALIGNED_ROWS, MAX_CANDIDATES = 4096, 2048, 128, 8, 3
POOL_COST_RANGE = 16  # Rows within this of the lowest code cost may share a layout.
MIN_COPY_SIMILARITY, MIN_COPY_CORRELATION = 0.45, 0.5  # The cosine of the descriptors; the correlation of the cells.
MIN_CROP_CORRELATION, MAX_DISTANCE = 0.7, 0.5  # After alignment. A distance is 1 - cosine, plus weighted chroma.
MIN_LAYOUT_ROWS, LAYOUT_SEEDS = 4, 32  # If so many rows align, they share a layout, and more windows are tried.
CHROMA_COST, CHROMA_WEIGHT = 50, 0.4  # The weight of a chroma distance against a code's cost, and against a cosine.
CHUNK_ROWS = 16  # Their descriptors fit the CPU cache.
_ROTATIONS = np.linalg.qr(np.random.default_rng(0).normal(size=(2, DESCRIPTOR_LENGTH, DESCRIPTOR_LENGTH)))[0]
_PROJECTION = np.hstack(list(_ROTATIONS))[:, 31::-1].astype(np.float32)  # The high bits, the bucket's, are orthogonal.
_CHROMA_SAMPLERS = np.stack([build_color_sampler(window) for window in WINDOWS])
_ROW_DTYPE = np.dtype([("id", "i8"), ("start", "i8"), ("end", "i8")])  # "start" and "end" bound the capture time.

type _Seed = tuple[int, Alignment]  # A row and its alignment.
type _Candidate = tuple[float, int, Alignment]  # Distance, row, alignment.


class _CodeTable:
    """Sorted entries of `code << 32 | row << 9 | window`, and the offsets of the buckets of their highest bits."""

    def __init__(self) -> None:
        self._entries, self._offsets = np.zeros(0, np.uint64), np.zeros(2, np.int64)

    def add(self, first_row: int, codes: np.ndarray) -> None:
        """Add (rows, windows) `codes`."""
        rows, windows = np.arange(len(codes), dtype=np.uint64)[:, None], np.arange(codes.shape[1], dtype=np.uint64)
        _extend_array(self._entries, np.sort(codes.astype(np.uint64) << 32 | (rows + first_row) << 9 | windows, None))
        self._entries.sort(kind="stable")  # Merges the two sorted runs in linear time.
        bit_count = min(max(len(self._entries).bit_length() - 7, 1), 16)
        bounds = np.arange(2**bit_count, dtype=np.uint64) << (64 - bit_count)
        self._offsets = np.append(self._entries.searchsorted(bounds), len(self._entries))

    def search(self, descriptors: np.ndarray, is_eligible: np.ndarray, budget: int) -> tuple[np.ndarray, ...]:
        """Return the rows nearest to any of `descriptors`, best first, their costs, and the matching indices.

        An index is the descriptor's plus the entry's window. One of the two is always 0.
        """
        projections = descriptors @ _PROJECTION
        weights = (projections * 255 / (np.abs(projections).sum(axis=1, keepdims=True) + 1e-6)).round().astype(np.int16)
        keys = np.where(is_eligible, np.int32(MAX_CODE_COST << 9), np.int32(0))
        _probe_buckets(self._entries, self._offsets, weights, budget // len(descriptors), keys)
        rows = np.flatnonzero(is_eligible & (keys < MAX_CODE_COST << 9))
        rows = rows[_select_smallest(keys[rows], POOL_ROWS)]
        return rows, keys[rows] >> 9, keys[rows].astype(np.int64) & 511


class FingerprintIndex:
    """Not thread-safe. A row takes 4.1 kB, also after its removal."""

    def __init__(self) -> None:
        self._rows, self._cells = np.zeros(0, _ROW_DTYPE), np.zeros((0, CELL_BYTES), np.uint8)
        self._chromas = np.zeros((0, 2, COLOR_SIDE**2), np.float32)
        self._windows, self._frames = _CodeTable(), _CodeTable()

    def __len__(self) -> int:
        return len(self._rows)

    def add(self, ids: Sequence[int], fingerprints: Sequence[Fingerprint]) -> None:
        """Add rows. Each call takes time in proportion to the index's size, so pass thousands at once."""
        first_row = len(self)
        intervals = (parse_capture_interval(fingerprint.capture_time) for fingerprint in fingerprints)
        rows = [(id, *interval) for id, interval in zip(ids, intervals, strict=True)]
        cells = np.frombuffer(b"".join(fingerprint.cells for fingerprint in fingerprints), np.uint8)
        _extend_array(self._rows, np.array(rows, _ROW_DTYPE))
        _extend_array(self._cells, cells.reshape(-1, CELL_BYTES))
        _extend_array(self._chromas, _compute_chromas(self._cells[first_row:, SIDE**2 :]))
        if chunks := list(batched(range(first_row, len(self)), CHUNK_ROWS)):
            bits = (compute_window_descriptors(self._get_greys(np.array(chunk))) @ _PROJECTION > 0 for chunk in chunks)
            codes = np.concatenate([np.packbits(chunk, bitorder="little") for chunk in bits]).view("<u4")
            self._windows.add(first_row, codes.reshape(-1, len(WINDOWS)))
            self._frames.add(first_row, codes[:: len(WINDOWS), None])

    def remove(self, ids: Sequence[int]) -> None:
        self._rows["end"][np.isin(self._rows["id"], ids)] = 0  # No capture time is in an empty interval.

    def search(self, query: Fingerprint) -> list[tuple[int, Alignment]]:
        """Return the IDs and alignments of the best candidates, best first. Other shots by capture time are skipped."""
        start, end = parse_capture_interval(query.capture_time)
        if not (is_eligible := (self._rows["start"] < end) & (self._rows["end"] > start)).any():
            return []
        search = self._search_plain if is_plain(get_grey(query.cells)) else self._search_crops
        candidates = self._search_copies(query, is_eligible) + search(query, is_eligible)
        best: dict[tuple[int, bool], tuple[int, Alignment]] = {}  # Toning misleads alignment, so a row may come twice.
        for distance, row, alignment in sorted(candidates, key=lambda candidate: candidate[0]):
            if distance < MAX_DISTANCE:
                best.setdefault((row, alignment.is_same_frame), (int(self._rows["id"][row]), alignment))
        return list(best.values())[:MAX_CANDIDATES]

    def _search_copies(self, query: Fingerprint, is_eligible: np.ndarray) -> list[_Candidate]:
        """Return the rows with the same frame as `query`, in any orientation."""
        greys = np.stack([orient_image(get_grey(query.cells), index) for index in range(ORIENTATION_COUNT)])
        descriptors = compute_descriptors(greys)
        rows, costs, _ = self._frames.search(descriptors, is_eligible, PROBED_ENTRIES // 2)
        references = self._get_greys(rows[:RANKED_ROWS])
        similarities = descriptors @ compute_descriptors(references).T
        pairs = _select_smallest(-similarities.ravel(), RANKED_ROWS // 2)
        orientations, indices = np.divmod(pairs[similarities.flat[pairs] > MIN_COPY_SIMILARITY], len(references))
        is_correlated = correlate_frames(greys[orientations], references[indices]) > MIN_COPY_CORRELATION
        candidates = []
        for orientation in np.unique(orientations[is_correlated]).tolist():
            pool = rows[indices[is_correlated & (orientations == orientation)]]
            if len(pool) >= MIN_LAYOUT_ROWS:
                pool = np.union1d(pool, rows[costs < costs[0] + POOL_COST_RANGE])
            candidates += self._rank_rows(query, pool, [Alignment(orientation, True, FULL_WINDOW)], is_part=True)
        return candidates

    def _search_plain(self, query: Fingerprint, is_eligible: np.ndarray) -> list[_Candidate]:
        """Return the rows with the nearest levels. The descriptor and the detail of a plain `query` may be noise."""
        rows, colors = np.flatnonzero(is_eligible), get_colors(query.cells)
        rows = rows[_select_smallest(np.abs(self._cells[rows, SIDE**2 :].mean(axis=1) - colors.mean()), RANKED_ROWS)]
        differences = [
            self._cells[rows, SIDE**2 :] - orient_image(colors, index).ravel() for index in range(ORIENTATION_COUNT)
        ]
        distances = np.abs(differences).mean(axis=2) / 10
        return [
            (distances[:, index].min(), rows[index], Alignment(int(distances[:, index].argmin()), True, FULL_WINDOW))
            for index in _select_smallest(distances.min(axis=0), MAX_CANDIDATES)
        ]

    def _search_crops(self, query: Fingerprint, is_eligible: np.ndarray) -> list[_Candidate]:
        """Return the rows that contain `query`, and those that it contains."""
        descriptors = compute_window_descriptors(get_grey(query.cells)[None])[0]
        seeds, pools = zip(
            *(self._seed_crops(query, descriptors, is_eligible, part) for part in (False, True)), strict=True
        )
        aligned = self._align_rows(query, seeds[False][:ALIGNED_ROWS] + seeds[True][:ALIGNED_ROWS])
        if len(aligned) >= MIN_LAYOUT_ROWS:
            is_part = aligned[0][1].query_is_part
            alignments = [alignment for _, alignment in self._align_rows(query, seeds[is_part])]
            ranked = self._rank_rows(query, pools[is_part], alignments, is_part, ALIGNED_ROWS)
            aligned += self._align_rows(query, [candidate[1:] for candidate in ranked])
        candidates = []
        for is_part in (False, True):
            if pairs := [(row, alignment) for row, alignment in aligned if alignment.query_is_part == is_part]:
                rows, alignments = zip(*pairs, strict=True)
                candidates += self._rank_rows(query, np.unique(rows), alignments, is_part)
        return candidates

    def _seed_crops(
        self, query: Fingerprint, descriptors: np.ndarray, is_eligible: np.ndarray, is_part: bool
    ) -> tuple[list[_Seed], np.ndarray]:
        """Return the best windows of the grid in one direction, best first, and the pool of rows with near codes."""
        table, probes = (self._windows, descriptors[:1]) if is_part else (self._frames, descriptors)
        rows, costs, windows = table.search(probes, is_eligible, PROBED_ENTRIES)
        pool = rows[costs < costs.min(initial=0xFF) + POOL_COST_RANGE]
        rows, costs, windows = rows[:CHROMA_ROWS], costs[:CHROMA_ROWS], windows[:CHROMA_ROWS]
        chroma = _compute_chromas(get_colors(query.cells))
        if is_part:
            chromas = _compare_chromas(chroma, self._chromas[rows] @ _CHROMA_SAMPLERS[windows])
        else:
            chromas = _compare_chromas(self._chromas[rows], (chroma @ _CHROMA_SAMPLERS)[windows])
        best = _select_smallest(costs + CHROMA_COST * chromas, RANKED_ROWS)
        rows, windows, chromas = rows[best], windows[best], chromas[best]
        if is_part:
            similarities = compute_descriptors(self._get_greys(rows), windows) @ descriptors[0]
        else:
            matrix = compute_descriptors(self._get_greys(rows)) @ descriptors.T
            similarities, windows = matrix.max(axis=1), matrix.argmax(axis=1)
        best = _select_smallest(CHROMA_WEIGHT * chromas - similarities, LAYOUT_SEEDS)
        if is_part:  # The window with the nearest code is often beside the best one.
            first = best[:ALIGNED_ROWS]
            windows[first] = (compute_window_descriptors(self._get_greys(rows[first])) @ descriptors[0]).argmax(axis=1)
        return [(rows[index], Alignment(0, is_part, WINDOWS[windows[index]])) for index in best], pool

    def _align_rows(self, query: Fingerprint, seeds: list[_Seed]) -> list[_Seed]:
        """Refine `seeds`, and return those that then correlate with `query`, best first."""
        if not seeds:
            return []
        grey, references = get_grey(query.cells), self._get_greys(np.array([row for row, _ in seeds]))
        is_part = np.array([alignment.query_is_part for _, alignment in seeds])
        windows, correlations = align_cells(
            np.where(is_part[:, None, None], grey, references),
            np.where(is_part[:, None, None], references, grey),
            np.array([alignment.window for _, alignment in seeds]),
        )
        return [
            (seeds[index][0], Alignment(0, bool(is_part[index]), windows[index], correlations[index]).normalize())
            for index in np.argsort(-correlations)
            if correlations[index] > MIN_CROP_CORRELATION and (is_part[index] or not is_plain(references[index]))
        ]

    def _rank_rows(
        self,
        query: Fingerprint,
        rows: np.ndarray,
        alignments: Sequence[Alignment],
        is_part: bool,
        count: int = MAX_CANDIDATES,
    ) -> list[_Candidate]:
        """Return the `count` of `rows` nearest to `query` in detail and chroma, each with the best of `alignments`.

        The alignments share one orientation. Those whose direction is not `is_part` are ignored.
        """
        if not (
            len(rows) and (alignments := [alignment for alignment in alignments if alignment.query_is_part == is_part])
        ):
            return []
        grey, colors = (orient_image(get(query.cells), alignments[0].orientation) for get in (get_grey, get_colors))
        windows = np.stack([alignment.window for alignment in alignments])
        part, whole = (_compute_chromas(colors), self._chromas[rows])[:: 1 if is_part else -1]
        chromas = _compare_chromas(part, np.tensordot(whole, build_color_sampler(windows[0]), 1))
        for side in (SIDE // 2, SIDE) if len(rows) > LAYOUT_SEEDS else (SIDE,):
            greys = cv2.resize(
                self._cells[rows, : SIDE**2].reshape(-1, SIDE), (side, side * len(rows)), interpolation=cv2.INTER_AREA
            )
            cosines = correlate_gradients(
                grey, invert_window(windows) if is_part else windows, greys.reshape(-1, side, side)
            )
            distances = 1 - cosines.max(axis=1) + CHROMA_WEIGHT * chromas
            best = _select_smallest(distances, count if side == SIDE else LAYOUT_SEEDS)
            rows, chromas = rows[best], chromas[best]
        return [
            (distances[index], row, alignments[cosines[index].argmax()]) for index, row in zip(best, rows, strict=True)
        ]

    def _get_greys(self, rows: np.ndarray) -> np.ndarray:
        return self._cells[rows, : SIDE**2].astype(np.float32).reshape(-1, SIDE, SIDE)


@cache
def compile_kernels() -> None:
    """Compile the kernels, or load them from numba's cache, so that no later search has to."""
    index, fingerprint = FingerprintIndex(), Fingerprint(0, np.random.default_rng(0).bytes(CELL_BYTES))
    index.add([0], [fingerprint])
    index.search(fingerprint)


def _extend_array(array: np.ndarray, values: np.ndarray) -> None:
    """Append `values` to `array` in place, which needs no second copy in memory. No view of `array` may exist."""
    length = len(array)
    array.resize((length + len(values), *array.shape[1:]), refcheck=False)
    array[length:] = values


def _select_smallest(values: np.ndarray, count: int) -> np.ndarray:
    """Return the indices of the `count` smallest `values`, in ascending order of value."""
    indices = np.argpartition(values, count)[:count] if len(values) > count else np.arange(len(values))
    return indices[np.argsort(values[indices])]


def _compute_chromas(colors: np.ndarray) -> np.ndarray:
    """Return the (N, 2, 16) differences of red and blue from green, of N images of 4 x 4 `colors`."""
    rgb = colors.reshape(-1, COLOR_SIDE**2, 3).swapaxes(1, 2).astype(np.float32)
    return rgb[:, ::2] - rgb[:, 1:2]


def _compare_chromas(firsts: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Return the distances, from 0 to 1, of N pairs of (2, 16) chromas."""
    first, second, difference = (
        np.einsum("nci->n", np.abs(chromas)) for chromas in (firsts, seconds, firsts - seconds)
    )
    is_monochrome = np.minimum(first, second) < 2  # It may be an export of any colourway.
    return np.where(is_monochrome, 0.25, difference / (first + second + 64))


@njit(cache=True, nogil=True)
def _sum_mismatches(weights: np.ndarray, costs: np.ndarray) -> None:
    """Set `costs[value]` to the sum of the |`weights`| whose signs differ from the bits of `value`."""
    costs[0] = 0
    for bit, weight in enumerate(weights):
        unset, is_set = costs[: 1 << bit], costs[1 << bit : 2 << bit]
        for value in range(len(unset)):
            is_set[value] = unset[value] + max(-weight, 0)
            unset[value] += max(weight, 0)


@njit(cache=True, nogil=True)
def _probe_buckets(
    entries: np.ndarray, offsets: np.ndarray, queries: np.ndarray, budget: int, keys: np.ndarray
) -> None:
    """Lower each row's key to its least `cost << 9 | query + window`, reading about `budget` entries for each query."""
    bucket_costs, byte_costs = np.empty(len(offsets) - 1, np.uint16), np.empty((4, 256), np.uint16)
    sizes = np.empty(512, np.int64)  # The number of entries by the cost of their bucket.
    for query, weights in enumerate(queries):
        _sum_mismatches(weights[32 - round(np.log2(len(bucket_costs))) :], bucket_costs)
        for byte in range(4):
            _sum_mismatches(weights[8 * byte : 8 * byte + 8], byte_costs[byte])
        sizes[:] = 0
        for bucket in range(len(bucket_costs)):
            sizes[bucket_costs[bucket]] += offsets[bucket + 1] - offsets[bucket]
        max_cost, total = 0, sizes[0]
        while total < budget and max_cost < MAX_CODE_COST:
            max_cost += 1
            total += sizes[max_cost]
        limit = min(MAX_CODE_COST, 2 * max_cost + 16)  # Skips most of the random accesses to `keys`.
        for bucket in range(len(bucket_costs)):
            if bucket_costs[bucket] <= max_cost:
                for index in range(offsets[bucket], offsets[bucket + 1]):
                    entry, cost = entries[uint64(index)], 0
                    for byte in range(4):
                        cost += byte_costs[byte, entry >> uint64(32 + 8 * byte) & uint64(255)]
                    if cost < limit:
                        row = (entry & uint64(0xFFFFFFFF)) >> uint64(9)
                        keys[row] = min(keys[row], cost << 9 | query + np.int64(entry & uint64(511)))
