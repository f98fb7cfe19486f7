"""The admin's list of near-duplicates, in groups."""

import re
from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import PermissionDenied
from django.core.paginator import Paginator
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.template.response import TemplateResponse

from colorsearch.duplicates import groups
from colorsearch.duplicates.models import Comparison, NearDuplicate
from colorsearch.library import edits, jobs
from colorsearch.library.permissions import PhotoPermissions
from colorsearch.search.serializers import build_image_url

GROUPS_PER_PAGE = 50
MAX_THUMBNAILS = 12


@admin.register(NearDuplicate)
class NearDuplicateAdmin(admin.ModelAdmin):
    """Viewing the list requires the view permission on photos, and its actions the change permission."""

    def get_urls(self) -> list:
        return [url for url in super().get_urls() if url.name == "duplicates_nearduplicate_changelist"]

    def has_view_permission(self, request: Any, obj: Any = None) -> bool:
        return PhotoPermissions.from_user(request.user).view

    has_module_permission = has_view_permission

    def has_add_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False

    has_change_permission = has_delete_permission = has_add_permission

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        from colorsearch.duplicates.tasks import get_uncompared_ids  # Lazy: it loads the match engine.

        permissions = PhotoPermissions.from_user(request.user)
        if not (permissions.change if request.method == "POST" else permissions.view):
            raise PermissionDenied
        if request.method == "POST":
            self._apply_action(request)
            return redirect(request.get_full_path())
        if pending_count := jobs.count_pending_photos() + len(get_uncompared_ids()):
            messages.warning(request, f"Photos still to be compared: {pending_count:,}.")
        page = Paginator(groups.find_public_groups(), GROUPS_PER_PAGE).get_page(request.GET.get("p"))
        context = {"title": "Near-duplicates", "opts": self.opts, "page": page, "can_change": permissions.change}
        context["groups"] = [(ids, _list_thumbnails(ids), max(len(ids) - MAX_THUMBNAILS, 0)) for ids in page]
        context = self.admin_site.each_context(request) | context
        return TemplateResponse(request, "admin/duplicates/groups.html", context)

    def _apply_action(self, request: HttpRequest) -> None:
        """Unpublish or dismiss the selected groups. Each checkbox lists the IDs that its group had when rendered."""
        values = request.POST.getlist("_selected_action")
        selection = [list(map(int, re.findall(r"[0-9]{1,9}", value))) for value in values]
        if not selection:
            messages.warning(request, "Select at least one group.")
        elif request.POST.get("action") == "unpublish":
            smaller_ids = [photo.id for ids in selection for photo in groups.fetch_largest_first(ids)[1:]]
            messages.success(request, f"Photos unpublished: {edits.unpublish_photos(smaller_ids):,}.")
        elif request.POST.get("action") == "dismiss":
            Comparison.objects.filter(photo__in=[id for ids in selection for id in ids]).update(original=None)
            messages.success(request, f"Groups dropped from the list: {len(selection):,}.")


def _list_thumbnails(ids: list[int]) -> list[tuple]:
    photos = groups.fetch_largest_first(ids)[:MAX_THUMBNAILS]
    return [(photo, build_image_url(photo.id, photo.rendition, "thumbnail")) for photo in photos]
