"""Admin pages for client links, their downloads, and enquiries. None can be created in the admin."""

from typing import Any
from urllib.parse import quote

from django.contrib import admin
from django.db.models import Count, QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.html import format_html, format_html_join

from colorsearch.core.auth import has_staff_permission
from colorsearch.delivery.models import ClientLink, Download, Enquiry
from colorsearch.library.models import Photo
from colorsearch.search.serializers import serialize_photos


class RecordAdmin(admin.ModelAdmin):
    def has_add_permission(self, request: HttpRequest) -> bool:
        return False


@admin.register(ClientLink)
class ClientLinkAdmin(RecordAdmin):
    list_display = ["client", "lightbox", "get_state", "expires_at", "full_size", "unpublished", "link_files"]
    fields = ["client", "lightbox", "get_state", "expires_at", "full_size", "unpublished", "created_at", "link_files"]
    readonly_fields = ["lightbox", "get_state", "full_size", "unpublished", "created_at", "link_files"]
    search_fields = ["client", "lightbox__name"]
    actions = ["revoke", "enable_links"]

    def get_queryset(self, request: HttpRequest) -> QuerySet:
        return super().get_queryset(request).select_related("lightbox").annotate(count=Count("downloads"))

    def view_on_site(self, link: ClientLink) -> str:  # type: ignore[override]
        return link.get_absolute_url()

    def has_view_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        """Also require `view_photo`, because a link's URL gives access to its photos, even unpublished ones."""
        return super().has_view_permission(request, obj) and has_staff_permission(request.user, "library.view_photo")

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return super().has_change_permission(request, obj) and has_staff_permission(request.user, "library.view_photo")

    @admin.display(description="State")
    def get_state(self, link: ClientLink) -> str:
        if link.revoked or not link.lightbox:
            return "Revoked" if link.revoked else "Its lightbox was deleted"
        if link.expires_at <= timezone.now():
            return "Expired"
        return "Live" if link.enabled else "Disabled by a restore"

    @admin.display(description="Downloads", ordering="count")
    def link_files(self, link: Any) -> str:
        url = reverse("admin:delivery_download_changelist", query={"link__id__exact": link.id})
        return format_html('<a href="{}">{}</a>', url, link.count)

    @admin.action(description="Revoke selected client links", permissions=["change"])
    def revoke(self, request: HttpRequest, links: QuerySet) -> None:
        self.message_user(request, f"Links revoked: {links.update(revoked=True)}.")

    @admin.action(description="Enable selected client links", permissions=["change"])
    def enable_links(self, request: HttpRequest, links: QuerySet) -> None:
        """Enable the links that a restore disabled. Revoked links stay revoked."""
        enabled_count = links.filter(enabled=False, revoked=False).update(enabled=True)
        self.message_user(request, f"Links enabled: {enabled_count}.")

    def save_model(self, request: HttpRequest, obj: ClientLink, form: Any, change: bool) -> None:
        obj.save(update_fields=form.changed_data)  # Do not overwrite a concurrent change to `revoked`.

    def get_deleted_objects(self, objs: Any, request: HttpRequest) -> tuple[list, dict, set, list]:
        """Summarize the deletion, as Django would list every download."""
        return [f"{link}, and the record of its downloads" for link in objs], {"client links": len(objs)}, set(), []


@admin.register(Download)
class DownloadAdmin(RecordAdmin):
    list_display = ["sent_at", "link", "link_photo", "full_size"]
    list_display_links = None
    list_filter = ["link", "full_size"]
    list_select_related = ["link"]
    search_fields = ["filename", "link__client"]

    @admin.display(description="File")
    def link_photo(self, download: Download) -> str:
        if not download.photo_id:
            return download.filename
        return format_html('<a href="{}">{}</a>', reverse("photo", args=[download.photo_id]), download.filename)

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False


@admin.register(Enquiry)
class EnquiryAdmin(RecordAdmin):
    list_display = ["name", "email", "get_excerpt", "count_photos", "sent_at", "answered"]
    list_filter = ["answered"]
    fields = ["name", "link_email", "sent_at", "message", "render_photos", "link", "answered"]
    readonly_fields = ["name", "link_email", "sent_at", "message", "render_photos", "link"]
    search_fields = ["name", "email", "message"]
    actions = ["mark_answered"]

    @admin.display(description="Message")
    def get_excerpt(self, enquiry: Enquiry) -> str:
        return enquiry.message[:80]

    @admin.display(description="Photos")
    def count_photos(self, enquiry: Enquiry) -> int:
        return len(enquiry.photos)

    @admin.display(description="Reply to")
    def link_email(self, enquiry: Enquiry) -> str:
        return format_html('<a href="mailto:{}">{}</a>', quote(enquiry.email, "@"), enquiry.email)

    @admin.display(description="About")
    def render_photos(self, enquiry: Enquiry) -> str:
        by_id = {
            photo["id"]: photo
            for photo in serialize_photos(Photo.objects.filter_displayable().filter(id__in=enquiry.photos))
        }
        ids = [id for id in enquiry.photos if id in by_id]
        if not ids:
            return "No photo that is in the library."
        rows = [(reverse("photo", args=[id]), by_id[id]["thumbnail_url"], id) for id in ids]
        images = format_html_join("", '<a href="{}"><img src="{}" alt="Photo {}" loading="lazy"></a>', rows)
        url = f"{reverse('selection')}?ids={','.join(map(str, ids))}&name={quote(f'For {enquiry.name}')}"
        return format_html('<div class="enquiry-photos">{}</div><a href="{}">Open as a lightbox</a>', images, url)

    @admin.action(description="Mark selected enquiries as answered", permissions=["change"])
    def mark_answered(self, request: HttpRequest, enquiries: QuerySet) -> None:
        enquiries.update(answered=True)
