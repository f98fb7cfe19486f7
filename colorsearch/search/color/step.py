"""The indexing step that clusters the colours of a photo."""

from collections.abc import Sequence
from itertools import batched

import numpy as np

from colorsearch.indexing.base import Step, StepResult
from colorsearch.library.db_utils import SQL_BATCH_SIZE
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from colorsearch.search.color.engine import index
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import CLUSTER, CLUSTER_COUNT, extract_palette
from extraction.decoding import DecodedImage


def extract_colors(_photo: Photo, decoded: DecodedImage) -> StepResult:
    clusters = extract_palette(decoded.image)
    fields = {"clusters": clusters.tobytes(), "palette": build_display_palette(clusters)}
    return StepResult(index.build_records(clusters[None]), fields)


def build_stored_records(ids: Sequence[int]) -> tuple[list[int], np.ndarray]:
    """Return those of `ids` that have clusters in the database, and the index records built from the clusters."""
    photos = Photo.objects.exclude(clusters=b"").values_list("id", "clusters")
    rows = [row for batch in batched(ids, SQL_BATCH_SIZE) for row in photos.filter(id__in=batch)]
    palettes = np.frombuffer(b"".join(clusters for _, clusters in rows), CLUSTER).reshape(-1, CLUSTER_COUNT)
    return [photo_id for photo_id, _ in rows], index.build_records(palettes)


STEP = Step(
    "color", "color", renditions.SIDE_PIXELS["thumbnail"], extract_colors, index.get_layout, build_stored_records
)
