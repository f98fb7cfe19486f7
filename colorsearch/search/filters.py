"""Keywords and filters. The API, the command line and the query relaxations all derive from these declarations."""

import re
from collections.abc import Callable, Hashable, Iterator
from dataclasses import dataclass
from itertools import batched
from typing import Annotated, Any, Literal

import numpy as np
from django.db.models import Q, QuerySet
from pydantic import BaseModel, Field, ValidationInfo, field_validator

from colorsearch.library import keywords, licenses
from colorsearch.library.db_utils import SQL_BATCH_SIZE, fetch_ids
from colorsearch.library.models import Album, Photo
from colorsearch.search.column_cache import ColumnCache, ColumnCondition
from colorsearch.search.filter_cache import DatabaseCondition, evaluate_filters
from extraction.traits import mood
from extraction.traits.copy_space import SIDES, bits_to_sides
from indexfiles.store import PhotoIdBitmap

Orientation = Literal["landscape", "portrait", "square", ""]
Pixels = Annotated[int, Field(ge=0, le=1_000_000, description="In pixels.")]
MAX_KEYWORDS = 20
MIN_CROP_FRACTION = 0.66  # Area left after cropping to `shape`: a 3:2 photo passes for 1:1, but not for 4:5.
MAX_SQUARE_RATIO = 1.02  # Sides within this ratio count as equal.


@dataclass(frozen=True)
class FilterRule[Predicate]:
    predicate: Predicate
    message: str  # Text of the relaxation that drops this filter.
    # Maps the parameter to the value for `predicate`. Runs in each search, as it can change while no photo does.
    resolve: Callable[[Any], Hashable] = lambda value: value


class ColumnRule(FilterRule[Callable[[ColumnCache, Any], np.ndarray]]):
    def build_condition(self, value: Any) -> ColumnCondition:
        return ColumnCondition(self.predicate, self.resolve(value))


class DatabaseRule(FilterRule[Callable[[Any], Q]]):
    def build_condition(self, value: Any) -> DatabaseCondition:
        return DatabaseCondition(self._select_ids, self.resolve(value))

    def _select_ids(self, value: Any, candidate_ids: np.ndarray | None) -> np.ndarray:
        return _fetch_ids(Photo.objects.filter(self.predicate(value)), candidate_ids)


def _has_orientation(columns: ColumnCache, name: str) -> np.ndarray:
    width, height = columns["width"], columns["height"]
    wide, tall = width > height * MAX_SQUARE_RATIO, height > width * MAX_SQUARE_RATIO
    return {"landscape": wide, "portrait": tall, "square": ~wide & ~tall}[name]


def _has_copy_space(columns: ColumnCache, side: str) -> np.ndarray:
    return columns.match_values(
        "copy_space_mask", [bits for bits in range(1, 1 << len(SIDES)) if side in ("any", *bits_to_sides(bits))]
    )


def _parse_ratio(shape: str) -> float:
    match = re.fullmatch(r"\s*([0-9]{1,5}(?:\.[0-9]{1,3})?)\s*[:x×/]\s*([0-9]{1,5}(?:\.[0-9]{1,3})?)\s*", shape.lower())
    if not match or not float(match[1]) or not float(match[2]):
        raise ValueError(f"{shape!r} is not a shape. Give its width and height, as in 16:9.")
    return float(match[1]) / float(match[2])


def _fits_ratio(columns: ColumnCache, ratio: float) -> np.ndarray:
    width, height = columns["width"], columns["height"]
    return (width >= height * (ratio * MIN_CROP_FRACTION)) & (height >= width * (MIN_CROP_FRACTION / ratio))


def _has_mood(columns: ColumnCache, name: str) -> np.ndarray:
    if name == "muted":
        return (columns["saturation"] < mood.MUTED) & ~columns.match_values("tone", ["bw"])
    column, compare, threshold = {
        "vivid": ("saturation", np.greater, mood.VIVID),
        "dark": ("lightness", np.less, mood.DARK),
        "light": ("lightness", np.greater, mood.LIGHT),
        "cool": ("warmth", np.less, mood.COOL),
        "warm": ("warmth", np.greater, mood.WARM),
    }[name]
    return compare(columns[column], threshold)


def _find_album_ids(text: str) -> tuple[int, ...]:
    """Return the ids of the public albums whose id, or else whose title, is `text`."""
    name, titles = text.strip().casefold(), dict(Album.objects.filter_public().values_list("id", "title"))
    # Compared in Python, because SQLite's case folding covers only ASCII.
    ids = tuple(album for album in titles if str(album) == name)
    return ids or tuple(album for album, title in titles.items() if title.casefold() == name)


