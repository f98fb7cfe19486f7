"""The view that serves the thumbnail of a reference image."""

from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.views.decorators.http import require_safe

from colorsearch.core.auth import get_request_user, has_staff_permission
from colorsearch.core.renditions import build_thumbnail_response
from colorsearch.library.models import Photo


@require_safe
def serve_reference(request: HttpRequest, id: str) -> HttpResponse:
    photos = Photo.objects.filter(kind=Photo.Kind.REFERENCE, width__gt=0)
    if not has_staff_permission(get_request_user(request), "products.view_reference"):
        photos = photos.filter(reference__shown=True)
    return build_thumbnail_response(request, get_object_or_404(photos, id=id))
