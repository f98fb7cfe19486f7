"""The WSGI handler, connection pool and background refresh of a web process."""

import gc
import logging
import os
import tempfile
import threading
from contextlib import closing, suppress
from typing import Any

from django.conf import settings
from django.core.handlers.wsgi import WSGIHandler
from django.db import DatabaseError, connection
from django.http import HttpResponse

from colorsearch.core.limiter import release_database_connection
from colorsearch.core.middleware import OUTAGE_ERRORS
from colorsearch.core.timing import METRICS_DIRECTORY_VARIABLE
from colorsearch.indexing.shared_store import SharedStore
from colorsearch.server import health, precompile
from colorsearch.server.warmup import refresh_caches, warm_up_process

MAX_CONNECTIONS = 10  # To PostgreSQL. One for each thread would soon pass its default limit of 100.
REFRESH_SECONDS = 2

logger = logging.getLogger(__name__)


class WebApplication(WSGIHandler):
    def __call__(self, environ: Any, start_response: Any) -> Any:
        """Return a list unless the response is streamed: the adapter sends a list without returning to a thread."""
        if environ["PATH_INFO"].startswith("/api/v1/search/"):
            with suppress(OSError):
                precompile.compile_color_search()
        response = super().__call__(environ, start_response)
        if not isinstance(response, HttpResponse):
            release_database_connection()  # The response is closed later, in another thread.
            return response
        with closing(response):
            return list(response)  # type: ignore[call-overload]


def configure_process() -> None:
    """Set this process's temporary directory and its PostgreSQL connection pool."""
    # Uploads and compilers need one that the system does not clean.
    tempfile.tempdir = os.environ.get(METRICS_DIRECTORY_VARIABLE)
    if settings.DATABASE_URL:
        connection.close()
        connection.settings_dict["CONN_MAX_AGE"] = 0
        connection.settings_dict["OPTIONS"]["pool"] = {"min_size": 1, "max_size": MAX_CONNECTIONS, "timeout": 10}


def run_refresh_loop() -> None:
    """Warm up, then keep the caches and shared indexes current until the main thread ends.

    Do not run this in a daemon thread: an interpreter that exits in the middle of a kernel aborts.
    """
    SharedStore.sync_in_background = True
    while threading.main_thread().is_alive():
        try:
            if health.sync_shared_indexes() and not health.warmed_up.is_set():
                precompile.compile_color_search()
                warm_up_process()
                gc.collect()
                gc.freeze()  # Otherwise each full collection would traverse Django and numba, and stall a search.
                refresh_caches()
                health.warmed_up.set()
            elif health.warmed_up.is_set():
                refresh_caches()
        except (*OUTAGE_ERRORS, DatabaseError) as error:
            logger.error("The search cannot be brought up to date: %s", " ".join(str(error).split()))
        except Exception:  # The process can still serve pages, and /readyz reports that it is not warm.
            logger.exception("The search cannot be brought up to date")
        finally:
            connection.close()
        threading.main_thread().join(REFRESH_SECONDS)
