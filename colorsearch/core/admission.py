"""The middleware that limits the size of request bodies, and the rate and concurrency of expensive endpoints."""

import re
from urllib.parse import parse_qs

from django.conf import settings
from django.http import HttpRequest, HttpResponse

from colorsearch.core.auth import get_request_user
from colorsearch.core.limiter import Cost, acquire_slot
from colorsearch.core.middleware import (
    OUTAGE_ERRORS,
    View,
    build_outage_response,
    build_rejection,
    build_retry_response,
)
from colorsearch.core.rate_limit import RateLimit, TooManyRequestsError, enforce_rate_limit

MAX_SMALL_BODY_BYTES = settings.MEGABYTE  # The limit for anonymous requests, except image searches.
UPLOAD_PATH = re.compile(r"/api/v1/(photos|products/.*)|/admin/(products|delivery/sitesettings)/.*")  # These decode.
SEARCH_PREFIX, LOGIN_PATH = "/api/v1/search/", "/admin/login/"
SIGN_IN_MESSAGE = (
    "Sign in as staff to send this much. If you were signed in, your session has ended. Programs send a token."
)
TEXT_SEARCHES = RateLimit("searches by description a minute", 240, per_process=True)
MEMORABILITY_MAPS = RateLimit("memorability maps a minute", 240)
UPLOADS = RateLimit("uploads a minute", 60)

# Keys of the WSGI environ, set by server/asgi_adapter.py.
PREFLIGHT = "colorsearch.preflight"  # The body has not been received. Status 100 accepts it.
PREFLIGHT_PASSED = "colorsearch.preflight_passed"
BODY_ERROR = "colorsearch.body_error"  # The OSError that ended the receiving of the body.


def admission_middleware(get_response: View) -> View:
    def middleware(request: HttpRequest) -> HttpResponse:
        try:
            return _check_body(request) or _dispatch_request(request, get_response)
        except TooManyRequestsError as error:
            return build_retry_response(request, error)
        except OUTAGE_ERRORS as error:
            return build_outage_response(request, error)

    return middleware


def _dispatch_request(request: HttpRequest, get_response: View) -> HttpResponse:
    """Apply the rate limit, then accept a preflight or run the view, in a slot if it is expensive."""
    limits = _get_limits(request)
    if limits and PREFLIGHT_PASSED not in request.META:
        enforce_rate_limit(request, limits[0])
    if PREFLIGHT in request.META:
        return HttpResponse(status=100)
    if not limits:
        return get_response(request)
    rate_limit, cost = limits
    with acquire_slot(request, rate_limit.action, cost):
        return get_response(request)


def _get_limits(request: HttpRequest) -> tuple[RateLimit, Cost] | None:
    """Return the rate limit and cost, or None for a cheap request or a view that acquires its own slot to render."""
    path = request.path
    if request.method == "POST":
        if path.startswith(SEARCH_PREFIX):
            return RateLimit("picture searches a minute", settings.IMAGE_SEARCHES_PER_MINUTE), Cost.IMAGE
        if path == LOGIN_PATH:
            return RateLimit("logins a minute", settings.LOGINS_PER_MINUTE, exempts_staff=False), Cost.LIGHT
        if UPLOAD_PATH.fullmatch(path):
            return UPLOADS, Cost.IMAGE
    elif path == "/" or path.startswith(SEARCH_PREFIX):
        # request.GET would raise on too many parameters, before the view can explain that.
        if "about" in parse_qs(request.META.get("QUERY_STRING", "")):
            return TEXT_SEARCHES, Cost.LIGHT
    elif path.endswith("/memorability-map"):
        return MEMORABILITY_MAPS, Cost.LIGHT
    return None


def _check_body(request: HttpRequest) -> HttpResponse | None:
    """Return an error response if the body is not acceptable. Its Content-Length decides, so nothing is read."""
    if isinstance(error := request.META.get(BODY_ERROR), TimeoutError | ConnectionError):
        return build_rejection(request, 408, "The upload is too slow. Try again, or send a smaller picture.")
    if error:
        return build_outage_response(request, error)
    header = request.META.get("CONTENT_LENGTH") or "0"
    if "HTTP_TRANSFER_ENCODING" in request.META or not (header.isdecimal() and len(header) < 20):
        return build_rejection(request, 411, "Send the body with a Content-Length.")
    if (length := int(header)) <= MAX_SMALL_BODY_BYTES:
        return None
    is_search = request.path.startswith(SEARCH_PREFIX) and request.method == "POST"
    if is_search:
        max_length = settings.MAX_QUERY_BYTES
    elif request.path == LOGIN_PATH:
        max_length = MAX_SMALL_BODY_BYTES
    elif get_request_user(request).is_staff:
        max_length = settings.MAX_UPLOAD_BYTES
    else:
        return build_rejection(request, 401, SIGN_IN_MESSAGE)
    if length <= max_length:
        return None
    message = f"This is {length / settings.MEGABYTE:,.1f} MB, and the limit is {max_length // settings.MEGABYTE:,} MB."
    return build_rejection(request, 413, message, "image" if is_search else None)