class Filters(BaseModel):
    q: str = Field(
        "", max_length=500, description="Words that a photo's text or file name must all have. `-word` excludes."
    )
    license: Annotated[
        str,
        ColumnRule(
            lambda rows, codes: rows.match_values("license_code", codes), "allow any licence", licenses.expand_filter
        ),
    ] = Field("", max_length=200, description="`commercial`, `modify`, `public-domain`, or one such as `cc-by-sa`.")
    ids: Annotated[str, DatabaseRule(lambda ids: Q(id__in=ids.split(",")), "search beyond the chosen photos")] = Field(
        "", max_length=4000, pattern=r"^([0-9]{1,9}(,[0-9]{1,9})*)?$", description="Only these: `12,40`."
    )
    album: Annotated[str, DatabaseRule(lambda albums: Q(albums__in=albums), "search all albums", _find_album_ids)] = (
        Field("", max_length=500, pattern=r"^[^\x00]*$", description="An album's id or title.")
    )
    min_width: Annotated[Pixels, ColumnRule(lambda rows, pixels: rows["width"] >= pixels, "allow any width")] = 0
    min_height: Annotated[Pixels, ColumnRule(lambda rows, pixels: rows["height"] >= pixels, "allow any height")] = 0
    orientation: Annotated[Orientation, ColumnRule(_has_orientation, "allow any orientation")] = ""
    tone: Annotated[
        Literal["color", "bw", "toned", ""],
        ColumnRule(lambda rows, tone: rows.match_values("tone", [tone]), "allow any tone"),
    ] = Field("", description="Colour, black and white, or toned monochrome.")
    shape: Annotated[str, ColumnRule(_fits_ratio, "allow any shape", _parse_ratio)] = Field(
        "", max_length=40, description="Such as `16:9`: photos that keep two thirds or more when cropped to it."
    )
    saturation: Annotated[Literal["muted", "vivid", ""], ColumnRule(_has_mood, "allow both muted and vivid")] = ""
    lightness: Annotated[Literal["dark", "light", ""], ColumnRule(_has_mood, "allow both dark and light")] = ""
    temperature: Annotated[Literal["warm", "cool", ""], ColumnRule(_has_mood, "allow both warm and cool")] = ""
    copy_space: Annotated[
        Literal["any", "left", "right", "top", "bottom", ""], ColumnRule(_has_copy_space, "do without copy space")
    ] = Field("", description="Room for text there.")

    @field_validator("q")
    @classmethod
    def _check_keywords(cls, text: str) -> str:
        if len(keywords.parse_phrases(text)) > MAX_KEYWORDS:
            raise ValueError(f"Use at most {MAX_KEYWORDS} keywords.")
        return text.strip()

    @field_validator("shape", "license")
    @classmethod
    def _check_resolvable(cls, text: str, info: ValidationInfo) -> str:
        if text and info.field_name:
            RULES[info.field_name].resolve(text)
        return text

    def get_allowed_ids(self) -> PhotoIdBitmap:
        """Return the public photos that pass all filters."""
        return evaluate_filters(DatabaseCondition(_select_public, None), *self._iter_conditions())

    def _iter_conditions(self) -> Iterator[DatabaseCondition | ColumnCondition]:
        for name, rule in RULES.items():
            if value := getattr(self, name):
                yield rule.build_condition(value)
        if self.shape and (self.min_width or self.min_height):  # The minimum size applies to the crop.
            ratio = _parse_ratio(self.shape)
            yield RULES["min_width"].build_condition(round(self.min_height * ratio))
            yield RULES["min_height"].build_condition(round(self.min_width / ratio))
        if self.q:
            yield from (
                DatabaseCondition(keywords.search_phrase, phrase) for phrase in keywords.parse_phrases(self.q) or [""]
            )


RULES = {
    name: rule
    for name, field in Filters.model_fields.items()
    for rule in field.metadata
    if isinstance(rule, ColumnRule | DatabaseRule)
}


def get_public_ids() -> PhotoIdBitmap:
    return Filters().get_allowed_ids()


def _select_public(_value: None, candidate_ids: np.ndarray | None) -> np.ndarray:
    return _fetch_ids(Photo.objects.filter_public(), candidate_ids)


def _fetch_ids(photos: QuerySet, candidate_ids: np.ndarray | None) -> np.ndarray:
    """Return the ids of `photos`, restricted to `candidate_ids` unless that is None."""
    if candidate_ids is None:
        return fetch_ids(photos)
    batches = batched(candidate_ids.tolist(), SQL_BATCH_SIZE)
    return np.concatenate([fetch_ids(photos.filter(id__in=batch)) for batch in batches])
