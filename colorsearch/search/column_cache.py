"""An in-memory cache of the fields that searches filter and sort by, as scanning the database is far slower."""

import threading
from collections.abc import Callable, Collection, Hashable
from typing import Any, NamedTuple

import numpy as np
from django.db.models import CharField, QuerySet, Value
from django.db.models.functions import Cast, Coalesce, NullIf

from colorsearch.library import changelog
from colorsearch.library.db_utils import join_values, match_ids
from colorsearch.library.models import Photo
from indexfiles.store import PhotoIdBitmap

PRELOADED_COLUMNS = (
    "width",
    "height",
    "tone",
    "copy_space_mask",
    "license_code",
    "saturation",
    "lightness",
    "warmth",
    "memorability",
)


class ColumnCache:
    """Float arrays indexed by photo id. NaN is null, and fails every comparison; each string has a numeric code.

    A column is loaded on first use, and updated by querying only the changed photos.
    """

    def __init__(self) -> None:
        self._arrays: dict[str, np.ndarray] = {}
        self._codes: dict[str, int] = {}
        self._revision, self._length = -1, 0
        self._lock = threading.Lock()

    def __getitem__(self, name: str) -> np.ndarray:
        if name not in self._arrays:
            self._load_columns([name], Photo.objects.all())
        return self._arrays[name]

    def match_values(self, name: str, values: Collection) -> np.ndarray:
        column = self[name]
        return np.isin(column, [self._codes.get(value, -1) if isinstance(value, str) else value for value in values])

    def filter_ids(self, predicate: Callable[[ColumnCache], np.ndarray], revision: int) -> PhotoIdBitmap:
        """Return the photos for which `predicate` is True, as of `revision` or later. Deleted photos may pass."""
        with self._lock:
            self._apply_changes(revision)
            return PhotoIdBitmap(np.packbits(predicate(self), bitorder="little").view(np.uint64))

    def get_column(self, name: str) -> np.ndarray:
        """Return the up-to-date column `name`. Only the id of a just added or deleted photo can be out of its range."""
        revision = changelog.get_revision()
        with self._lock:
            self._apply_changes(revision)
            return self[name]

    def preload_columns(self) -> None:
        """Load or update all of PRELOADED_COLUMNS."""
        revision = changelog.get_revision()
        for name in PRELOADED_COLUMNS:
            with self._lock:  # Released between columns, so that searches can go on.
                self._apply_changes(revision)
                if name not in self._arrays:
                    self._load_columns([name], Photo.objects.all())

    def _apply_changes(self, revision: int) -> None:
        if self._revision >= revision:
            return
        changed_ids = changelog.get_changed_ids(self._revision, revision)
        self._length = (Photo.objects.get_max_id() // 64 + 1) * 64
        self._arrays = {name: _resize_column(array, self._length) for name, array in self._arrays.items()}
        if changed_ids is None:
            self._arrays.clear()
        elif len(changed_ids) and self._arrays:
            self._load_columns(list(self._arrays), Photo.objects.filter(match_ids(changed_ids)))
        self._revision = revision

    def _load_columns(self, names: list[str], photos: QuerySet) -> None:
        # Null and empty values become "nan", because joining would skip them.
        texts = {name: Coalesce(NullIf(Cast(name, CharField()), Value("")), Value("nan")) for name in names}
        row = photos.aggregate(ids=join_values("id"), **{f"all_{name}": join_values(texts[name]) for name in names})
        ids = np.fromstring(row["ids"] or "", np.int64, sep=",")
        in_range = ids < self._length  # Newer photos are loaded with a later revision.
        for name in names:
            array = self._arrays[name] if name in self._arrays else np.full(self._length, np.nan, np.float32)
            if len(ids):
                array[ids[in_range]] = self._parse_column(name, row[f"all_{name}"])[in_range]
            self._arrays[name] = array

    def _parse_column(self, name: str, joined: str) -> np.ndarray:
        if not isinstance(Photo._meta.get_field(name), CharField):
            return np.fromstring(joined, np.float32, sep=",")
        texts = joined.split(",")
        for text in set(texts):
            self._codes.setdefault(text, len(self._codes))
        return np.fromiter(map(self._codes.__getitem__, texts), np.float32, len(texts))


columns = ColumnCache()


class ColumnCondition(NamedTuple):
    """A condition that is evaluated on the cached columns."""

    predicate: Callable[[ColumnCache, Any], np.ndarray]
    value: Hashable

    def evaluate(self, revision: int) -> PhotoIdBitmap:
        return columns.filter_ids(lambda cache: self.predicate(cache, self.value), revision)


def _resize_column(array: np.ndarray, length: int) -> np.ndarray:
    return array[:length] if len(array) >= length else np.pad(array, (0, length - len(array)), constant_values=np.nan)
