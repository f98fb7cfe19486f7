"""The endpoints for colour names, palette files and harmonies."""

from typing import Annotated

from django.http import HttpRequest, HttpResponse
from ninja import Query, Router
from pydantic import BaseModel, Field

from colorsearch.core.errors import QueryError
from colorsearch.core.responses import build_responses
from colorsearch.search.color.engine import swatches
from colorsearch.search.color.engine.names import get_color_name, get_vocabulary
from colorsearch.search.color.engine.query import ColorText, NamedColor, get_word_color, parse_term

router = Router(tags=["colours"])

MAX_SWATCHES = 64
MAX_NAMED_COLORS = 128
FILE_RESPONSE = {
    "responses": {200: {"description": "OK", "content": {spec.media_type: {} for spec in swatches.FORMATS.values()}}}
}


class PaletteExportParams(BaseModel):
    c: Annotated[list[ColorText], Field(min_length=1, max_length=MAX_SWATCHES, description="Colours, as in a search.")]
    format: swatches.FormatName = "json"


class Harmony(BaseModel):
    name: str
    colors: list[str]
    names: list[str] = Field(description="What people call each of `colors`.")


class HarmoniesResponse(BaseModel):
    harmonies: list[Harmony]


class ColorNameParams(BaseModel):
    c: list[ColorText] = Field([], max_length=MAX_NAMED_COLORS, description="Colours, as in a search.")


class ColorNameSchema(NamedColor):
    word: bool = Field(description="It is a word for a range of colours, of which `hex` is only a representative.")


class ColorNamesResponse(BaseModel):
    colors: list[ColorNameSchema]


@router.get("/colors", response=build_responses(ColorNamesResponse))
def list_colors(request: HttpRequest, query: Query[ColorNameParams]) -> dict:
    """Return the name and shade of each `c`, or else every colour word: the 11 basic ones, then commonest first."""
    try:
        parsed = [parse_term(text).color for text in query.c] or map(get_word_color, range(len(get_vocabulary().words)))
    except ValueError as error:
        raise QueryError("c", str(error)) from None
    return {"colors": [color.to_swatch() | {"word": color.is_word} for color in parsed]}


@router.get("/swatches", response=build_responses(None), openapi_extra=FILE_RESPONSE)
def export_palette(request: HttpRequest, query: Query[PaletteExportParams]) -> HttpResponse:
    """Export colours as CSS variables, JSON or an Adobe Swatch Exchange file."""
    file_format = swatches.FORMATS[query.format]
    return HttpResponse(
        file_format.write([swatches.parse_swatch(text) for text in query.c]),
        content_type=file_format.media_type,
        headers={"Content-Disposition": f'attachment; filename="palette.{query.format}"'},
    )


@router.get("/harmonies", response=build_responses(HarmoniesResponse))
def list_harmonies(request: HttpRequest, c: ColorText) -> dict:
    """Return colour schemes that go with the colour `c`."""
    schemes = swatches.compute_harmonies(swatches.parse_swatch(c).hex).items()
    rows = [{"name": name, "colors": hexes, "names": list(map(get_color_name, hexes))} for name, hexes in schemes]
    return {"harmonies": rows}
