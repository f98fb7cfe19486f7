"""The endpoints that describe the library and its photos."""

import io
from typing import Annotated

from django.http import Http404, HttpRequest, HttpResponse
from ninja import Query, Router
from PIL import Image
from pydantic import BaseModel, Field

from colorsearch.core.auth import get_request_user
from colorsearch.core.renditions import PRIVATE_CACHE, get_visible_photo, open_rendition
from colorsearch.core.responses import PhotoId, build_json_response, build_responses
from colorsearch.indexing import completeness
from colorsearch.library import embedding_model
from colorsearch.library.keywords.tags import suggest_tags
from colorsearch.library.models import Album, Photo
from colorsearch.search import facets, filters, memorability
from colorsearch.search.color.engine.highlight import render_highlight
from colorsearch.search.color.engine.query import ColorQuery, NamedColor
from colorsearch.search.serializers import PhotoSchema, serialize_photos
from colorsearch.server import worker

router = Router(tags=["library"])


class LibraryStatus(BaseModel):
    photos: int = Field(description="Public photos.")
    pending: int = Field(description="Photos waiting for any index.")
    model: embedding_model.ModelStatus | None = Field(None, description="With `details`.")
    repairing: list[str] = Field(
        [], description="With `details`: indexes that are damaged or have lost photos, which searches may miss for now."
    )


class AlbumName(BaseModel):
    id: int
    title: str


class AlbumList(BaseModel):
    albums: list[AlbumName]


class PhotoDetail(PhotoSchema, AlbumList):
    pass


class ColorCount(NamedColor):
    count: int = Field(description="Photos with a tenth or more of it. Estimated in large libraries.")


class LibraryPalette(BaseModel):
    photos: int
    colors: list[ColorCount]


class TagSuggestion(BaseModel):
    tag: str
    count: int


class TagList(BaseModel):
    tags: list[TagSuggestion]


def get_photo_detail(request: HttpRequest, id: int) -> dict:
    user = get_request_user(request)
    if not (photos := serialize_photos(Photo.objects.filter_visible(user).filter(id=id))):
        raise Http404
    albums = Album.objects.filter_visible(user).filter(photos=id).order_by("title")
    return photos[0] | {"albums": list(albums.values("id", "title"))}


def build_png_response(overlay: Image.Image) -> HttpResponse:
    content = io.BytesIO()
    overlay.save(content, "PNG", compress_level=1)
    return HttpResponse(content.getvalue(), content_type="image/png", headers=PRIVATE_CACHE)


PNG_OPENAPI = {"responses": {200: {"description": "OK", "content": {"image/png": {}}}}}  # For `openapi_extra`.


@router.get("/status", response=LibraryStatus, exclude_unset=True)
def get_status(request: HttpRequest, details: bool = False) -> dict:
    pending = worker.count_pending()  # First: when it is 0, the count of photos is final.
    counts = {"photos": len(filters.get_public_ids()), "pending": pending}
    if not details:
        return counts
    repairing = [step.name for step in completeness.find_incomplete_steps()]
    return counts | {"model": embedding_model.get_status(), "repairing": repairing}


@router.get("/photos/{id}", response=build_responses(PhotoDetail))
def get_photo(request: HttpRequest, id: PhotoId) -> HttpResponse:
    return build_json_response(get_photo_detail(request, id))


@router.get("/photos/{id}/highlight", response=build_responses(None), openapi_extra=PNG_OPENAPI)
def get_highlight(request: HttpRequest, id: PhotoId, query: Query[ColorQuery]) -> HttpResponse:
    """Return an overlay for the photo, which is transparent where it has the requested colours."""
    with open_rendition(request, get_visible_photo(request, id), "thumbnail") as thumbnail:
        return build_png_response(render_highlight(Image.open(thumbnail), query))


@router.get("/photos/{id}/memorability-map", response=build_responses(None), openapi_extra=PNG_OPENAPI)
def get_memorability_map(request: HttpRequest, id: PhotoId) -> HttpResponse:
    """Return an overlay for the photo: warm where it is most likely to be remembered, dark where least."""
    return build_png_response(memorability.render_heat_map(get_visible_photo(request, id)))


@router.get("/palette", response=build_responses(LibraryPalette))
def get_library_palette(request: HttpRequest, query: Query[facets.PaletteFilters]) -> dict:
    """Return the most frequent colours of the public photos that pass the filters and have no excluded colour."""
    return facets.get_color_facets(query)


@router.get("/tags", response=build_responses(TagList))
def list_tags(request: HttpRequest, q: Annotated[str, Field(max_length=100, pattern=r"^[^\x00]*$")] = "") -> dict:
    """Return the most frequent tags that start with `q`."""
    return {"tags": suggest_tags(q)}


@router.get("/albums", response=AlbumList)
def list_albums(request: HttpRequest) -> dict:
    return {"albums": facets.list_albums()}
