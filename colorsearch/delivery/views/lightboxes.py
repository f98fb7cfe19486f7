"""The lightbox page: editable for its owner, read-only for a client link or a list of IDs."""

from django.db.models import Count
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils.http import urlencode
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_safe
from pydantic import TypeAdapter, ValidationError

from colorsearch.core.auth import has_staff_permission
from colorsearch.core.errors import QueryError
from colorsearch.delivery import lightbox_sessions, selections
from colorsearch.delivery.access import InvalidLinkError, PhotoAccess
from colorsearch.delivery.licenses import serialize_with_rights
from colorsearch.delivery.models import ClientLink
from colorsearch.delivery.selections import PhotoSelection
from colorsearch.delivery.views.messages import render_message
from colorsearch.delivery.views.palettes import build_palette_context, format_color_terms
from colorsearch.search.color import service as color_service
from extraction.metadata import clean_line

SUGGESTION_COUNT = 12
SUGGESTION_COLOR_COUNT = 5  # With more colours, few photos match all of them.


@require_safe
@never_cache
def redirect_to_latest(request: HttpRequest) -> HttpResponse:
    lightbox = lightbox_sessions.get_lightboxes(request).first()
    return redirect(lightbox) if lightbox else render(request, "delivery/no_lightbox.html")


@require_safe
@never_cache
def show_lightbox(request: HttpRequest, id: str) -> HttpResponse:
    access, lightboxes = PhotoAccess.from_request(request), lightbox_sessions.get_lightboxes(request)
    lightbox = lightboxes.filter(id=id).first()
    if not lightbox:
        text = "This lightbox has been deleted, or is someone else's. To share one, its owner uses “Copy link”."
        return render_message(request, "No such lightbox", text, 404)
    selection = selections.from_lightbox(access, lightbox)
    context = {
        "lightbox": lightbox,
        "lightboxes": lightboxes.order_by("id"),
        "zip_query": urlencode({"lightbox": lightbox.id}),
        "may_share": has_staff_permission(access.user, "delivery.add_clientlink"),
        "links": ClientLink.objects.filter_active()
        .filter(lightbox=lightbox)
        .annotate(download_count=Count("downloads")),
    }
    return _render_selection(request, access, selection, context)


@require_safe
@never_cache
def show_selection(request: HttpRequest) -> HttpResponse:
    access = PhotoAccess.from_request(request)
    try:
        ids = TypeAdapter(selections.IdList).validate_python(request.GET.get("ids", ""))
        selection = selections.from_ids(access, ids, clean_line(request.GET.get("name", ""))[:100] or "Chosen photos")
    except ValidationError:
        return render_message(request, "This link is damaged", "Ask whoever sent it to copy it again.", 400)
    except QueryError as error:
        return render_message(request, "Too many photos", str(error), 400)
    return _render_selection(request, access, selection, {"zip_query": f"ids={','.join(map(str, selection.ids))}"})


@require_safe
@never_cache
def show_client_link(request: HttpRequest, secret: str) -> HttpResponse:
    try:
        access = PhotoAccess.from_request(request, secret)
    except InvalidLinkError:
        return render_message(request, "This link has ended", InvalidLinkError.message, 404)
    assert access.link and access.link.lightbox
    selection = selections.from_lightbox(access, access.link.lightbox)
    return _render_selection(
        request, access, selection, {"link": access.link, "zip_query": urlencode({"link": secret})}
    )


def _render_selection(
    request: HttpRequest, access: PhotoAccess, selection: PhotoSelection, context: dict
) -> HttpResponse:
    visible = access.get_photos().filter(id__in=selection.ids)
    photos, serialized = visible.in_bulk(), {card["id"]: card for card in serialize_with_rights(visible)}
    items = [
        item
        | {"note": note, "published": photos[id].published, "thumbnail_url": access.build_url(item["thumbnail_url"])}
        for id, note in selection.notes.items()
        if id in photos and (item := serialized.get(id))
    ]
    grants = [(photo, access.get_grant(photo)) for photo in photos.values()]
    palette = selections.combine_palettes([serialized[id]["palette"] for id in sorted(serialized)])
    context |= build_palette_context(palette) | {
        "selection": selection,
        "items": items,
        "ids": ",".join(map(str, selection.ids)),
        "full_size_count": sum(grant.has_all_pixels(photo) for photo, grant in grants),
        "watermarked": any(grant.watermark for _, grant in grants),
        "restricted_count": sum(bool(item["restrictions"]) for item in items),
        "unpublished_count": sum(not item["published"] for item in items),
    }
    if palette and not access.link:
        terms = format_color_terms(palette[:SUGGESTION_COLOR_COUNT])
        search = color_service.ColorSearch(c=terms, limit=min(len(selection.notes) + SUGGESTION_COUNT, 200))
        results = color_service.run_color_search(search)["results"]
        context["suggestions"] = [hit for hit in results if hit["id"] not in selection.notes][:SUGGESTION_COUNT]
        context["more_query"] = urlencode({"c": terms}, doseq=True)
    return render(request, "delivery/lightbox.html", context)
