"""The admin lists of photos that wait for review, and of soft-deleted photos."""

from typing import Any

from django.contrib import admin
from django.db.models import QuerySet
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import get_object_or_404
from django.urls import path, reverse

from colorsearch.core.renditions import build_thumbnail_response
from colorsearch.library import edits
from colorsearch.library.admin.photo_actions import DELETED_ACTIONS, REVIEW_ACTIONS
from colorsearch.library.admin.photos import PhotoAdmin, render_image
from colorsearch.library.models import DeletedPhoto, Photo, Submission
from colorsearch.library.permissions import PhotoPermissions


@admin.register(Submission)
class ReviewAdmin(PhotoAdmin):
    list_display = ["thumbnail", "name", "get_contributor", "state"]
    list_filter = []
    actions = REVIEW_ACTIONS
    heading = "Photos to review"

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return edits.get_editable().filter(hold=Photo.Hold.REVIEW)

    def has_view_permission(self, request: HttpRequest, obj: Photo | None = None) -> bool:
        return PhotoPermissions.from_user(request.user).change


@admin.register(DeletedPhoto)
class DeletedPhotoAdmin(PhotoAdmin):
    list_display = ["thumbnail", "name", "get_restored_state", "get_purge_date"]
    list_display_links = None  # type: ignore[assignment]
    list_filter = []
    actions = DELETED_ACTIONS
    heading = "Deleted photos"

    def get_urls(self) -> list:
        """Return only the list and thumbnail routes. A deleted photo has no page, and no other image URL."""
        list_urls = [url for url in super().get_urls() if url.name == "library_deletedphoto_changelist"]
        view = self.admin_site.admin_view(self.serve_thumbnail)
        return [*list_urls, path("<int:id>/thumbnail", view, name="library_deletedphoto_thumbnail")]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return edits.get_soft_deleted()

    def has_view_permission(self, request: HttpRequest, obj: Photo | None = None) -> bool:
        permissions = PhotoPermissions.from_user(request.user)
        return permissions.view and permissions.delete

    def has_change_permission(self, request: HttpRequest, obj: Photo | None = None) -> bool:
        return False

    def serve_thumbnail(self, request: Any, id: int) -> HttpResponse:
        if not self.has_view_permission(request):
            raise Http404
        return build_thumbnail_response(
            request, get_object_or_404(edits.get_soft_deleted().exclude(rendition=""), id=id)
        )

    @admin.display(description="Picture")
    def thumbnail(self, photo: Photo) -> str:
        return render_image(photo, "thumbnail", reverse("admin:library_deletedphoto_thumbnail", args=[photo.id]))

    @admin.display(description="Once restored")
    def get_restored_state(self, photo: Photo) -> str:
        return "Published" if photo.published else "Unpublished"

    @admin.display(description="Kept until")
    def get_purge_date(self, photo: Any) -> str:
        return f"{photo.deleted_at + edits.DELETED_RETENTION:%-d %B %Y}"
