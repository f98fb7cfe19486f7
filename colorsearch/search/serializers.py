"""The representation of a photo in API responses and pages."""

from collections.abc import Iterator, Sequence
from datetime import UTC
from functools import cache
from typing import Any

import orjson
from django.db import connection
from django.db.models import QuerySet
from pydantic import BaseModel, Field, create_model

from colorsearch.library import licenses
from colorsearch.library.fields import PhotoFields
from colorsearch.library.models import Photo
from colorsearch.search.color.engine.names import add_color_names
from colorsearch.search.color.engine.query import NamedColor
from extraction.traits.copy_space import bits_to_sides


class Swatch(NamedColor):
    share: float


# The fields of `Description`, made required and without their input constraints.
_base_fields: dict[str, Any] = {name: (field.annotation, ...) for name, field in PhotoFields.model_fields.items()}


class PhotoSchema(create_model("Described", **_base_fields)):  # type: ignore[misc]
    id: int
    filename: str
    width: int = Field(description="As displayed.")
    height: int
    palette: list[Swatch] = Field(description="Largest first.")
    copy_space: list[str] = Field(description="The sides that have room for text.")
    credit_line: str = Field(description="Title, credit and licence, ready to print.")
    memorability: float | None = Field(description="Predicted, from 0 to 1; null until computed.")
    thumbnail_url: str
    preview_url: str


class PhotoListResponse(BaseModel):
    results: list[PhotoSchema]


_COLUMNS = (
    *(name for name in PhotoSchema.model_fields if hasattr(Photo, name)),
    "rendition",
    "license_code",
    "copy_space_mask",
)


def build_image_url(photo_id: int, rendition: str, size: str) -> str:
    return f"/photos/{photo_id}/{size}/{rendition}"


def serialize_photos(photos: QuerySet) -> list[dict]:
    return [_serialize_row(row) for row in photos.values(*_COLUMNS)]


def attach_photo_fields(hits: Sequence[dict]) -> list[dict]:
    """Add the photo's fields to each hit. Drop photos that are not public, even if a stale index or cache has them."""
    rows = _fetch_public_rows([int(hit["id"]) for hit in hits]) if hits else ()
    photos_by_id = {row["id"]: _serialize_row(row) for row in rows}
    return [photos_by_id[hit["id"]] | hit for hit in hits if hit["id"] in photos_by_id]


def _fetch_public_rows(ids: list[int]) -> Iterator[dict[str, Any]]:
    """Yield the public photos among `ids`. Uses raw SQL: building the ORM query takes several times a search's time."""
    sql, parameters = _build_public_sql()
    with connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM ({sql}) photo WHERE id IN ({', '.join(map(str, ids))})", parameters)
        rows = [dict(zip(_COLUMNS, values, strict=True)) for values in cursor.fetchall()]
    for row in rows:
        taken_at = row["taken_at"] and row["taken_at"].replace(tzinfo=UTC)
        yield row | {"palette": orjson.loads(row["palette"]), "tags": orjson.loads(row["tags"]), "taken_at": taken_at}


@cache
def _build_public_sql() -> tuple[str, tuple]:
    return Photo.objects.filter_public().values_list(*_COLUMNS).query.sql_with_params()


def _serialize_row(row: dict[str, Any]) -> dict:
    add_color_names(row["palette"])
    rendition, license_code = row.pop("rendition"), row.pop("license_code")
    work = f"“{row['title']}”" if row["title"] else "Photo" if row["credit"] else row["filename"]
    credit = f"{work} by {row['credit']}" if row["credit"] else work
    row["credit_line"] = ", ".join(filter(None, [credit, row["license"], row["link"]]))
    row["license_url"] = licenses.resolve_url(license_code, row["license"], row["license_url"])
    row["copy_space"] = bits_to_sides(row.pop("copy_space_mask"))
    row["thumbnail_url"] = build_image_url(row["id"], rendition, "thumbnail")
    row["preview_url"] = build_image_url(row["id"], rendition, "preview")
    return row
