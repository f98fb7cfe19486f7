"""The segment store behind every index: immutable segments, and a manifest that lists the current ones."""

from indexfiles.store.id_bitmap import PhotoIdBitmap
from indexfiles.store.manifest import DamagedIndexError
from indexfiles.store.segment import Columns, IndexLayout, Segment
from indexfiles.store.store import SegmentStore, Snapshot
from indexfiles.store.temporary import build_temporary_snapshot

__all__ = [
    "Columns",
    "DamagedIndexError",
    "IndexLayout",
    "PhotoIdBitmap",
    "Segment",
    "SegmentStore",
    "Snapshot",
    "build_temporary_snapshot",
]
