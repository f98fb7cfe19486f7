"""The template context for a palette."""

from itertools import accumulate

from django.utils.http import urlencode

from colorsearch.search.color.engine.names import add_color_names
from colorsearch.search.color.engine.swatches import FORMATS


def build_palette_context(palette: list[dict]) -> dict:
    starts = accumulate((swatch["share"] for swatch in palette), initial=0)
    return {
        "palette": [swatch | {"start": start} for swatch, start in zip(add_color_names(palette), starts, strict=False)],
        "palette_query": urlencode([("c", term) for term in format_color_terms(palette)]),
        "export_formats": list(FORMATS),
    }


def format_color_terms(palette: list[dict]) -> list[str]:
    """Return the swatches of `palette` as values of the search parameter `c`."""
    return [f"{swatch['hex']}:{swatch['share'] * 100:.1f}" for swatch in palette]
