"""Typed readers of environment variables. An invalid value raises ImproperlyConfigured, which names the variable."""

import difflib
import os
from collections.abc import Iterator, Sequence
from pathlib import Path
from urllib.parse import SplitResult, urlsplit

from django.core.exceptions import ImproperlyConfigured

KNOWN_NAMES = {"COLORSEARCH_HOME"}  # Every variable that has been read.


def read_text(name: str, default: str = "") -> str:
    KNOWN_NAMES.add(name)
    return os.environ.get(name, "").strip() or default


def read_int(name: str, default: int, minimum: int, maximum: int) -> int:
    value = read_text(name, str(default))
    if not (value.isdecimal() and len(value) < 19 and minimum <= int(value) <= maximum):
        raise ImproperlyConfigured(f"{name} must be a whole number from {minimum} to {maximum}, not {value!r}.")
    return int(value)


def read_choice(name: str, default: str, choices: Sequence[str]) -> str:
    value = read_text(name, default).lower()
    if value not in choices:
        raise ImproperlyConfigured(f"{name} must be one of {', '.join(choices)}, not {value!r}.")
    return value


def read_file_path(name: str) -> str:
    """Return the file path in variable `name`, or "" for "default", which resets the library's stored setting."""
    if (value := read_text(name)) == "default":
        return ""
    if value and not Path(value).expanduser().is_file():
        raise ImproperlyConfigured(f"{name} must name a file, and there is none at {value!r}.")
    return value


def read_url(name: str, schemes: Sequence[str], example: str) -> str:
    if (value := read_text(name)) and not _parse_url(value, schemes):
        raise ImproperlyConfigured(f"{name} must look like {example}.")  # Not shown: it may hold a password.
    return value


def read_origins(name: str) -> list[SplitResult]:
    """Return the comma-separated site origins in variable `name`."""
    urls = []
    for value in read_text(name).replace(",", " ").split():
        parts = _parse_url(value.lower().rstrip("/"), ("http", "https"))
        if not parts or not parts.hostname or parts.username or parts.path or parts.query or "*" in value:
            raise ImproperlyConfigured(f"{name} must look like https://photos.example.com, not {value!r}.")
        urls.append(parts)
    if len({parts.scheme for parts in urls}) > 1:
        raise ImproperlyConfigured(f"{name} must not mix http and https.")
    return urls


def iter_unknown_name_warnings() -> Iterator[str]:
    for name in os.environ.keys() - KNOWN_NAMES:
        if name.startswith("COLORSEARCH_"):
            nearest = difflib.get_close_matches(name, KNOWN_NAMES, n=1, cutoff=0)[0]
            yield f"{name} is not a setting, and is ignored. The nearest is {nearest}."


def _parse_url(value: str, schemes: Sequence[str]) -> SplitResult | None:
    try:
        parts = urlsplit(value)
        return parts if parts.scheme in schemes and parts.port != 0 else None
    except ValueError:
        return None
