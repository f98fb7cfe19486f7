"""Lightbox ownership: by a user account, or by an anonymous visitor's cookie."""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db.models import Exists, OuterRef, QuerySet
from django.http import HttpRequest, HttpResponse
from django.utils import timezone

from colorsearch.core.auth import get_request_user
from colorsearch.delivery.models import Lightbox
from colorsearch.library.models import Token

COOKIE_NAME = "lightboxes"
COOKIE_MAX_AGE = timedelta(days=400)  # The maximum that browsers allow.


def get_lightboxes(request: HttpRequest) -> QuerySet:
    user = get_request_user(request)
    return Lightbox.objects.filter(user=user) if user.is_authenticated else _get_cookie_lightboxes(request)


def create_lightbox(request: HttpRequest, name: str) -> Lightbox:
    """Create a lightbox and delete expired anonymous ones. The caller must then call `renew_cookie`."""
    user = get_request_user(request)
    if user.is_authenticated:
        return Lightbox.objects.create(user=user, name=name)
    cutoff = timezone.now() - COOKIE_MAX_AGE
    renewed = Lightbox.objects.filter(visitor=OuterRef("visitor"), changed_at__gte=cutoff)
    Lightbox.objects.filter(~Exists(renewed), user=None, changed_at__lt=cutoff).delete()
    if not _get_cookie_lightboxes(request).exists():  # Never accept a cookie value that the client chose.
        request.COOKIES[COOKIE_NAME] = secrets.token_urlsafe(32)
    return Lightbox.objects.create(visitor=Token.hash_secret(request.COOKIES[COOKIE_NAME]), name=name)


def renew_cookie(request: HttpRequest, response: HttpResponse) -> None:
    if _get_cookie_lightboxes(request).exists():
        secret = request.COOKIES[COOKIE_NAME]
        response.set_cookie(COOKIE_NAME, secret, COOKIE_MAX_AGE, secure=settings.HTTPS, httponly=True, samesite="Lax")


def transfer_lightboxes(request: HttpRequest, user: Any, **_: Any) -> None:
    """Move the cookie's lightboxes to `user` at login, so the browser's next user cannot edit shared ones."""
    _get_cookie_lightboxes(request).update(user=user, visitor="")


def _get_cookie_lightboxes(request: HttpRequest) -> QuerySet:
    secret = request.COOKIES.get(COOKIE_NAME)
    return Lightbox.objects.filter(visitor=Token.hash_secret(secret)) if secret else Lightbox.objects.none()
