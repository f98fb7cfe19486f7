"""The configuration and signal receivers of the delivery app."""

from django.apps import AppConfig
from django.contrib.auth.signals import user_logged_in
from django.db.models.signals import post_delete, post_save


class DeliveryConfig(AppConfig):
    name = "colorsearch.delivery"
    verbose_name = "Site and clients"

    def ready(self) -> None:
        from colorsearch.delivery import licenses, lightbox_sessions
        from colorsearch.library.licenses import license_providers

        license_providers.append(licenses.list_custom_licenses)
        user_logged_in.connect(lightbox_sessions.transfer_lightboxes)
        post_save.connect(licenses.sync_licensed_photos, self.get_model("License"))
        post_delete.connect(licenses.refresh_licensed_photos, self.get_model("License"))
