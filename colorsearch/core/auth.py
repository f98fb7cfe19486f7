"""Identification of a request's user: by session, by API token, or anonymous."""

from typing import Any

from django.contrib.auth.models import AnonymousUser
from django.http import HttpRequest

from colorsearch.library.models import Token


def get_request_user(request: HttpRequest) -> Any:
    scheme, _, secret = request.META.get("HTTP_AUTHORIZATION", "").partition(" ")
    if scheme.lower() != "bearer":
        return request.user
    token = Token.objects.filter(digest=Token.hash_secret(secret.strip()), enabled=True, user__is_active=True).first()
    return token.user if token else AnonymousUser()


def has_staff_permission(user: Any, permission: str) -> bool:
    return user.is_staff and user.has_perm(permission)
