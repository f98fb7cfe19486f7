"""The admin page for custom licences."""

from django.contrib import admin

from colorsearch.delivery.models import License
from colorsearch.library.models import Photo


@admin.register(License)
class LicenseAdmin(admin.ModelAdmin):
    list_display = ["name", "commercial", "modify", "open", "count_photos"]

    @admin.display(description="Photos")
    def count_photos(self, license: License) -> int:
        return Photo.objects.filter(license_code=license.code).count()
