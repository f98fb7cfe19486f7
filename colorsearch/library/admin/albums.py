"""The album admin. Membership is edited from the photo list, as an album may have thousands of photos."""

from typing import Any

from django.contrib import admin
from django.db import models
from django.http import HttpRequest
from django.urls import reverse
from django.utils.html import format_html

from colorsearch.library.admin.forms import LINE_INPUT
from colorsearch.library.models import Album


@admin.register(Album)
class AlbumAdmin(admin.ModelAdmin):
    list_display = ["title", "published", "render_photo_count"]
    list_filter = ["published"]
    fields = ["title", "description", "published", "render_photo_count"]
    readonly_fields = ["render_photo_count"]
    search_fields = ["title"]
    ordering = ["title"]

    def formfield_for_dbfield(self, db_field: models.Field, request: HttpRequest, **options: Any) -> Any:
        overrides = {"widget": LINE_INPUT} if db_field.name == "title" else {}
        return super().formfield_for_dbfield(db_field, request, **options | overrides)

    @admin.display(description="Photos")
    def render_photo_count(self, album: Album) -> str:
        if not album.id:
            return "Select photos in the photo list, and choose “Add to an album”."
        count = album.photos.exclude_deleted().count()
        return format_html('<a href="{}?album={}">{}</a>', reverse("admin:library_photo_changelist"), album.id, count)

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """List only the albums. By default Django lists every membership."""
        return [f"{album} (its photos stay)" for album in objs], {"albums": len(objs)}, set(), []
