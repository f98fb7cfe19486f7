"""The endpoints that add, edit and delete photos."""

from typing import Any, Literal

from django.db import transaction
from django.http import HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from ninja import File, Form, UploadedFile
from pydantic import ConfigDict, Field

from colorsearch.core.api_auth import require_staff
from colorsearch.core.errors import QueryError
from colorsearch.core.responses import PhotoId, build_json_response, build_responses
from colorsearch.imports import importer
from colorsearch.imports.metadata.cell_parsers import split_tags
from colorsearch.library import edits
from colorsearch.library.api.photos import router  # One path's methods must share a router.
from colorsearch.library.fields import PhotoFields
from colorsearch.library.models import Album, Photo
from colorsearch.library.permissions import PhotoPermissions
from extraction.metadata import clean_line, clean_tags


class NewPhoto(PhotoFields):
    published: bool = True


class PhotoEdit(NewPhoto):
    model_config = ConfigDict(extra="forbid")

    rotation: Literal[0, 90, 180, 270] = Field(0, description="Degrees clockwise, after the file's own orientation.")
    albums: list[PhotoId] = Field([], max_length=1000, description="The ids of all its albums.")


class EditedPhoto(PhotoEdit):
    id: int
    filename: str
    state: Literal["indexed", "waiting", "failed", "missing"]
    error: str
    held: str = Field(description="Why it was not published, if nobody asked for that.")


_ADD_RESPONSES = build_responses(EditedPhoto) | {201: EditedPhoto}
_DELETE_RESPONSES = {204: None} | {codes: schema for codes, schema in build_responses(None).items() if schema}


@router.post("/photos", response=_ADD_RESPONSES, auth=require_staff("library.add_photo"), tags=["editing"])
def add_photo(request: Any, image: File[UploadedFile], form: Form[NewPhoto]) -> HttpResponse:
    """Add a photo. 201 if it is new: searches find it within seconds. Omitted fields come from its IPTC or XMP.

    200 if the library has the same picture already. That photo is returned, and only `published=false` changes it.
    """
    fields = form.model_dump(mode="json", exclude={"published"})
    fields["tags"] = list(clean_tags(form.tags if len(form.tags) != 1 else split_tags(form.tags[0])))
    name, permissions = clean_line(image.name or ""), PhotoPermissions.from_user(request.auth)
    photo, is_new = importer.import_image(image.file, name, fields, form.published, permissions)  # type: ignore[arg-type]
    return _build_response(request, photo, 201 if is_new else 200)


@router.patch(
    "/photos/{id}", response=build_responses(EditedPhoto), auth=require_staff("library.change_photo"), tags=["editing"]
)
def edit_photo(request: HttpRequest, id: PhotoId, edit: PhotoEdit) -> HttpResponse:
    """Change only the fields that are sent."""
    changes: dict[str, Any] = edit.model_dump(exclude_unset=True, exclude={"albums"})
    with transaction.atomic():
        photo = get_object_or_404(edits.get_editable(), id=id)
        edits.update_fields([id], **changes)  # First, as every writer locks the photo before the changelog.
        if "albums" in edit.model_fields_set:
            if unknown_ids := set(edit.albums) - Album.objects.in_bulk(edit.albums).keys():
                raise QueryError("albums", f"There is no album with the id {min(unknown_ids)}.")
            photo.albums.set(edit.albums)
    return _build_response(request, id)


@router.delete("/photos/{id}", response=_DELETE_RESPONSES, auth=require_staff("library.delete_photo"), tags=["editing"])
def delete_photo(request: HttpRequest, id: PhotoId) -> HttpResponse:
    """Delete a photo. It can be restored in the admin for 30 days. Then its stored original is deleted too."""
    edits.soft_delete_photos([get_object_or_404(edits.get_editable(), id=id).id])
    return HttpResponse(status=204)


def _build_response(request: Any, photo_id: int, status: int = 200) -> HttpResponse:
    photo = get_object_or_404(Photo, id=photo_id)
    state, error = edits.get_indexing_state(photo)
    albums = list(Album.objects.filter_visible(request.auth).filter(photos=photo).values_list("id", flat=True))
    hold_reason = "" if photo.published or not photo.hold else photo.get_hold_display() + "."
    hold_reason = (PhotoPermissions.from_user(request.auth).view and photo.hold_reason) or hold_reason
    computed = {"albums": albums, "state": state, "error": error, "held": hold_reason}
    return build_json_response(
        {name: getattr(photo, name, None) for name in EditedPhoto.model_fields} | computed, status
    )
