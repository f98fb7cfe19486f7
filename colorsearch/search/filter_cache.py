"""The sets of photos that pass filter conditions. Each is cached, and updated by querying only the changed photos."""

import operator
import threading
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from functools import lru_cache, reduce
from typing import Any, NamedTuple

import numpy as np

from colorsearch.library import changelog
from colorsearch.search.column_cache import ColumnCondition
from indexfiles.store import PhotoIdBitmap


class DatabaseCondition(NamedTuple):
    """A condition that is evaluated with a database query."""

    select: Callable[[Any, np.ndarray | None], np.ndarray]  # (value, candidate ids or None for all): passing ids.
    value: Hashable

    def evaluate(self, revision: int) -> PhotoIdBitmap:
        return _get_cache_entry(self).evaluate(revision)


def evaluate_filters(*conditions: DatabaseCondition | ColumnCondition) -> PhotoIdBitmap:
    return _evaluate_all(conditions, changelog.get_revision())


@lru_cache(maxsize=32)
def _evaluate_all(conditions: tuple[DatabaseCondition | ColumnCondition, ...], revision: int) -> PhotoIdBitmap:
    return reduce(operator.and_, (condition.evaluate(revision) for condition in conditions))


@dataclass
class _CacheEntry:
    condition: DatabaseCondition
    revision: int = -1
    photos: PhotoIdBitmap = field(default_factory=lambda: PhotoIdBitmap.from_ids([]))
    lock: threading.Lock = field(default_factory=threading.Lock)

    def evaluate(self, revision: int) -> PhotoIdBitmap:
        """Return the photos that pass, as of `revision` or later."""
        with self.lock:
            if self.revision < revision:
                select, value = self.condition
                changed_ids = changelog.get_changed_ids(self.revision, revision)
                if changed_ids is None:
                    self.photos = PhotoIdBitmap.from_ids(select(value, None))
                elif len(changed_ids):
                    self.photos = self.photos.copy_with(remove=changed_ids, add=select(value, changed_ids))
                self.revision = revision
            return self.photos


_get_cache_entry = lru_cache(maxsize=256)(_CacheEntry)
