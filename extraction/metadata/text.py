"""Normalization of text, tags and timestamps from any source."""

import re
import unicodedata
from collections.abc import Iterable
from contextlib import suppress
from datetime import datetime

INVISIBLE = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u200e\u200f\u202a-\u202e\ufeff\ud800-\udfff]")
TIMESTAMP = re.compile(r"(\d{4})[-:]?(\d\d)[-:]?(\d\d)(?:[T ](\d\d):?(\d\d)(?::?(\d\d))?)?")


def clean_text(text: str) -> str:
    """Normalize `text` to NFC with LF line endings, and remove control characters and direction marks."""
    return unicodedata.normalize("NFC", INVISIBLE.sub("", re.sub(r"\r\n?", "\n", text))).strip()


def clean_line(text: str) -> str:
    return " ".join(clean_text(text).split())


def clean_tags(tags: Iterable[str]) -> tuple[str, ...]:
    """Return `tags` without case-insensitive duplicates, each in its first spelling."""
    by_key: dict[str, str] = {}
    for tag in filter(None, map(clean_line, tags)):
        by_key.setdefault(tag.casefold(), tag)
    return tuple(by_key.values())


def parse_timestamp(text: str) -> datetime | None:
    """Parse a year-month-day date with an optional time. Return None for anything else, such as 0000-00-00."""
    if match := TIMESTAMP.match(text):
        year, month, day, hour, minute, second = map(int, match.groups("0"))
        with suppress(ValueError):
            return datetime(year, month, day, hour, minute, second)
    return None
