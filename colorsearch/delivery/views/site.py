"""The views for the about page, the logo, robots.txt and sitemaps."""

from django.db.models import Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe

from colorsearch.delivery.models import SiteSettings
from colorsearch.delivery.views.albums import get_visible_albums
from colorsearch.library.models import Photo
from colorsearch.search.serializers import build_image_url

IDS_PER_SITEMAP = 10_000  # An ID range is fast to query at any library size. The protocol allows 50,000.


@require_safe
def show_about(request: HttpRequest) -> HttpResponse:
    return render(request, "delivery/about.html")


@require_safe
@cache_control(max_age=86_400)
def serve_logo(request: HttpRequest) -> HttpResponse:
    content = SiteSettings.objects.values_list("logo", flat=True).first()
    if not content:
        raise Http404
    return HttpResponse(bytes(content), "image/png")


@require_safe
def serve_robots(request: HttpRequest) -> HttpResponse:
    rules = [f"Disallow: {path}" for path in (reverse("admin:index"), "/api/v1/download", "/api/v1/photos/", "/?")]
    lines = ["User-agent: *", *rules, f"Sitemap: {request.build_absolute_uri(reverse('sitemap'))}", ""]
    return HttpResponse("\n".join(lines), "text/plain")


@require_safe
def serve_sitemap_index(request: HttpRequest) -> HttpResponse:
    max_id = Photo.objects.filter_public().aggregate(last=Max("id", default=-1))["last"]
    paths = [reverse("sitemap-photos", args=[part]) for part in range(max_id // IDS_PER_SITEMAP + 1)]
    return _render_xml(request, "sitemap_index.xml", paths=[reverse("sitemap-pages"), *paths])


@require_safe
def serve_page_sitemap(request: HttpRequest) -> HttpResponse:
    paths = [reverse("search"), reverse("about")]
    paths += [reverse("album", args=[id]) for id in get_visible_albums().order_by("id").values_list("id", flat=True)]
    return _render_xml(request, "sitemap.xml", entries=[(path, "") for path in paths])


@require_safe
def serve_photo_sitemap(request: HttpRequest, part: str) -> HttpResponse:
    min_id = int(part) * IDS_PER_SITEMAP
    photos = Photo.objects.filter_public().filter(id__gte=min_id, id__lt=min_id + IDS_PER_SITEMAP).order_by("id")
    rows = photos.values_list("id", "rendition")
    # `reverse` is too slow here.
    entries = [(f"/photos/{id}", build_image_url(id, name, "preview")) for id, name in rows]
    return _render_xml(request, "sitemap.xml", entries=entries)


def _render_xml(request: HttpRequest, template: str, **context: list) -> HttpResponse:
    origin = request.build_absolute_uri("/").rstrip("/")
    return render(request, f"delivery/{template}", {"origin": origin, **context}, "application/xml")
