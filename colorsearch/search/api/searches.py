"""The search endpoints: by colour, and by image in each registered mode."""

from django.http import Http404, HttpRequest, HttpResponse
from ninja import File, Form, Query, Router, UploadedFile

from colorsearch.core.errors import QueryError
from colorsearch.core.renditions import get_visible_photo
from colorsearch.core.responses import PhotoId, build_json_response, build_responses
from colorsearch.core.timing import time_search
from colorsearch.delivery.access import get_largest_clean_rendition
from colorsearch.image_modes import IMAGE_MODES
from colorsearch.search import image_search
from colorsearch.search.color import service as color_service

router = Router(tags=["search"])


@router.get("/search/color", response=build_responses(color_service.ColorSearchResponse), summary="Search by colour")
def search_color(request: HttpRequest, query: Query[color_service.ColorSearch]) -> HttpResponse:
    """Return photos with the given colours, best first. Without `c`, those that pass the filters, newest first."""
    return time_search("color", lambda: build_json_response(color_service.run_color_search(query)))


def _add_endpoint(mode: image_search.ImageSearchMode) -> None:
    @router.post(
        f"/search/{mode.name}",
        response=build_responses(mode.response_schema),
        operation_id=f"search_{mode.name}",
        summary=f"Search by picture: {mode.name}",
        description=f"{mode.run.__doc__}\n\nSend an `image`, or the id of a library `photo`. "
        "`crop` is `left,top,right,bottom`, in fractions of the picture.",
    )
    def search_by_image(
        request: HttpRequest,
        listing: Query[mode.options or image_search.ListingParams],  # type: ignore[valid-type]
        image: File[UploadedFile | None] = None,
        photo: Form[PhotoId | None] = None,
        crop: Form[str] = "",
    ) -> HttpResponse:
        if (image is None) == (photo is None):
            raise QueryError("image", "Send either a picture file as `image`, or a library photo's id as `photo`.")
        try:
            source = get_visible_photo(request, photo) if photo else None
        except Http404:
            raise QueryError("photo", "There is no public photo with this id.") from None
        upload = None if image is None else image.file
        # The palette of a tiny crop is a pixel's colour, so a crop may only use pixels that the caller can see.
        rendition = get_largest_clean_rendition(request, source) if source and crop else None
        return time_search(
            mode.name,
            lambda: build_json_response(image_search.search_by_image(mode, listing, upload, source, crop, rendition)),
        )


for image_mode in IMAGE_MODES.values():
    _add_endpoint(image_mode)
