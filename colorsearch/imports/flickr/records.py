"""Parsers for a Flickr export's JSON files. Their schema has varied, so only a photo's ID is required."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from html.parser import HTMLParser
from typing import Any

from colorsearch.imports.flickr import names
from colorsearch.library.fields import URL_REGEX
from extraction.metadata import clean_line, clean_tags, clean_text, parse_timestamp

MAX_BYTES = 64 * 1024**2  # albums.json takes about 20 bytes for each membership.
MACHINE_TAG = re.compile(r"[a-z]\w*:[a-z]\w*=", re.IGNORECASE)  # May contain coordinates.


class InvalidRecordError(ValueError):
    """A JSON file is malformed or lacks a photo ID."""


@dataclass(frozen=True)
class ParsedRecord:
    """The retained fields of `photo_<id>.json`. Location, EXIF, comments and people are discarded."""

    id: str
    title: str
    description: str
    tags: tuple[str, ...]
    albums: dict[str, str]  # Titles by id.
    license: str
    taken_at: datetime | None
    uploaded_at: datetime | None
    link: str
    rotation: int
    original_stem: str
    privacy: str
    safety: str

    @property
    def is_public(self) -> bool:
        return self.privacy == "public" and self.safety == "safe"


@dataclass(frozen=True)
class ParsedAlbum:
    id: str
    title: str
    description: str
    photo_ids: list[str]


def parse_record(content: bytes) -> ParsedRecord:
    data = _parse_object(content)
    if not names.PHOTO_ID.fullmatch(photo_id := _get_text(data, "id")):
        raise InvalidRecordError("The record has no photo id.")
    link, rotation = _get_text(data, "photopage"), _get_text(data, "rotation")
    tags = (_get_text(tag, "tag") for tag in _get_objects(data, "tags"))
    return ParsedRecord(
        id=photo_id,
        title=_get_text(data, "name"),
        description=html_to_text(str(data.get("description") or "")),
        tags=clean_tags(tag for tag in tags if not MACHINE_TAG.match(tag)),
        albums={_get_text(album, "id"): _get_text(album, "title") for album in _get_albums(data)},
        license=_get_text(data, "license"),
        taken_at=parse_timestamp(_get_text(data, "date_taken")),
        uploaded_at=parse_timestamp(_get_text(data, "date_imported")),
        link=link if URL_REGEX.fullmatch(link) else "",
        rotation=int(rotation) if rotation in ("90", "180", "270") else 0,
        original_stem=names.get_media_stem(_get_text(data, "original").rpartition("/")[2]),
        privacy=_get_text(data, "privacy"),
        safety=_get_text(data, "safety"),
    )


def parse_albums(content: bytes) -> list[ParsedAlbum]:
    return [
        ParsedAlbum(
            id=_get_text(album, "id"),
            title=_get_text(album, "title"),
            description=html_to_text(str(album.get("description") or "")),
            photo_ids=[id for id in map(str, _get_list(album, "photos")) if id != "0" and names.PHOTO_ID.fullmatch(id)],
        )
        for album in _get_albums(_parse_object(content))
    ]


def parse_credit(content: bytes) -> str:
    """Return the photographer's name, which is all that is read from `account_profile.json`."""
    profile = _parse_object(content)
    return _get_text(profile, "real_name") or _get_text(profile, "screen_name")


def html_to_text(html: str) -> str:
    parser = _TextCollector()
    parser.feed(html)
    parser.close()
    return clean_text("".join(parser.fragments))


class _TextCollector(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.fragments: list[str] = []

    def handle_starttag(self, tag: str, attrs: object) -> None:
        if tag in ("br", "p", "li", "blockquote"):
            self.fragments.append("\n")

    def handle_data(self, data: str) -> None:
        self.fragments.append(data)


def _parse_object(content: bytes) -> dict[str, Any]:
    try:
        data = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise InvalidRecordError(f"The JSON is damaged or cut short ({error}).") from error
    if not isinstance(data, dict):
        raise InvalidRecordError("The JSON is not an object, as Flickr writes them.")
    return data


def _get_text(data: dict[str, Any], key: str) -> str:
    value = data.get(key)
    return clean_line(str(value)) if isinstance(value, str | int) else ""


def _get_list(data: dict[str, Any], key: str) -> list[Any]:
    value = data.get(key)
    return value if isinstance(value, list) else []


def _get_objects(data: dict[str, Any], key: str) -> list[dict[str, Any]]:
    return [item for item in _get_list(data, key) if isinstance(item, dict)]


def _get_albums(data: dict[str, Any]) -> list[dict[str, Any]]:
    return [album for album in _get_objects(data, "albums") if names.PHOTO_ID.fullmatch(_get_text(album, "id"))]
