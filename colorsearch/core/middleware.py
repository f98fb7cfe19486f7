"""The middleware that rejects unknown host names, and turns expected exceptions into error responses."""

import errno
import logging
import threading
from collections.abc import Callable

from django.conf import settings
from django.core.exceptions import BadRequest, DisallowedHost, RequestDataTooBig, TooManyFieldsSent, TooManyFilesSent
from django.db import DatabaseError, InterfaceError, OperationalError
from django.http import HttpRequest, HttpResponse
from django.http.multipartparser import MultiPartParserError

from colorsearch.core.rate_limit import TooManyRequestsError
from colorsearch.core.responses import build_error_response

View = Callable[[HttpRequest], HttpResponse]

OUTAGE_ERRORS = (OSError, OperationalError, InterfaceError)

database_suspect = threading.Event()  # Set when a request hits a corrupt SQLite file.
logger = logging.getLogger(__name__)


def build_rejection(request: HttpRequest, status: int, message: str, parameter: str | None = None) -> HttpResponse:
    """Return an error response: plain text for a browser that would show it as a page, and otherwise JSON."""
    if "text/html" in request.META.get("HTTP_ACCEPT", "") and not request.path.startswith("/api/"):
        return HttpResponse(message, content_type="text/plain; charset=utf-8", status=status)
    return build_error_response(status, message, parameter)


def build_retry_response(request: HttpRequest, error: TooManyRequestsError) -> HttpResponse:
    response = build_rejection(request, 429, str(error))
    response["Retry-After"] = str(error.seconds)
    return response


def build_outage_response(request: HttpRequest, error: Exception) -> HttpResponse:
    """Log `error`, and return status 507 for a full disk, or otherwise 503."""
    logger.error("%s %r failed: %s", request.method, request.path, " ".join(str(error).split()))
    if getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT) or "disk is full" in str(error):
        return build_rejection(request, 507, "The server's disk is full. Free some space, then try again.")
    response = build_rejection(request, 503, "The database or the storage cannot be reached. Try again shortly.")
    response["Retry-After"] = "5"
    return response


class ErrorResponseMiddleware:
    def __init__(self, get_response: View) -> None:
        self.get_response = get_response

    def __call__(self, request: HttpRequest) -> HttpResponse:
        try:
            request.get_host()
        except DisallowedHost:
            return build_rejection(
                request, 400, "This is not the site's address. To allow it, set COLORSEARCH_SITE_URL."
            )
        return self.get_response(request)

    def process_exception(self, request: HttpRequest, error: Exception) -> HttpResponse | None:
        if isinstance(error, TooManyRequestsError):
            return build_retry_response(request, error)
        if isinstance(error, RequestDataTooBig):
            max_megabytes = settings.DATA_UPLOAD_MAX_MEMORY_SIZE / settings.MEGABYTE
            return build_rejection(request, 413, f"The limit is {max_megabytes:g} MB, not counting files.", "body")
        if isinstance(error, TooManyFieldsSent | TooManyFilesSent):
            fields, files = settings.DATA_UPLOAD_MAX_NUMBER_FIELDS, settings.DATA_UPLOAD_MAX_NUMBER_FILES
            return build_rejection(request, 400, f"The limit is {fields:,} parameters and {files:,} files.")
        if isinstance(error, MultiPartParserError | BadRequest):
            return build_rejection(request, 400, f"It is not a well-formed form. {error}", "body")
        if type(error) is DatabaseError:  # SQLite raises this for a corrupt file.
            database_suspect.set()
            return build_outage_response(request, error)
        return build_outage_response(request, error) if isinstance(error, OUTAGE_ERRORS) else None
