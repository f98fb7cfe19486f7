"""Warm-up and cache refresh of a web process, so that no request waits for them."""

import threading

from django.urls import resolve

from colorsearch.api import api
from colorsearch.core import jit
from colorsearch.core.parameters import collect_declared_parameters
from colorsearch.image_modes import IMAGE_MODES
from colorsearch.library import edits
from colorsearch.library.admin import changelist
from colorsearch.search import filters
from colorsearch.search.column_cache import columns


def warm_up_process() -> None:
    resolve("/api/v1/status")
    collect_declared_parameters(api)
    for mode in IMAGE_MODES.values():
        if mode.warm_up and threading.main_thread().is_alive():
            with jit.compile_once(f"{mode.name} mode"):
                mode.warm_up()


def refresh_caches() -> None:
    """Update the filter caches, so that no request has to catch up with a long import or load a column."""
    filters.get_public_ids()
    columns.preload_columns()
    changelist.get_cached_ids(edits.get_editable())
