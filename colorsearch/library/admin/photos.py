"""The photo admin: the list and the change form."""

from itertools import accumulate
from typing import Any

from django.contrib import admin
from django.core.exceptions import PermissionDenied
from django.core.files.storage import default_storage
from django.db.models import QuerySet
from django.http import FileResponse, Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404, redirect
from django.urls import path, reverse
from django.utils.html import format_html, format_html_join
from django.views.decorators.http import require_POST

from colorsearch.imports.models import Origin
from colorsearch.library import bulk_edits, edits
from colorsearch.library.admin import changelist
from colorsearch.library.admin.forms import ROTATIONS, PhotoForm
from colorsearch.library.admin.photo_actions import ACTIONS
from colorsearch.library.db_utils import match_ids
from colorsearch.library.fields import FIELDS
from colorsearch.library.models import BulkEdit, EarlierOriginal, Photo
from colorsearch.library.permissions import PhotoPermissions
from colorsearch.search.serializers import build_image_url

FILE_FIELDS = ["render_original", "added_at", "get_contributor"]
FLICKR_NOTES: dict[str, str] = {
    Origin.FlickrStatus.PRIVATE: "Private on Flickr.",
    Origin.FlickrStatus.WAITING: "Its Flickr record has not been imported.",
}


def _get_section_fields(title: str) -> list[str]:
    return [name for name, use in FIELDS.items() if use.section == title]


def _can_view_all(request: HttpRequest) -> bool:
    return PhotoPermissions.from_user(request.user).view


