"""The superuser that the first start creates."""

import secrets

from django.contrib.auth.models import User
from django.db import IntegrityError

USERNAME = "admin"


def create_superuser() -> str | None:
    """Create the superuser and return its password, of which only a hash is stored. Return None if a user exists."""
    if User.objects.exists():
        return None
    password = secrets.token_urlsafe(12)
    try:
        User.objects.create_superuser(USERNAME, password=password)
    except IntegrityError:  # Another host was first.
        return None
    return password
