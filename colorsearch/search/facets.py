"""Facets to start a search from: the common colours of a set of photos, and the albums."""

from functools import lru_cache

from django.db.models import Exists, OuterRef

from colorsearch.library.models import Album, Photo
from colorsearch.search.color.engine.facets import compute_color_facets
from colorsearch.search.color.engine.query import Exclusions
from colorsearch.search.color.snapshot import get_color_snapshot
from colorsearch.search.filters import Filters

_compute_cached_facets = lru_cache(maxsize=8)(compute_color_facets)


class PaletteFilters(Filters, Exclusions):
    pass


def get_color_facets(query: PaletteFilters) -> dict:
    return _compute_cached_facets(get_color_snapshot(), query.get_allowed_ids(), tuple(query.without), query.tolerance)


def list_albums() -> list[dict]:
    """Return the id and title of each public album. One with no public photo is private, including its title."""
    public_albums = Album.objects.filter_public().filter(
        Exists(Photo.objects.filter_public().filter(albums=OuterRef("id")))
    )
    return list(public_albums.order_by("title").values("id", "title"))  # type: ignore[arg-type]
