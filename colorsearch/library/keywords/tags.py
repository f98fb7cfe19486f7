"""Tag suggestions from public photos. Counts are maintained on write, so their cost does not grow with the library."""

from collections import Counter
from collections.abc import Sequence

from django.db import connection

from colorsearch.library.db_utils import match_prefix
from colorsearch.library.models import Photo, Tag, TagCount

_ADD = (
    "INSERT INTO library_tagcount (name, photos) VALUES (%s, %s)"
    " ON CONFLICT (name) DO UPDATE SET photos = library_tagcount.photos + excluded.photos"
)


def refresh_counts(ids: Sequence[int]) -> None:
    """Update the `Tag` and `TagCount` rows for the photos `ids`. The caller must hold the `Revision` lock."""
    old_tags = Tag.objects.filter(photo__in=ids)
    tagged = Photo.objects.filter_public().filter(id__in=ids).values_list("id", "tags")
    rows = [(photo, name) for photo, tags in tagged for name in {tag.lower()[:100] for tag in tags}]
    deltas = Counter(name for _, name in rows)
    deltas.subtract(old_tags.values_list("name", flat=True))
    old_tags.delete()
    with connection.cursor() as cursor:
        cursor.executemany("INSERT INTO library_tag (photo, name) VALUES (%s, %s)", rows)
        cursor.executemany(_ADD, [(name, delta) for name, delta in deltas.items() if delta])
        decreased = [[name] for name, delta in deltas.items() if delta < 0]
        cursor.executemany("DELETE FROM library_tagcount WHERE name = %s AND photos <= 0", decreased)


def suggest_tags(prefix: str, limit: int = 10) -> list[dict]:
    """Return up to `limit` of the most frequent tags that start with `prefix`."""
    counts = TagCount.objects.filter(match_prefix("name", prefix.strip().lower())).order_by("-photos", "name")
    return [{"tag": tag, "count": count} for tag, count in counts.values_list("name", "photos")[:limit]]
