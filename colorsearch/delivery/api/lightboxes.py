"""The endpoints for the user's lightboxes and their client links."""

from collections.abc import Iterator
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Annotated

from django.db import transaction
from django.db.models import Max
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.utils import timezone
from ninja import Router
from ninja.errors import HttpError
from pydantic import BaseModel, Field

from colorsearch.core.api_auth import require_staff
from colorsearch.core.rate_limit import enforce_rate_limit
from colorsearch.core.responses import PhotoId, build_json_response, build_responses
from colorsearch.delivery import lightbox_sessions, rate_limits, selections
from colorsearch.delivery.access import PhotoAccess
from colorsearch.delivery.api.bodies import Name, Note, PhotoIds, StrictBody, require_json
from colorsearch.delivery.lightbox_sessions import get_lightboxes
from colorsearch.delivery.models import MAX_PHOTOS, ClientLink, Lightbox, LightboxItem

router = Router()
router.add_decorator(require_json, mode="view")

MAX_LIGHTBOXES = 50  # Per anonymous visitor. Accounts have no limit.
SHARING_AUTH = require_staff("delivery.add_clientlink")
Id = PhotoId  # Ids of any kind have the same range.
MoveFrom = Annotated[Id | None, Field(description="A lightbox to remove the photos from, in the same transaction.")]


class NewLightbox(StrictBody):
    name: Name = "My lightbox"
    photos: PhotoIds = []
    move_from: MoveFrom = None


class LightboxChanges(StrictBody):
    name: Name | None = None
    note: Note | None = None
    order: PhotoIds = Field([], description="These photos come first, in this order.")


class ItemChanges(StrictBody):
    note: Note | None = None
    move_from: MoveFrom = None


class NewLink(StrictBody):
    client: Name = Field(description="Who it is for. Only staff see this.")
    days: int = Field(14, ge=1, le=365, description="Until it expires.")
    full_size: bool = False
    unpublished: bool = False


class LightboxResponse(BaseModel):
    id: int
    name: str
    note: str
    photos: list[int] = Field(description="Those that the caller may see, in order.")
    notes: dict[str, str] = Field(description="By photo.")
    shared: bool = Field(description="A client link shows it.")


class LightboxListResponse(BaseModel):
    lightboxes: list[LightboxResponse] = Field(description="Most recently changed first.")


class LinkResponse(BaseModel):
    id: int
    url: str
    expires_at: datetime


@router.get("/lightboxes", response=LightboxListResponse)
def list_lightboxes(request: HttpRequest) -> HttpResponse:
    """List the lightboxes of the caller's account or, for a visitor, of the cookie that is set with the first one."""
    return build_json_response({"lightboxes": _serialize_lightboxes(request, list(get_lightboxes(request)))})


@router.post("/lightboxes", response=build_responses(LightboxResponse))
def create_lightbox(request: HttpRequest, body: NewLightbox) -> HttpResponse:
    access = PhotoAccess.from_request(request)
    if not access.user.is_authenticated and get_lightboxes(request).count() >= MAX_LIGHTBOXES:
        raise HttpError(400, f"You can keep up to {MAX_LIGHTBOXES} lightboxes. Delete one first.")
    enforce_rate_limit(request, rate_limits.LIGHTBOXES)
    with transaction.atomic():
        lightbox = lightbox_sessions.create_lightbox(request, body.name)
        LightboxItem.objects.bulk_create(
            LightboxItem(lightbox=lightbox, photo_id=photo, position=position)
            for position, photo in enumerate(access.filter_ids(body.photos))
        )
        _remove_moved_items(request, body.move_from, lightbox, body.photos)
    return _build_response(request, lightbox)


@router.patch("/lightboxes/{id}", response=build_responses(LightboxResponse))
def change_lightbox(request: HttpRequest, id: Id, body: LightboxChanges) -> HttpResponse:
    with _edit_lightbox(request, id) as lightbox:
        lightbox.name = body.name or lightbox.name
        lightbox.note = lightbox.note if body.note is None else body.note
        if body.order:
            indices = {photo: index for index, photo in enumerate(body.order)}
            items = sorted(lightbox.items.all(), key=lambda item: indices.get(item.photo_id, len(indices)))
            for position, item in enumerate(items):
                item.position = position
            LightboxItem.objects.bulk_update(items, ["position"])
    return _build_response(request, lightbox)


@router.delete("/lightboxes/{id}", response=build_responses(None) | {204: None})
def delete_lightbox(request: HttpRequest, id: Id) -> HttpResponse:
    """Delete a lightbox. Its client links stop working."""
    get_object_or_404(get_lightboxes(request), id=id).delete()
    return HttpResponse(status=204)


