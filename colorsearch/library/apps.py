"""The library's Django app configuration."""

from importlib import import_module

from django.apps import AppConfig, apps
from django.db.models.signals import post_migrate


class LibraryConfig(AppConfig):
    name = "colorsearch.library"

    def ready(self) -> None:
        import_module("colorsearch.library.catalog")  # Connects its signal receivers.
        # Django renames and creates permissions app by app, so they are complete only at the last app's signal.
        *_, last_app = (app for app in apps.get_app_configs() if app.models_module)
        post_migrate.connect(_create_groups, sender=last_app)


def _create_groups(**_: object) -> None:
    import_module("colorsearch.library.groups").create_groups()  # Lazy: it loads the admin.
