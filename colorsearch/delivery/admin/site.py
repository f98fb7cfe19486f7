"""The admin page for the site settings."""

import io
from typing import Any

from django import forms
from django.contrib import admin
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.utils.html import format_html

from colorsearch.delivery.models import SiteSettings
from extraction.decoding import UnreadableImageError, decode_image
from indexfiles.store.files import compute_checksum

LOGO_SIDE_PIXELS = 512


class SiteForm(forms.ModelForm):
    new_logo = forms.FileField(required=False, help_text="A picture such as a PNG. It stands beside the name.")
    remove_logo = forms.BooleanField(required=False)

    def clean_new_logo(self) -> bytes:
        content = io.BytesIO()
        if upload := self.cleaned_data["new_logo"]:
            try:
                decode_image(upload, LOGO_SIDE_PIXELS).image.save(content, "PNG")
            except UnreadableImageError as error:
                raise forms.ValidationError(str(error)) from error
        return content.getvalue()

    def save(self, commit: bool = True) -> SiteSettings:
        logo = self.cleaned_data["new_logo"]
        if logo or self.cleaned_data["remove_logo"]:
            self.instance.logo, self.instance.logo_version = logo, compute_checksum(logo)[:12] if logo else ""
        return super().save(commit)


@admin.register(SiteSettings)
class SiteAdmin(admin.ModelAdmin):
    form = SiteForm
    readonly_fields = ["render_logo"]
    radio_fields = {"full_size": admin.VERTICAL}
    fieldsets = [
        (None, {"fields": ["name", "render_logo", "new_logo", "remove_logo"]}),
        ("Downloads", {"fields": ["full_size", "watermark"]}),
        ("Contact and terms", {"fields": ["email", "contact", "terms"]}),
    ]

    @admin.display(description="Logo")
    def render_logo(self, site: SiteSettings) -> str:
        return format_html('<img src="{}" alt="The logo" height="48">', site.logo_url) if site.logo_url else "None"

    def changelist_view(self, request: HttpRequest, extra_context: Any = None) -> HttpResponse:
        return redirect("admin:delivery_sitesettings_change", SiteSettings().id)

    def get_object(self, request: HttpRequest, object_id: str, from_field: Any = None) -> SiteSettings:
        """Return the settings row, or an unsaved one before the first save."""
        return SiteSettings.objects.first() or SiteSettings()

    def has_add_permission(self, request: HttpRequest) -> bool:
        return False

    def has_delete_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return False