@admin.register(Photo)
class PhotoAdmin(admin.ModelAdmin):
    list_display = ["thumbnail", "name", "published", "state"]
    list_display_links = ["thumbnail", "name"]
    list_filter = ["published", *changelist.FILTERS]
    search_fields = ["title"]  # Only turns the search box on.
    search_help_text = "Words of the title, description or tags; the start of a file name; or an id."
    actions = ACTIONS
    heading = "Photos"
    change_list_template = "admin/library/photo/change_list.html"
    list_per_page = 50
    list_max_show_all = 0
    sortable_by = ()
    show_full_result_count = False
    show_facets = admin.ShowFacets.NEVER

    form = PhotoForm
    readonly_fields = ["render_preview", "render_palette", "state", "get_progress", *FILE_FIELDS]
    fieldsets = [
        (None, {"fields": ["render_preview", "render_palette", "state", "published", "turn"]}),
        ("Description", {"fields": [*_get_section_fields("Description"), "albums"]}),
        ("Rights", {"fields": [*_get_section_fields("Rights")]}),
        ("File", {"fields": [*FILE_FIELDS]}),
    ]

    # A contributor sees only their own photos, and no field that reveals other photos.
    contributor_fieldsets: Any = [
        (None, {"fields": ["render_preview", "get_progress", "turn"]}),
        *((title, {"fields": _get_section_fields(title)}) for title in ("Description", "Rights")),
    ]

    class Media:
        css = {"all": ["css/admin.css"]}

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return edits.get_editable() if _can_view_all(request) else edits.get_editable().filter(added_by=request.user.id)

    def get_list_display(self, request: HttpRequest) -> Any:
        return self.list_display if _can_view_all(request) else ["thumbnail", "name", "get_progress"]

    def get_list_filter(self, request: HttpRequest) -> Any:
        return self.list_filter if _can_view_all(request) else ["published", changelist.ImportFilter]

    def lookup_allowed(self, lookup: str, value: str, request: HttpRequest | None = None) -> bool:
        return lookup in ["published__exact", *(getattr(item, "parameter_name", "") for item in self.list_filter)]

    def get_fieldsets(self, request: HttpRequest, obj: Photo | None = None) -> Any:
        return self.fieldsets if _can_view_all(request) else self.contributor_fieldsets

    def get_form(self, request: HttpRequest, obj: Photo | None = None, change: bool = False, **options: Any) -> Any:
        form = super().get_form(request, obj, change, **options)
        if not PhotoPermissions.from_user(request.user).change:
            form.base_fields.pop("albums", None)
        return form

    def get_paginator(self, request: HttpRequest, queryset: QuerySet, per_page: int, *_: Any, **__: Any) -> Any:
        is_cacheable = changelist.CACHEABLE_PARAMS.issuperset(request.GET)
        return changelist.PhotoPaginator(queryset, per_page, is_cacheable, request.GET.get("q", ""))

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        permissions = PhotoPermissions.from_user(request.user)
        context = {"title": self.heading, "permissions": permissions, "newest": Photo.objects.get_max_id()}
        if permissions.change or permissions.delete:
            context["bulk_edits"] = BulkEdit.objects.defer("photos").order_by("id")
        if permissions.change:
            context["to_review"] = self.model is Photo and edits.get_editable().filter(hold=Photo.Hold.REVIEW).count()
        return super().changelist_view(request, context)

    def get_urls(self) -> list:
        view = self.admin_site.admin_view(self.serve_earlier_original)
        resolve_view = self.admin_site.admin_view(require_POST(self.resolve_failed_edit))
        return [
            path("earlier/<int:id>", view, name=f"library_{self.opts.model_name}_earlier"),
            path("bulk-edits/<int:edit_id>", resolve_view, name=f"library_{self.opts.model_name}_bulk_edit"),
            *super().get_urls(),
        ]

    def resolve_failed_edit(self, request: HttpRequest, edit_id: int) -> HttpResponse:
        """Retry or dismiss a failed bulk edit. This requires the same permission as queueing it."""
        permissions = PhotoPermissions.from_user(request.user)
        is_deletion = BulkEdit.objects.filter(id=edit_id, edit__in=edits.DELETION_KEYS).exists()
        if not (permissions.delete if is_deletion else permissions.change):
            raise PermissionDenied
        if "retry" in request.POST and bulk_edits.retry_edit(edit_id):
            self.message_user(request, "The edit is queued again.")
        elif "dismiss" in request.POST and bulk_edits.dismiss_edit(edit_id):
            self.message_user(request, "The edit is dismissed. Its remaining photos are unchanged.")
        return redirect("admin:library_photo_changelist")

    def serve_earlier_original(self, request: HttpRequest, id: int) -> FileResponse:
        earlier = get_object_or_404(EarlierOriginal, id=id, photo__deleted_at=None)
        if not (_can_view_all(request) and default_storage.exists(earlier.file)):
            raise Http404
        name = "".join(filter(str.isprintable, earlier.filename))
        return FileResponse(default_storage.open(earlier.file), as_attachment=True, filename=name)

    def get_changelist(self, request: HttpRequest, **options: Any) -> type:
        return changelist.PhotoChangeList

    def get_search_results(self, request: HttpRequest, queryset: QuerySet, search_term: str) -> tuple[QuerySet, bool]:
        """Filter `queryset` only for actions. For a list page the paginator applies the search, which is faster."""
        is_filtered = request.method == "POST" and search_term.strip()
        return queryset.filter(match_ids(changelist.search_ids(search_term))) if is_filtered else queryset, False

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False  # Photos come through an import.

    def has_view_permission(self, request: Any, obj: Photo | None = None) -> bool:
        return _can_view_all(request) or request.user.has_perm("library.add_photo")

    def has_change_permission(self, request: HttpRequest, obj: Photo | None = None) -> bool:
        permissions = PhotoPermissions.from_user(request.user)
        return permissions.can_change(obj) if obj else permissions.change

    def has_delete_permission(self, request: HttpRequest, obj: Photo | None = None) -> bool:
        return PhotoPermissions.from_user(request.user).delete

    def view_on_site(self, photo: Photo) -> str:  # type: ignore[override]
        return photo.get_absolute_url()

    def save_model(self, request: HttpRequest, obj: Photo, form: Any, change: bool) -> None:
        form.save_changes()

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        days = edits.DELETED_RETENTION.days
        descriptions = [f"{photo} (it stays under “Deleted photos” for {days} days)" for photo in objs]
        return descriptions, {"photos": len(objs)}, set(), []

    def delete_model(self, request: HttpRequest, obj: Photo) -> None:
        edits.soft_delete_photos([obj.id])

    # `thumbnail`, `name` and `state` are named after their CSS classes in admin.css, such as `field-name`.
    @admin.display(description="Picture")
    def thumbnail(self, photo: Photo) -> str:
        return format_html("{}{}", render_image(photo, "thumbnail"), self.render_palette(photo))

    @admin.display(description="Picture")
    def render_preview(self, photo: Photo) -> str:
        return render_image(photo, "preview")

    @admin.display(description="Photo")
    def name(self, photo: Photo) -> str:
        details = _render_details(photo.filename if photo.title else "", ", ".join(photo.tags[:8]))
        return format_html("{}{}", str(photo)[:200], details)

    @admin.display(description="Palette")
    def render_palette(self, photo: Photo) -> str:
        """Return the palette as SVG, as the content security policy allows no style attributes."""
        starts = accumulate((swatch["share"] for swatch in photo.palette), initial=0)
        swatches = zip(starts, photo.palette, strict=False)
        rows = ((f"{start:.3f}", swatch["hex"], round(100 * swatch["share"])) for start, swatch in swatches)
        rect = '<rect x="{0}" width="1" height="1" fill="{1}"><title>{1}, {2}%</title></rect>'
        bands = format_html_join("", rect, rows)
        svg = '<svg class="palette" viewBox="0 0 1 1" preserveAspectRatio="none" role="img" aria-label="{}">{}</svg>'
        return format_html(svg, " ".join(swatch["hex"] for swatch in photo.palette), bands) if photo.palette else ""

    @admin.display(description="State")
    def state(self, photo: Photo) -> str:
        state, error = edits.get_indexing_state(photo)
        origin = getattr(photo, "origin", None)
        review_note = "Waits for review." if photo.hold == Photo.Hold.REVIEW else ""
        flickr_notes = [FLICKR_NOTES.get(origin.flickr_status), origin.remark] if origin else []
        details = _render_details(error, review_note, photo.hold_reason, *flickr_notes)
        return format_html('<span class="state-{}">{}</span>{}', state, state.capitalize(), details)

    @admin.display(description="State")
    def get_progress(self, photo: Photo) -> str:
        state, error = edits.get_indexing_state(photo)
        visibility = "Published." if photo.published else "Not published."
        return error if state == "failed" else "Waits for review." if photo.hold == Photo.Hold.REVIEW else visibility

    @admin.display(description="Added by")
    def get_contributor(self, photo: Photo) -> str | None:
        return photo.added_by.get_username() if photo.added_by else None

    @admin.display(description="Rotation")
    def turn(self, photo: Photo) -> str:
        """Return the rotation as text, for users who see the form field `turn` read-only."""
        return dict(ROTATIONS)[photo.rotation]

    @admin.display(description="Original")
    def render_original(self, photo: Photo) -> str:
        origin = getattr(photo, "origin", None)
        note = f"Indexed in place: {photo.path}" if photo.path else f"Stored from {origin.location}" if origin else ""
        template = '<a href="/photos/{}/original">{}</a>, {} × {} pixels<span class="detail">{}</span>{}'
        files = photo.earlier_originals.all()
        rows = ((reverse("admin:library_photo_earlier", args=[file.id]), file.filename) for file in files)
        earlier_links = format_html_join("", '<span class="detail">Also kept: <a href="{}">{}</a></span>', rows)
        return format_html(template, photo.id, photo.filename, photo.width, photo.height, note, earlier_links)


def _render_details(*notes: str | None) -> str:
    return format_html_join("", '<span class="detail">{}</span>', ([note] for note in notes if note))


def render_image(photo: Photo, size: str, url: str = "") -> str:
    if not photo.rendition:
        return format_html('<span class="photo-{} blank">No picture</span>', size)
    url = url or build_image_url(photo.id, photo.rendition, size)
    return format_html('<img class="photo-{}" src="{}" alt="Photo {}" loading="lazy">', size, url, photo.id)
