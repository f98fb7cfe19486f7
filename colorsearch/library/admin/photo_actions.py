"""Admin actions on a selection of photos. Photos that are added after the selection was made are never part of it."""

import base64
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from typing import Any

import numpy as np
from django import forms
from django.contrib import admin, messages
from django.core.exceptions import BadRequest
from django.db.models import Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.defaultfilters import pluralize
from django.template.response import TemplateResponse

from colorsearch.imports.models import Origin
from colorsearch.library import bulk_edits, edits
from colorsearch.library.admin.forms import AlbumChoiceForm, RightsForm, TaggingForm
from colorsearch.library.db_utils import fetch_ids, match_ids
from colorsearch.library.models import Photo

MAX_LIGHTBOX_PHOTOS = 200
RETENTION_DAYS = edits.DELETED_RETENTION.days
DELETE_WARNING = f"They stay under “Deleted photos” for {RETENTION_DAYS} days, where you can restore them."
PURGE_WARNING = "This cannot be undone. Uploaded originals are deleted too; files in your own folders stay."
PUBLISH_RISKS = {
    "Not recorded as public on Flickr": Q(
        origin__flickr_status__in=[Origin.FlickrStatus.PRIVATE, Origin.FlickrStatus.WAITING]
    ),
    "Held back as pictures that are or may be hidden, deleted or rejected": Q(hold_reason__gt=""),
    "Not reviewed yet": Q(hold=Photo.Hold.REVIEW),
}


def _build_action(
    name: str,
    label: str,
    success_verb: str,
    edit: Callable[..., int],
    form: type[forms.Form] = forms.Form,
    warn: Callable[[QuerySet], str] = lambda _: "",
    permission: str = "change",
    **arguments: Any,
) -> Callable:
    """Return an admin action for `edit`. It first shows a confirmation page if `form` has fields or `warn` a text."""

    @admin.action(description=label, permissions=[permission])
    def run_action(model_admin: admin.ModelAdmin, request: HttpRequest, photos: QuerySet) -> HttpResponse | None:
        ids = _get_selected_ids(model_admin, request, photos)
        bound_form = form(request.POST if "confirmed" in request.POST else None)
        if not bound_form.is_valid() and ((text := warn(Photo.objects.filter(match_ids(ids)))) or bound_form.fields):
            title = f"{label}: {_format_count(len(ids))}"
            context = {"title": title, "label": label, "warning": text, "form": bound_form}
            encoded_ids = base64.b64encode(bulk_edits.pack_ids(ids)).decode()
            fields = {"action": name, "_selected_action": 0, "photos": encoded_ids}
            base_context = model_admin.admin_site.each_context(request) | {"opts": model_admin.opts, "fields": fields}
            return TemplateResponse(request, "admin/library/photo/confirm.html", base_context | context)
        edit_arguments = arguments | getattr(bound_form, "cleaned_data", {})
        if len(ids) > bulk_edits.BATCH_SIZE:
            bulk_edits.enqueue_edit(label, edit, ids, edit_arguments)
        elif (changed_count := edit(ids.tolist(), **edit_arguments)) == len(ids):
            messages.success(request, f"{success_verb} {_format_count(changed_count)}.")
        else:
            summary = f"{success_verb} {changed_count:,} of {_format_count(len(ids))}."
            messages.warning(request, f"{summary} There was nothing to do for the rest.")
        return None

    run_action.__name__ = name
    return run_action


def _get_selected_ids(model_admin: admin.ModelAdmin, request: HttpRequest, photos: QuerySet) -> np.ndarray:
    """Return the IDs from the confirmation page, or else those of `photos` that existed when the list was rendered."""
    try:
        if "photos" in request.POST:
            ids = bulk_edits.unpack_ids(base64.b64decode(request.POST["photos"]))
            return fetch_ids(model_admin.get_queryset(request).filter(match_ids(ids)))
        return fetch_ids(photos.filter(id__lte=int(request.POST["newest"])) if "newest" in request.POST else photos)
    except (ValueError, zlib.error) as error:
        raise BadRequest("The selection is damaged. Make it again.") from error


def _format_count(count: int) -> str:
    return f"{count:,} photo{pluralize(count)}"


def _warn_of_risks(photos: QuerySet, labels: Iterable[str] = PUBLISH_RISKS) -> str:
    """Return a warning that counts the unpublished `photos` with each of the publishing risks `labels`, or ""."""
    counts = {label: photos.filter(PUBLISH_RISKS[label], published=False).count() for label in labels}
    summary = " ".join(f"{label}: {count:,} of these." for label, count in counts.items() if count)
    return summary and f"{summary} Everyone will be able to see them."


@admin.action(description="Open as a lightbox", permissions=["view"])
def lightbox(model_admin: admin.ModelAdmin, request: HttpRequest, photos: QuerySet) -> HttpResponse | None:
    ids = np.sort(_get_selected_ids(model_admin, request, photos))
    if len(ids) <= MAX_LIGHTBOX_PHOTOS:
        return redirect(f"/lightbox?ids={','.join(map(str, ids))}")
    messages.error(request, f"A lightbox holds at most {MAX_LIGHTBOX_PHOTOS} photos.")
    return None


_warn_reviewer = partial(_warn_of_risks, labels=list(PUBLISH_RISKS)[:-1])
_build_deletion = partial(_build_action, "delete_selected", permission="delete")
_DELETE = _build_deletion("Delete", "Deleted", edits.soft_delete_photos, warn=lambda _: DELETE_WARNING)
_EDITS = [
    _build_action("tag", "Change tags", "Tagged", edits.edit_tags, TaggingForm),
    _build_action("set_rights", "Set credit and licence", "Changed", edits.update_fields, RightsForm),
    _build_action("add_to_album", "Add to an album", "Added", edits.add_to_album, AlbumChoiceForm),
    _build_action("remove_from_album", "Remove from an album", "Removed", edits.remove_from_album, AlbumChoiceForm),
    _build_action("rotate_right", "Rotate right", "Rotating", edits.rotate_photos, degrees=90),
    _build_action("rotate_left", "Rotate left", "Rotating", edits.rotate_photos, degrees=270),
    _build_action("rotate_half", "Rotate by 180°", "Rotating", edits.rotate_photos, degrees=180),
]
ACTIONS = [
    _build_action("publish", "Publish", "Published", edits.publish_photos, warn=_warn_of_risks),
    _build_action("unpublish", "Unpublish", "Unpublished", edits.unpublish_photos),
    *_EDITS,
    lightbox,
    _build_action("reextract", "Re-extract", "Re-extracting", edits.reindex_photos),
    _DELETE,
]
REVIEW_ACTIONS = [
    _build_action("publish", "Publish", "Published", edits.publish_photos, warn=_warn_reviewer),
    _build_action("unpublish", "Keep unpublished", "Kept", edits.update_fields, published=False),
    *_EDITS,
    _DELETE,
]
DELETED_ACTIONS = [
    _build_action("restore", "Restore", "Restored", edits.restore_photos, permission="delete"),
    _build_deletion("Delete for good", "Deleted", edits.purge_photos, warn=lambda _: PURGE_WARNING),
]
