"""Execution of one colour query over a snapshot's segments, exactly or approximately."""

import os
from concurrent.futures import ThreadPoolExecutor
from functools import cache

import numpy as np

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.plan import plan_query
from colorsearch.search.color.engine.query import ColorQuery
from indexfiles.color import search
from indexfiles.color.explain import SHARES, explain_rows
from indexfiles.color.heap import KEY, NO_CURSOR_KEY, allocate_heap, sort_heap
from indexfiles.color.records import ColorColumns
from indexfiles.color.summaries import CoverageSummaries
from indexfiles.jit import MonomorphicKernel
from indexfiles.store import PhotoIdBitmap, Segment, Snapshot

PARTITIONS_PER_TASK = 128  # Less work than this is not worth waking a thread for.
SEGMENT_STRIDE = 1 << 32  # A global row number is segment index * stride + row index.
THREADS = os.process_cpu_count() or 1
_best_groups_kernel = MonomorphicKernel(search.search_best_groups)
_pool = ThreadPoolExecutor(THREADS, "scan")


class ColorSearcher:
    """One planned query. Its searches return (N, 2) arrays of (key, global row number), best first."""

    def __init__(
        self,
        snapshot: Snapshot,
        query: ColorQuery,
        allowed: PhotoIdBitmap,
        source_palette: np.ndarray | None = None,
        sort_scores: np.ndarray | None = None,
    ) -> None:
        self.segments, self.allowed, self.plan = snapshot.segments, allowed, plan_query(query, source_palette)
        self._by_score, self._sort_scores = query.rank == "score" and bool(query.c), sort_scores
        self.ranks_by_match = sort_scores is None and not self._by_score
        if source_palette is not None:
            self._criteria = constants.IMAGE_CRITERIA
        elif query.is_hard_to_estimate:
            self._criteria = constants.HARD_QUERY_CRITERIA
        elif query.has_words or query.background == "ignore":
            self._criteria = constants.EXTENDED_CRITERIA
        else:
            self._criteria = constants.DEFAULT_CRITERIA
        column = "subject_share" if query.background == "ignore" else "share"
        self._views = [
            get_segment_views(segment, segment_index, column) for segment_index, segment in enumerate(self.segments)
        ]

    def search_exact(self, depth: int, cursor_key: int = NO_CURSOR_KEY, threads: int = THREADS) -> np.ndarray:
        """Return the best `depth` hits with keys below `cursor_key`, scanning every allowed row in parallel."""
        tasks = [
            (segment, rows, first, min(first + PARTITIONS_PER_TASK, len(segment.derived["slices"])))
            for segment, (rows, _) in zip(self.segments, self._views, strict=True)
            for first in range(0, len(segment.derived["slices"]), PARTITIONS_PER_TASK)
        ]
        task_queue = iter(tasks)

        def run_tasks() -> np.ndarray:
            heap = allocate_heap(depth)
            for segment, rows, first, end in task_queue:
                arguments = heap, cursor_key, first, end, self.allowed.get_row_bitmap(segment), rows, self.plan
                if self._sort_scores is not None:
                    search.scan_by_sort_score(*arguments, self._sort_scores)
                elif self._by_score:
                    search.scan_by_bloom_score(*arguments, segment.derived["slices"])
                else:
                    search.scan_by_cost(*arguments)
            return heap[: sort_heap(heap)]

        futures = [_pool.submit(run_tasks) for _ in range(threads - 1 if len(tasks) > len(self.segments) else 0)]
        hits = np.concatenate([run_tasks(), *(future.result() for future in futures if not future.cancel())])
        return hits[hits[:, KEY].argsort()[: -depth - 1 : -1]] if futures else hits

    def search_approximate(self, depth: int, budget_factor: float = 1.0) -> np.ndarray:
        """Return about the best `depth` hits, from the groups with the lowest estimated costs.

        The largest segment is searched first, and the fraction of each that was read sets the minimum for the next.
        `budget_factor` scales the number of rows to read.
        """
        heap = allocate_heap(depth)
        criteria = _scale_criteria(self._criteria, depth, budget_factor, len(self.segments[0].ids) >> 20)
        for segment_index, (segment, (rows, summaries)) in enumerate(zip(self.segments, self._views, strict=True)):
            allowed = self.allowed.get_row_bitmap(segment)
            if summaries:
                read_count = _best_groups_kernel.call(heap, allowed, rows, self.plan, summaries, criteria)
                if segment_index + 1 < len(self.segments):
                    size_ratio = len(self.segments[segment_index + 1].ids) / len(rows.ids)
                    criteria = criteria._replace(min_rows=read_count * size_ratio, extra_rows_per_cost=0.0)
            else:
                search.scan_by_cost(heap, NO_CURSOR_KEY, 0, len(segment.derived["slices"]), allowed, rows, self.plan)
        return heap[: sort_heap(heap)]

    def explain_hits(self, row_numbers: np.ndarray) -> np.ndarray:
        """Return the details of each of the global `row_numbers`, in the columns of `indexfiles.color.explain`."""
        details = np.empty((len(row_numbers), SHARES + len(self.plan.probes)))
        for rows, _ in self._views:
            explain_rows(row_numbers, rows, self.plan, details)
        return details

    def list_allowed_rows(self) -> tuple[np.ndarray, np.ndarray]:
        """Return the global row number and the photo id of every allowed row."""
        row_numbers, ids = [np.empty(0, np.int64)], [np.empty(0, np.int64)]
        for segment, (rows, _) in zip(self.segments, self._views, strict=True):
            indices = np.flatnonzero(
                np.unpackbits(self.allowed.get_row_bitmap(segment).view(np.uint8), bitorder="little")
            )
            row_numbers.append(indices + rows.first_row_number)
            ids.append(rows.ids[indices])
        return np.concatenate(row_numbers), np.concatenate(ids)


@cache
def _scale_criteria(
    criteria: search.StoppingCriteria, depth: int, budget_factor: float, million_rows: int
) -> search.StoppingCriteria:
    """Scale `criteria` to `depth` hits, and to a largest segment of `million_rows` (in whole units of 2**20)."""
    min_rows, extra_rows, min_gain, doubling_rows = criteria
    size = 1 + million_rows
    scale = max(depth / 24, 1.0) * size * budget_factor
    return search.StoppingCriteria(
        min_rows * scale, extra_rows * scale * size**0.6, min_gain / size, doubling_rows * scale
    )


def get_segment_views(
    segment: Segment, segment_index: int, column: str
) -> tuple[ColorColumns, CoverageSummaries | None]:
    """Return the cached kernel inputs for `segment`, with the shares in `column`. A small one has no summaries."""
    if (segment_index, column) not in segment.cache:
        records, derived = segment.records, segment.derived
        rows = ColorColumns(
            segment_index * SEGMENT_STRIDE,
            segment.ids,
            records["code"],
            records[column],
            records["place"],
            records["bloom"],
        )
        has_summaries = f"{column} partitions" in derived
        summaries = (
            CoverageSummaries(derived[f"{column} partitions"], derived[f"{column} groups"]) if has_summaries else None
        )
        segment.cache[segment_index, column] = rows, summaries
    return segment.cache[segment_index, column]
