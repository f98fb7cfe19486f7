"""The colour index snapshot for searches. It is complete even while a worker rebuilds the index after an upgrade."""

import tempfile
import threading
from dataclasses import replace
from functools import cache, lru_cache
from pathlib import Path

from colorsearch.indexing import stores
from colorsearch.search import filters
from colorsearch.search.color.engine import index
from colorsearch.search.color.step import STEP, build_stored_records
from indexfiles.store import Segment, SegmentStore, Snapshot

_fallback_lock = threading.Lock()


def get_color_snapshot() -> Snapshot:
    """Return the snapshot, plus a fallback segment of the public photos that it lacked at this process's first call."""
    store = stores.get_store(STEP)
    with _fallback_lock:
        fallbacks = _build_fallback_segments(store)
    return _add_fallback(store.get_snapshot(), fallbacks[0]) if fallbacks else store.get_snapshot()


@cache
def _build_fallback_segments(store: SegmentStore) -> tuple[Segment, ...]:
    """Return one segment built from the stored clusters of the public photos that `store` lacks, or none."""
    missing = filters.get_public_ids().copy_with(remove=store.get_snapshot().get_photo_ids())
    if not len(missing):
        return ()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        temp_store = SegmentStore(Path(directory), index.get_unsorted_layout())
        temp_store.commit(*build_stored_records(missing.get_newest_ids(len(missing)).tolist()))
        return temp_store.get_snapshot().segments


@lru_cache(maxsize=1)
def _add_fallback(indexed: Snapshot, fallback: Segment) -> Snapshot:
    """Return `indexed` with the rows of `fallback` whose photos it still lacks."""
    indexed_ids = fallback.filter_contained_ids(indexed.get_photo_ids())
    segment = replace(fallback, entry=fallback.entry.mark_deleted(indexed_ids))
    return replace(indexed, segments=(*indexed.segments, segment)) if segment.live_fraction else indexed
