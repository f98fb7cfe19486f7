"""The endpoints for a photo's download options, a single download and a zip."""

import io
import mimetypes
import re
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import partial, wraps
from typing import IO, Annotated, Any, Literal, NamedTuple
from urllib.parse import quote

import orjson
from anyascii import anyascii
from django.core.files.storage import default_storage
from django.http import FileResponse, Http404, HttpRequest, HttpResponse, StreamingHttpResponse
from django.shortcuts import get_object_or_404
from ninja import Query, Router
from ninja.decorators import decorate_view
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from colorsearch.core import limiter
from colorsearch.core.errors import QueryError
from colorsearch.core.rate_limit import enforce_rate_limit
from colorsearch.core.responses import PhotoId, build_json_response, build_responses
from colorsearch.delivery import rate_limits, selections
from colorsearch.delivery.access import DownloadGrant, InvalidLinkError, PhotoAccess
from colorsearch.delivery.files import images
from colorsearch.delivery.files.archive import stream_zip
from colorsearch.delivery.files.images import AspectCrop, ImageSize
from colorsearch.delivery.lightbox_sessions import get_lightboxes
from colorsearch.delivery.models import Download
from colorsearch.delivery.offers import DownloadOffer, build_offer
from colorsearch.delivery.selections import PhotoSelection
from colorsearch.delivery.views.messages import render_message
from colorsearch.imports.metadata.csv_io import iter_csv_lines
from colorsearch.library.models import Photo
from colorsearch.library.storage.renditions import get_storage_name
from extraction.decoding import UnreadableImageError

router = Router()

Secret = Annotated[str, Field(max_length=100, description="The last part of a client link's address.")]
CREDIT_FIELDS = ("title", "credit", "license", "license_url", "usage_terms", "instructions", "releases", "credit_line")
CREDITS_HEADER = ("file", "id", *CREDIT_FIELDS, "width", "height", "page", "note")
MAX_ASCII_NAME_LENGTH = 240  # Transliteration can lengthen a name. Its end is retained, as that has the photo ID.
UNREADABLE_MESSAGE = "This photo's file cannot be read at the moment."
UNAVAILABLE_MESSAGE = "This photo is no longer available."


class RenderedFile(NamedTuple):
    name: str
    stream: IO[bytes]  # A temporary file, which the receiver closes.
    size: ImageSize


class SizeOptions(BaseModel):
    size: Literal["", "full", "preview"] = Field("", description="Unless given, the largest that the caller may have.")
    link: Secret = ""


class ImageOptions(SizeOptions):
    shape: str = Field("", pattern=r"^([1-9][0-9]{0,3}:[1-9][0-9]{0,3})?$", description="Crop to this shape: `16:9`.")
    position: float = Field(0.5, ge=0, le=1, description="Of the crop: 0 is the left or top, 1 the right or bottom.")


class ZipOptions(SizeOptions):
    ids: selections.IdList = Field("", description="`12,40`. With `link`, all of its photos unless given.")
    lightbox: PhotoId | None = Field(None, description="One of the caller's own, in place of `ids`.")


def _describe_file_response(*content_types: str) -> dict:
    return {"responses": {200: {"description": "OK", "content": {content_type: {} for content_type in content_types}}}}


def _render_errors_as_html(view: Callable) -> Callable:
    """Render error responses as HTML pages for browsers, which would otherwise display raw JSON."""

    @wraps(view)
    def wrapper(request: HttpRequest, **parameters: Any) -> HttpResponse:
        response = view(request, **parameters)
        if response.status_code < 400 or not request.headers.get("Accept", "").startswith("text/html"):
            return response
        return render_message(request, "No download", orjson.loads(response.content)["message"], response.status_code)

    return wrapper


@router.get("/photos/{id}/offer", response=build_responses(DownloadOffer))
def get_photo_offer(request: HttpRequest, id: PhotoId, link: Secret = "") -> HttpResponse:
    """List the sizes in which the caller may download a photo, and its restrictions."""
    access = PhotoAccess.from_request(request, link)
    return build_json_response(build_offer(access, *access.get_photo_with_data(id)))


@router.get(
    "/photos/{id}/download",
    response=build_responses(None),
    openapi_extra=_describe_file_response("image/jpeg", "image/png"),
)
@decorate_view(_render_errors_as_html)
def download_photo(request: HttpRequest, id: PhotoId, options: Query[ImageOptions]) -> FileResponse:
    """Download the photo in sRGB, with its credit and licence in its metadata."""
    access = PhotoAccess.from_request(request, options.link)
    _check_size(access, access.get_photo_with_data(id)[0], options.size)
    enforce_rate_limit(request, rate_limits.DOWNLOADS)
    crop = AspectCrop(ImageSize(*map(int, options.shape.split(":"))), options.position) if options.shape else None
    try:
        file = _render_file(request, options, id, crop)
    except UnreadableImageError as error:
        raise HttpError(404, UNREADABLE_MESSAGE) from error
    content_type = mimetypes.guess_type(file.name)[0]
    return FileResponse(file.stream, content_type=content_type, headers=_build_disposition(file.name))


