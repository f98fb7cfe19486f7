"""Responses with the renditions of a photo."""

from collections.abc import Callable
from functools import partial
from typing import IO

from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404

from colorsearch.core.auth import get_request_user
from colorsearch.core.limiter import acquire_slot, estimate_decoding_cost, run_rendering
from colorsearch.core.rate_limit import RateLimit, enforce_rate_limit
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from extraction.decoding import UnreadableImageError

PRIVATE_CACHE = {"Cache-Control": "private, max-age=3600"}  # A shared cache would outlast an unpublishing.
RENDERINGS = RateLimit("new previews a minute", 240)


def get_visible_photo(request: HttpRequest, id: int | str) -> Photo:
    return get_object_or_404(Photo.objects.filter_visible(get_request_user(request)), id=id)


def build_thumbnail_response(request: HttpRequest, photo: Photo) -> HttpResponse:
    """Return the thumbnail, which is small enough to send from memory."""
    try:
        with open_rendition(request, photo, "thumbnail") as file:
            return HttpResponse(file.read(), content_type=get_content_type(photo), headers=PRIVATE_CACHE)
    except UnreadableImageError as error:
        raise Http404 from error


def open_rendition(
    request: HttpRequest, photo: Photo, kind: str, key: bytes = b"", render: Callable[[], bytes] | None = None
) -> IO[bytes]:
    """Open a stored rendition, or render and store it. May raise UnreadableImageError or TooManyRequestsError."""
    if file := renditions.open_stored(photo, kind, key):
        return file
    enforce_rate_limit(request, RENDERINGS)
    with acquire_slot(request, RENDERINGS.action, estimate_decoding_cost(photo)):
        if file := renditions.open_stored(photo, kind, key):  # Another request rendered it during the wait.
            return file
        content = run_rendering(photo, render or partial(renditions.render_rendition, photo, kind))
        return renditions.store_rendition(photo, kind, content, key)


def get_content_type(photo: Photo) -> str:
    return "image/webp" if photo.rendition.endswith("webp") else "image/jpeg"
