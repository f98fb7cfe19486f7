"""Pad a test library with synthetic photos, for capacity tests."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import orjson
from django.db import connection, transaction

from colorsearch.experiments.synthetic_palettes import synthesize_palettes
from colorsearch.indexing import stores
from colorsearch.library import catalog
from colorsearch.library.db_utils import fetch_ids
from colorsearch.library.models import Photo
from colorsearch.search.color.engine.index import build_records
from colorsearch.search.color.step import STEP
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import CLUSTER, CLUSTER_COUNT

MAX_SOURCE_PHOTOS = 50_000
BATCH_SIZE = 20_000
PHOTOS_PER_COMMIT = 1_000_000  # Every commit and merge sorts by colour, so few large commits are faster.


def fetch_source_photos() -> list[tuple[int, Any]]:
    """Return (id, clusters) of the photos to copy. They must be public, since copies expose their image and text."""
    photos = Photo.objects.filter_public().filter(kind=Photo.Kind.PHOTO).exclude(clusters=b"")
    return list(photos.order_by("id").values_list("id", "clusters")[:MAX_SOURCE_PHOTOS])


def add_synthetic_photos(sources: list[tuple[int, bytes]], count: int) -> Iterator[int]:
    """Add `count` colour-shifted copies of `sources`, and yield each batch's size. `reindex` repairs an aborted run."""
    source_ids = np.array([photo_id for photo_id, _ in sources])
    real_palettes = np.frombuffer(b"".join(clusters for _, clusters in sources), CLUSTER).reshape(-1, CLUSTER_COUNT)
    store, ids, records = stores.get_store(STEP), [], []
    for offset in range(0, count, BATCH_SIZE):
        with transaction.atomic():
            max_id = Photo.objects.get_max_id()
            palettes, source_indices = synthesize_palettes(real_palettes, min(BATCH_SIZE, count - offset), seed=max_id)
            _copy_photos(source_ids[source_indices].tolist(), palettes)
            ids.append(np.sort(fetch_ids(Photo.objects.filter(id__gt=max_id, kind=Photo.Kind.SYNTHETIC))))
            catalog.refresh_photos(ids[-1].tolist())
        records.append(build_records(palettes))
        if len(ids) * BATCH_SIZE >= PHOTOS_PER_COMMIT or offset + BATCH_SIZE >= count:
            store.commit(np.concatenate(ids), np.concatenate(records))
            ids, records = [], []
        yield len(palettes)
    while store.merge_segments():
        pass


def _copy_photos(source_ids: list[int], palettes: np.ndarray) -> None:
    """Insert a copy of each of `source_ids` with its new palette. Uses SQL: the ORM takes ten minutes per million."""
    replaced = ["kind", "clusters", "palette"]
    columns = [str(field.column) for field in Photo._meta.fields]
    copied = [connection.ops.quote_name(column) for column in columns if column not in ("id", *replaced)]
    rows = [
        (
            Photo.Kind.SYNTHETIC.value,
            palette.tobytes(),
            orjson.dumps(build_display_palette(palette)).decode(),
            source_id,
        )
        for source_id, palette in zip(source_ids, palettes, strict=True)
    ]
    with connection.cursor() as cursor:
        cursor.executemany(
            f"INSERT INTO library_photo ({', '.join(replaced + copied)})"
            f" SELECT %s, %s, %s, {', '.join(copied)} FROM library_photo WHERE id = %s",
            rows,
        )
