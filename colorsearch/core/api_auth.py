"""Authentication of staff-only API endpoints, by session or by token."""

from typing import Any

from django.contrib.auth.models import Permission
from django.http import HttpRequest
from ninja.errors import HttpError
from ninja.security import HttpBearer, SessionAuth

from colorsearch.core.auth import get_request_user, has_staff_permission


def require_staff(permission: str) -> list:
    """Return an endpoint's `auth` list, which sets `request.auth` to the user. A session must send its CSRF token."""

    def authorize_user(request: HttpRequest) -> Any:
        user = get_request_user(request)
        if user.is_authenticated and not has_staff_permission(user, permission):
            record = Permission.objects.filter(codename=permission.partition(".")[2]).first()
            required = f"staff status and the permission “{record.name if record else permission}”"
            raise HttpError(403, f"Your account may not do this. Ask the site's owner for {required}.")
        return user if user.is_authenticated else None

    class ApiToken(HttpBearer):
        def authenticate(self, request: HttpRequest, token: str) -> Any:
            return authorize_user(request)

    class StaffLogin(SessionAuth):
        def __call__(self, request: HttpRequest) -> Any:
            # Without a session there is nothing to forge, and a 401 says more than a CSRF failure.
            if not request.user.is_authenticated:
                return None
            try:
                super().__call__(request)
            except HttpError as error:
                raise HttpError(403, "This page is out of date. Reload it and try again.") from error
            return authorize_user(request)

    return [ApiToken(), StaffLogin()]
