"""An index outside any library, for evaluations and for warming up."""

import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from indexfiles.store.segment import IndexLayout
from indexfiles.store.store import SegmentStore, Snapshot


def build_temporary_snapshot(layout: IndexLayout, photos: Sequence[np.ndarray] | np.ndarray) -> Snapshot:
    """Index each photo's records under its position in `photos`. The snapshot outlives its deleted files."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as directory:
        store, ids = SegmentStore(Path(directory), layout), np.arange(len(photos))
        store.commit(np.repeat(ids, list(map(len, photos))), np.concatenate(photos), rowless=ids)
        return store.get_snapshot()
