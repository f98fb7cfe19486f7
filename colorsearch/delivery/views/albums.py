"""The views for the list of public albums and for one album."""

from django.core.paginator import Paginator
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.http import require_safe

from colorsearch.delivery.models import MAX_PHOTOS
from colorsearch.library.models import Album, Photo
from colorsearch.search.serializers import serialize_photos

ALBUMS_PER_PAGE, PHOTOS_PER_PAGE = 48, 120
COVER_PHOTO_COUNT = 3


def get_visible_albums() -> QuerySet:
    """Return the public albums that contain a public photo."""
    return Album.objects.filter_public().filter(Exists(Photo.objects.filter_public().filter(albums=OuterRef("id"))))


@require_safe
def list_albums(request: HttpRequest) -> HttpResponse:
    page = Paginator(get_visible_albums().order_by("title", "id"), ALBUMS_PER_PAGE).get_page(request.GET.get("page"))
    albums = []
    for album in page:
        photos = Photo.objects.filter_public().filter(albums=album).order_by("id")
        albums.append({"album": album, "count": photos.count(), "covers": serialize_photos(photos[:COVER_PHOTO_COUNT])})
    return render(request, "delivery/albums.html", {"page": page, "albums": albums})


@require_safe
def show_album(request: HttpRequest, id: str) -> HttpResponse:
    album = get_object_or_404(get_visible_albums(), id=id)
    photos = Photo.objects.filter_public().filter(albums=album).order_by("id")
    page = Paginator(photos, PHOTOS_PER_PAGE).get_page(request.GET.get("page"))
    context = {"album": album, "page": page, "photos": serialize_photos(page.object_list)}  # type: ignore[arg-type]
    if page.paginator.count <= MAX_PHOTOS:
        context["ids"] = ",".join(map(str, photos.values_list("id", flat=True)))
    return render(request, "delivery/album.html", context)
