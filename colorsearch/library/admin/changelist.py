"""Search, filters and pagination for the photo list, none of which reads the wide rows of a large library."""

from dataclasses import dataclass, field
from functools import cached_property, reduce
from typing import Any

import numpy as np
from django.contrib import admin
from django.contrib.admin.options import IncorrectLookupParameters
from django.contrib.admin.views.main import ChangeList
from django.core.paginator import Page, Paginator
from django.db.models import Q, QuerySet
from django.http import HttpRequest

from colorsearch.imports import lifecycle
from colorsearch.imports.models import ImportLogEntry, Origin
from colorsearch.imports.sources.entries import get_name_key
from colorsearch.library import jobs, keywords, licenses
from colorsearch.library.db_utils import fetch_ids, match_ids, match_prefix
from colorsearch.library.models import Album, Job, Photo
from colorsearch.search.filter_cache import DatabaseCondition, evaluate_filters
from colorsearch.search.filters import MAX_KEYWORDS
from indexfiles.store import PhotoIdBitmap

RECENT_IMPORT_COUNT = 8
CACHEABLE_PARAMS = {"p", "q", "published__exact", "hold", "allows", "album"}  # Results change only with the changelog.


def search_ids(text: str) -> np.ndarray:
    """Return the IDs of the photos that match `text` by keywords, file name prefix or ID."""
    matches = [keywords.search_phrase(phrase, None) for phrase in keywords.parse_phrases(text)[:MAX_KEYWORDS]]
    ids = [reduce(np.intersect1d, matches) if matches else np.zeros(0, np.int64)]
    if key := get_name_key(text.strip()):
        ids.append(fetch_ids(Origin.objects.filter(match_prefix("name_key", key)), "photo"))
    if text.strip().isdecimal() and len(text) < 10 and int(text) <= Photo.objects.get_max_id():
        ids.append(np.array([int(text)]))
    return np.concatenate(ids)


@dataclass(frozen=True)
class _CachedQuery:
    """A queryset that is hashed by its SQL, to serve as a cache key."""

    sql: str
    photos: QuerySet = field(compare=False)

    def select_ids(self, ids: np.ndarray | None) -> np.ndarray:
        return fetch_ids(self.photos if ids is None else self.photos.filter(match_ids(ids)))


def get_cached_ids(photos: QuerySet) -> PhotoIdBitmap:
    return evaluate_filters(DatabaseCondition(_CachedQuery.select_ids, _CachedQuery(str(photos.query), photos)))


class PhotoPaginator(Paginator):
    """Paginates a bitmap of all matching IDs, newest first, so that the last page is as fast as the first."""

    def __init__(self, photos: QuerySet, per_page: int, cached: bool, text: str = "") -> None:
        super().__init__(photos.order_by("-id"), per_page)
        self.photos, self.cached, self.text = photos.order_by(), cached, text.strip()

    @cached_property
    def ids(self) -> PhotoIdBitmap:
        ids = get_cached_ids(self.photos) if self.cached else PhotoIdBitmap.from_ids(fetch_ids(self.photos))
        return ids & PhotoIdBitmap.from_ids(search_ids(self.text)) if self.text else ids

    @cached_property
    def count(self) -> int:  # type: ignore[override]
        return len(self.ids)

    def page(self, number: Any) -> Page:
        start = (self.validate_number(number) - 1) * self.per_page
        ids = self.ids.get_newest_ids(start + self.per_page)[start:].tolist()
        photos = Photo.objects.filter(id__in=ids).order_by("-id").select_related("origin", "added_by")
        return Page(photos.prefetch_related("jobs"), number, self)


class PhotoChangeList(ChangeList):
    def get_results(self, request: HttpRequest) -> None:
        super().get_results(request)
        if not self.multi_page:  # Django bypasses the paginator for a single page.
            self.result_list = self.paginator.page(1).object_list


class RuleFilter(admin.SimpleListFilter):
    rules: dict[str, tuple[str, Q]]  # The label and the condition, by parameter value.

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[str, str]]:
        return [(value, label) for value, (label, _) in self.rules.items()]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if (value := self.value()) is None:
            return queryset
        if value not in self.rules:
            raise IncorrectLookupParameters
        return queryset.filter(self.rules[value][1])


def _match_origin(**conditions: Any) -> Q:
    return Q(id__in=Origin.objects.filter(**conditions).values("photo"))


class StateFilter(RuleFilter):
    title, parameter_name = "indexing", "state"
    rules = {
        "indexed": ("Indexed", Q(missing=False)),
        "waiting": ("Waiting", Q()),
        "failed": ("Failed", Q(id__in=Job.objects.filter(failed=True).values("photo"))),
        "missing": ("File missing", Q(missing=True)),
    }

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        """Add the job conditions per request, as the runnable jobs depend on the embedding model's state."""
        waiting, failed = Q(id__in=jobs.get_runnable().values("photo")), self.rules["failed"][1]
        conditions = {"indexed": ~waiting & ~failed, "waiting": waiting}
        return super().queryset(request, queryset).filter(conditions.get(self.value() or "", Q()))


class HoldFilter(RuleFilter):
    title, parameter_name = "reason held back", "hold"
    holds = (Photo.Hold.REVIEW, Photo.Hold.HIDDEN, Photo.Hold.REJECTED, Photo.Hold.TAKEOUT)
    rules = {hold.value: (str(hold.label), Q(hold=hold)) for hold in holds}


class FlickrFilter(RuleFilter):
    title, parameter_name = "Flickr record", "flickr"
    rules = {
        "public": ("Public", _match_origin(flickr_status=Origin.FlickrStatus.PUBLIC)),
        "private": ("Private", _match_origin(flickr_status=Origin.FlickrStatus.PRIVATE)),
        "waiting": ("Not imported yet", _match_origin(flickr_status=Origin.FlickrStatus.WAITING)),
        "check": ("Rotation to check", _match_origin(flickr_status__in=["public", "private"], remark__gt="")),
    }


class LicenseFilter(RuleFilter):
    title, parameter_name = "licence", "allows"
    rules = {
        group: (label, Q(license_code__in=licenses.GROUPS[group]))
        for group, label in [("commercial", "Commercial use"), ("modify", "Changes"), ("public-domain", "Anything")]
    }


class AlbumFilter(admin.SimpleListFilter):
    title, parameter_name = "album", "album"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        return list(Album.objects.filter_visible(request.user).order_by("title").values_list("id", "title"))

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        return queryset.filter(albums=_parse_id(self.value())) if self.value() else queryset


class ImportFilter(admin.SimpleListFilter):
    title, parameter_name = "import", "import"

    def lookups(self, request: HttpRequest, model_admin: Any) -> list[tuple[Any, str]]:
        recent = lifecycle.get_user_imports(request.user).order_by("-id")[:RECENT_IMPORT_COUNT]
        return [(run.id, f"{run.started_at:%-d %b %H:%M} {run.title.rpartition('/')[2][:30]}") for run in recent]

    def queryset(self, request: HttpRequest, queryset: QuerySet) -> QuerySet:
        if not self.value():
            return queryset
        entries = ImportLogEntry.objects.filter(part__run=_parse_id(self.value()))
        return queryset.filter(id__in=entries.values("origin__photo"))


FILTERS = [HoldFilter, StateFilter, FlickrFilter, LicenseFilter, ImportFilter, AlbumFilter]


def _parse_id(text: str | None) -> int:
    if not (text and text.isdecimal() and len(text) < 10):
        raise IncorrectLookupParameters
    return int(text)