@router.get("/download", response=build_responses(None), openapi_extra=_describe_file_response("application/zip"))
@decorate_view(_render_errors_as_html)
def download_zip(request: HttpRequest, options: Query[ZipOptions]) -> StreamingHttpResponse:
    """Download up to 200 photos as JPEG files, and `credits.csv`. Photos that the caller may not see are omitted."""
    access = PhotoAccess.from_request(request, options.link)
    selection = _get_selection(request, access, options)
    if not selection.ids:
        raise HttpError(404, "None of these photos is public.")
    if options.size == "full":
        for photo in Photo.objects.filter(id__in=selection.ids):
            _check_size(access, photo, options.size)
    enforce_rate_limit(request, rate_limits.ZIPS)
    content = stream_zip(_iter_members(request, options, selection))
    name = images.slugify_name(selection.name or f"{access.site.name} photos") or "photos"
    # A buffering proxy would prefetch photos that must not be sent once the link is revoked.
    headers = _build_disposition(f"{name}.zip") | {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(content, "application/zip", headers=headers)


def _get_selection(request: HttpRequest, access: PhotoAccess, options: ZipOptions) -> PhotoSelection:
    if options.ids:
        return selections.from_ids(access, options.ids)
    if access.link and access.link.lightbox:
        return selections.from_lightbox(access, access.link.lightbox)
    if options.lightbox:
        return selections.from_lightbox(access, get_object_or_404(get_lightboxes(request), id=options.lightbox))
    raise QueryError("ids", "Name the photos, as in 12,40.")


def _iter_members(
    request: HttpRequest, options: SizeOptions, selection: PhotoSelection
) -> Iterator[tuple[str, IO[bytes]]]:
    """Yield each photo that is still accessible, then the credits. Abort the response if the link becomes invalid."""
    rows: list[dict] = []
    for id, note in selection.notes.items():
        row: dict = {"id": id}
        try:
            photo, photo_data = PhotoAccess.from_request(request, options.link).get_photo_with_data(id)
            page = request.build_absolute_uri(photo.get_absolute_url()) if photo.published else ""
            row |= {field: photo_data[field] for field in CREDIT_FIELDS} | {"page": page}
            file = _render_file(request, options, id, in_zip=True)
        except InvalidLinkError as error:
            raise ConnectionAbortedError(InvalidLinkError.message) from error
        except Http404:
            rows.append({"id": id, "note": f"Left out. {UNAVAILABLE_MESSAGE}"})
        except UnreadableImageError:
            rows.append(row | {"note": f"Left out. {UNREADABLE_MESSAGE}"})
        else:
            rows.append(row | {"file": file.name, "note": note} | file.size._asdict())
            limiter.release_database_connection()
            yield file.name, file.stream
    table = [CREDITS_HEADER, *(tuple(row.get(column, "") for column in CREDITS_HEADER) for row in rows)]
    limiter.release_database_connection()
    yield "credits.csv", io.BytesIO("".join(iter_csv_lines(table)).encode())


def _check_size(access: PhotoAccess, photo: Photo, size: str) -> None:
    if size == "full" and not access.get_grant(photo).has_all_pixels(photo):
        is_identified = access.link or access.user.is_authenticated
        raise HttpError(
            403 if is_identified else 401, "Full size needs the owner's permission. Ask for it with an enquiry."
        )


def _render_file(
    request: HttpRequest, options: SizeOptions, id: int, crop: AspectCrop | None = None, in_zip: bool = False
) -> RenderedFile:
    """Render photo `id` in a limiter slot. Recheck access afterwards, as waiting and rendering can be slow."""
    access, photo, photo_data, grant = _check_access(request, options, id)
    render = partial(images.render_download, photo, photo_data, grant, crop, flatten=in_zip)
    reads_original = grant.full_size or not default_storage.exists(get_storage_name(photo.rendition, "preview"))
    cost = limiter.estimate_decoding_cost(photo) if reads_original else limiter.Cost.IMAGE
    with ExitStack() as cleanup:
        # A zip has already sent its status, so it cannot be rejected.
        with limiter.acquire_slot(request, "downloads", cost, may_reject=not in_zip):
            name, content, size = limiter.run_rendering(photo, render) if reads_original else render()
            stream = cleanup.enter_context(tempfile.TemporaryFile())
            stream.write(content)
            stream.seek(0)
            del content  # A whole file may be in memory only while the slot is held.
        if _check_access(request, options, id)[-1] == grant:
            if access.link:
                Download.objects.create(link=access.link, photo=photo, filename=name, full_size=grant.full_size)
            cleanup.pop_all()
            return RenderedFile(name, stream, size)
    return _render_file(request, options, id, crop, in_zip)


def _check_access(
    request: HttpRequest, options: SizeOptions, id: int
) -> tuple[PhotoAccess, Photo, dict, DownloadGrant]:
    access = PhotoAccess.from_request(request, options.link)
    photo, photo_data = access.get_photo_with_data(id)
    grant = access.get_grant(photo)
    return access, photo, photo_data, grant._replace(full_size=False) if options.size == "preview" else grant


def _build_disposition(name: str) -> dict[str, str]:
    """Return the Content-Disposition header for `name`, with an ASCII fallback, which is all that curl reads."""
    stem, _, suffix = name.rpartition(".")
    ascii_stem = re.sub(r"[^a-z0-9]+", "-", anyascii(stem).lower())[-MAX_ASCII_NAME_LENGTH:].strip("-") or "photos"
    header = f'attachment; filename="{ascii_stem}.{suffix}"'
    return {"Content-Disposition": header if name.isascii() else f"{header}; filename*=utf-8''{quote(name)}"}