@router.put("/lightboxes/{id}/photos/{photo}", response=build_responses(LightboxResponse))
def add_lightbox_photo(request: HttpRequest, id: Id, photo: PhotoId, body: ItemChanges) -> HttpResponse:
    """Add a photo at the end, or change its note."""
    access = PhotoAccess.from_request(request)
    with _edit_lightbox(request, id) as lightbox:
        if not access.filter_ids([photo]):
            raise Http404
        if (
            not access.is_staff
            and ClientLink.objects.filter_active().filter(lightbox=lightbox, full_size=True).exists()
        ):
            raise HttpError(403, "This lightbox has a link that grants full size, which your account may no longer do.")
        if len({photo, *selections.from_lightbox(access, lightbox).ids}) > MAX_PHOTOS:
            raise HttpError(400, f"“{lightbox}” is full: a lightbox holds up to {MAX_PHOTOS} photos.")
        position = lightbox.items.aggregate(last=Max("position", default=-1))["last"] + 1
        changes = body.model_dump(exclude_none=True, exclude={"move_from"})
        initial = changes | {"position": position}
        lightbox.items.update_or_create(photo_id=photo, defaults=changes, create_defaults=initial)
        _remove_moved_items(request, body.move_from, lightbox, [photo])
    return _build_response(request, lightbox)


@router.delete("/lightboxes/{id}/photos/{photo}", response=build_responses(LightboxResponse))
def remove_lightbox_photo(request: HttpRequest, id: Id, photo: PhotoId) -> HttpResponse:
    with _edit_lightbox(request, id) as lightbox:
        lightbox.items.filter(photo=photo).delete()
    return _build_response(request, lightbox)


@router.delete("/lightboxes/{id}/photos", response=build_responses(LightboxResponse))
def empty_lightbox(request: HttpRequest, id: Id) -> HttpResponse:
    with _edit_lightbox(request, id) as lightbox:
        lightbox.items.all().delete()
    return _build_response(request, lightbox)


@router.post("/lightboxes/{id}/links", response=build_responses(LinkResponse), auth=SHARING_AUTH)
def create_link(request: HttpRequest, id: Id, body: NewLink) -> dict:
    """Create a secret URL at which a client sees the lightbox's current photos and notes."""
    lightbox = get_object_or_404(get_lightboxes(request), id=id)
    if (body.full_size or body.unpublished) and not PhotoAccess.from_request(request).is_staff:
        raise HttpError(403, "A link cannot give more than your own account may have.")
    expires_at = timezone.now() + timedelta(days=body.days)
    link = lightbox.links.create(expires_at=expires_at, **body.model_dump(exclude={"days"}))
    return {"id": link.id, "url": request.build_absolute_uri(link.get_absolute_url()), "expires_at": expires_at}


@router.delete("/links/{id}", response=build_responses(None) | {204: None}, auth=SHARING_AUTH)
def revoke_link(request: HttpRequest, id: Id) -> HttpResponse:
    """Revoke a client link. The record of its downloads is retained."""
    if not ClientLink.objects.filter(id=id, lightbox__in=get_lightboxes(request)).update(revoked=True):
        raise Http404
    return HttpResponse(status=204)


@contextmanager
def _edit_lightbox(request: HttpRequest, id: int) -> Iterator[Lightbox]:
    """Yield the user's lightbox `id`, locked in a transaction, and save it afterwards."""
    enforce_rate_limit(request, rate_limits.EDITS)
    with transaction.atomic():
        lightbox = get_object_or_404(get_lightboxes(request).select_for_update(), id=id)
        yield lightbox
        lightbox.save()


def _remove_moved_items(request: HttpRequest, source_id: int | None, target: Lightbox, photo_ids: list[int]) -> None:
    """Remove `photo_ids` from the caller's lightbox `source_id`, if it exists and is not `target`."""
    if source_id not in (None, target.id):
        source = get_lightboxes(request).filter(id=source_id)
        LightboxItem.objects.filter(lightbox__in=source, photo__in=photo_ids).delete()


def _build_response(request: HttpRequest, lightbox: Lightbox) -> HttpResponse:
    response = build_json_response(_serialize_lightboxes(request, [lightbox])[0])
    lightbox_sessions.renew_cookie(request, response)
    return response


def _serialize_lightboxes(request: HttpRequest, lightboxes: list[Lightbox]) -> list[dict]:
    items = LightboxItem.objects.filter(lightbox__in=lightboxes)
    photos = PhotoAccess.from_request(request).get_photos().filter(id__in=items.values("photo"))
    visible_ids = set(photos.values_list("id", flat=True))
    shared_ids = set(
        ClientLink.objects.filter_active().filter(lightbox__in=lightboxes).values_list("lightbox", flat=True)
    )
    results: dict[int, dict] = {
        lightbox.id: {"id": lightbox.id, "name": lightbox.name, "note": lightbox.note}
        | {"shared": lightbox.id in shared_ids, "photos": [], "notes": {}}
        for lightbox in lightboxes
    }
    for lightbox_id, photo_id, note in items.values_list("lightbox", "photo", "note"):
        if photo_id in visible_ids:
            results[lightbox_id]["photos"].append(photo_id)
            results[lightbox_id]["notes"] |= {str(photo_id): note} if note else {}
    return list(results.values())
