"""The configuration and signal receivers of the products app."""

from django.apps import AppConfig
from django.db.models.signals import post_delete, post_save


class ProductsConfig(AppConfig):
    name = "colorsearch.products"
    verbose_name = "Catalogue"

    def ready(self) -> None:
        from colorsearch.products import references

        post_save.connect(references.refresh_reference_photo, self.get_model("Reference"))
        post_delete.connect(references.delete_reference_photo, self.get_model("Reference"))
        for signal in (post_save, post_delete):
            signal.connect(references.invalidate_codes, self.get_model("Product"))
