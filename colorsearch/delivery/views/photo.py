"""The views for a photo's page, thumbnail, preview and original file."""

import hashlib
import json
from contextlib import suppress
from functools import partial

from django.http import FileResponse, Http404, HttpRequest, HttpResponse, HttpResponseBase
from django.shortcuts import get_object_or_404, render
from django.utils.cache import add_never_cache_headers, get_conditional_response
from django.utils.http import urlencode
from django.utils.safestring import SafeString, mark_safe
from django.views.decorators.cache import cache_control
from django.views.decorators.http import require_safe
from pydantic import ValidationError

from colorsearch.core.rate_limit import TooManyRequestsError
from colorsearch.core.renditions import build_thumbnail_response, get_content_type, open_rendition
from colorsearch.delivery.access import PhotoAccess
from colorsearch.delivery.files.images import render_watermarked_preview
from colorsearch.delivery.offers import build_offer
from colorsearch.delivery.views.palettes import build_palette_context
from colorsearch.library.models import Album, Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import open_original
from colorsearch.search.color import service as color_service
from colorsearch.search.color.engine.query import split_term
from extraction.decoding import UnreadableImageError

SCRIPT_ESCAPES = {ord(char): f"\\u{ord(char):04x}" for char in "<>&"}  # So a title cannot close the script.


@require_safe
@cache_control(private=True)
def show_photo(request: HttpRequest, id: str) -> HttpResponse:
    """Render the page of photo `id`. The query string holds the search that the user came from."""
    access = PhotoAccess.from_request(request)
    photo, photo_data = access.get_photo_with_data(int(id))
    params = {"c": [] if request.GET.get("mode") == "match" else request.GET.getlist("c")} | {
        name: request.GET[name] for name in ("tolerance", "background") if name in request.GET
    }
    shares = _get_color_shares(id, params)
    # These URLs come from imported files, so only HTTP and HTTPS are allowed.
    for field in ("link", "license_url"):
        photo_data[field] = photo_data[field] if photo_data[field].lower().startswith(("http://", "https://")) else ""
    page_url = request.build_absolute_uri(photo.get_absolute_url())
    context = build_palette_context(photo_data["palette"]) | {
        "photo": photo_data,
        "published": photo.published,
        "offer": build_offer(access, photo, photo_data),
        "albums": Album.objects.filter_public().filter(photos=photo).order_by("title"),
        "color_shares": shares,
        "color_query": urlencode(params, doseq=True) if shares else "",
        "page_url": page_url,
        "memorability": photo_data["memorability"] if access.user.is_staff else None,
        "structured_data": _build_json_ld(photo_data, page_url, request.build_absolute_uri(photo_data["preview_url"])),
    }
    return render(request, "photo.html", context)


@require_safe
def serve_rendition(request: HttpRequest, id: str, size: str, rendition: str) -> HttpResponseBase:
    """Serve a thumbnail or preview. `rendition` is unused: it only changes the URL when the pixels change."""
    access = PhotoAccess.from_request(request, request.GET.get("link", ""))
    photo = get_object_or_404(access.get_photos(), id=id)
    response = None
    if size == "preview":
        with suppress(UnreadableImageError, TooManyRequestsError):  # The fallback is the thumbnail.
            response = _build_preview_response(request, photo, access.get_grant(photo).watermark)
    is_fallback = size == "preview" and response is None
    response = response or build_thumbnail_response(request, photo)
    if access.link or is_fallback:
        del response["Cache-Control"]
        add_never_cache_headers(response)
    return response


def _build_preview_response(request: HttpRequest, photo: Photo, watermark: str) -> HttpResponseBase:
    """Return a preview that must be revalidated, as the watermark depends on settings, licences and the user."""
    key = hashlib.sha256(watermark.encode()).digest()[:16] if watermark else b""
    etag = f'"{photo.rendition}-{key.hex()}"'
    response: HttpResponseBase | None = get_conditional_response(request, etag)
    if response is None:
        if watermark:
            render_preview = partial(render_watermarked_preview, photo, watermark)
            file = open_rendition(request, photo, renditions.WATERMARKED, key, render_preview)
        else:
            file = open_rendition(request, photo, "preview")
        response = FileResponse(file, content_type=get_content_type(photo))
    response["ETag"], response["Cache-Control"] = etag, "private, no-cache"
    return response


@require_safe
def serve_original(request: HttpRequest, id: str) -> FileResponse:
    if not PhotoAccess.from_request(request).is_staff:
        raise Http404
    photo = get_object_or_404(Photo.objects.exclude_deleted(), id=id)
    try:
        content = open_original(photo)
    except UnreadableImageError as error:
        raise Http404 from error
    name = "".join(filter(str.isprintable, photo.filename))
    return FileResponse(content, as_attachment=True, filename=name, headers={"Cache-Control": "private, no-store"})


def _get_color_shares(id: str, params: dict) -> list[dict]:
    """Return photo `id`'s share of each colour in the search `params`, or [] if `params` are invalid."""
    try:
        results = (
            color_service.run_color_search(color_service.ColorSearch(**params, ids=id))["results"]
            if params["c"]
            else []
        )
    except ValidationError:
        return []
    terms = [split_term(term)[0].removeprefix("#") for term in params["c"]]
    return [share | {"term": term} for result in results for share, term in zip(result["shares"], terms, strict=False)]


def _build_json_ld(photo: dict, page_url: str, image_url: str) -> SafeString:
    """Return a schema.org ImageObject as JSON, from which image search engines read the licence."""
    data = {
        "@context": "https://schema.org",
        "@type": "ImageObject",
        "url": page_url,
        "contentUrl": image_url,
        "name": photo["title"] or photo["filename"],
        "description": photo["description"],
        "keywords": photo["tags"],
        "creator": photo["credit"] and {"@type": "Person", "name": photo["credit"]},
        "creditText": photo["credit"],
        "copyrightNotice": photo["license"],
        "license": photo["license_url"] or (photo["license"] and f"{page_url}#licence"),
        "acquireLicensePage": page_url,
    }
    return mark_safe(json.dumps({key: value for key, value in data.items() if value}).translate(SCRIPT_ESCAPES))
