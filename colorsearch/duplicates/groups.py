"""Groups of published near-duplicates. Photos that are linked by any chain of comparisons are one group."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from colorsearch.duplicates.models import Comparison
from colorsearch.library.db_utils import fetch_ids, match_ids
from colorsearch.library.models import Photo


def find_public_groups() -> list[list[int]]:
    """Return the photo IDs of each group that has at least two public photos, newest group first."""
    root_ids: dict[int, int] = {}
    for photo, original in Comparison.objects.exclude(original=None).order_by("photo").values_list("photo", "original"):
        root_ids[photo] = root_ids.setdefault(original, original)  # An original is always the earlier photo.
    groups = defaultdict(list)
    public_photos = Photo.objects.filter_public().filter(match_ids(np.array(list(root_ids))))
    for photo in np.sort(fetch_ids(public_photos)).tolist():
        groups[root_ids[photo]].append(photo)
    return sorted((group for group in groups.values() if len(group) > 1), key=max, reverse=True)


def fetch_largest_first(ids: Iterable[int]) -> list[Photo]:
    """Return the public photos among `ids`, by descending pixel count and then by ID."""
    photos = Photo.objects.filter_public().filter(id__in=ids).only("width", "height", "filename", "rendition")
    return sorted(photos, key=lambda photo: (-photo.width * photo.height, photo.id))
