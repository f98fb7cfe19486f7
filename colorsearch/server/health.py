"""The liveness and readiness checks of a web process."""

import threading
from collections.abc import Iterator

from django.db import Error, connection
from django.http import HttpRequest, HttpResponse

from colorsearch.core.middleware import View, database_suspect
from colorsearch.core.responses import build_json_response
from colorsearch.indexing import completeness, stores, verify
from colorsearch.indexing.shared_store import SharedStore
from colorsearch.library import changelog
from colorsearch.library.models import Photo
from colorsearch.library.stages import COLOR_STAGE

warmed_up = threading.Event()  # Set once the kernels are loaded and the indexes are fetched.


def sync_shared_indexes() -> bool:
    """Start fetching the index commits that this host lacks. Return True if it has them all."""
    shared = [store for store in stores.get_stores() if isinstance(store, SharedStore)]
    for store in shared:
        store.get_snapshot()
    return not any(store.is_behind() for store in shared)


def _iter_unready_components() -> Iterator[str]:
    """Yield the components that are not ready. Redis and the storage are not checked: searches work without them."""
    if not warmed_up.is_set():
        yield "warm-up"
    try:
        if not _is_database_healthy():
            yield "database"
        elif any(step.stage == COLOR_STAGE for step in completeness.find_incomplete_steps()):
            yield "indexes"
    except Error:
        yield "database"


def _is_database_healthy() -> bool:
    """Return True if a search's tables are readable. If `database_suspect` is set, check the whole file."""
    connection.close()  # Its cache would hide damage.
    changelog.get_revision()
    list(Photo.objects.order_by("-id")[:1])
    if database_suspect.is_set() and any(verify.check_database()):
        return False
    database_suspect.clear()
    return True


class HealthCheckMiddleware:
    """Answer the health checks first, because a load balancer sends them to an IP address over plain HTTP."""

    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        if request.path == "/healthz":
            return build_json_response({"alive": True})
        if request.path == "/readyz":
            waiting = list(_iter_unready_components())
            return build_json_response({"ready": not waiting, "waiting_for": waiting}, 503 if waiting else 200)
        return self.get_response(request)
