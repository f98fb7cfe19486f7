"""The search page. It embeds the first results and its scripts' data, so that they need no initial API request."""

import re
from contextlib import suppress
from functools import cache
from pathlib import Path

from django.http import HttpRequest, HttpResponse, QueryDict
from django.shortcuts import render
from django.utils.safestring import mark_safe
from django.views.decorators.http import require_safe
from pydantic import BaseModel, ValidationError

from colorsearch.core.auth import has_staff_permission
from colorsearch.core.errors import QueryError
from colorsearch.core.parameters import MAX_NAME_LENGTH, find_nearest_name
from colorsearch.core.responses import encode_json
from colorsearch.core.timing import SEARCH_SECONDS
from colorsearch.image_modes import IMAGE_MODES
from colorsearch.library import embedding_model
from colorsearch.search import facets
from colorsearch.search.color import service as color_service
from colorsearch.search.color.engine.names import get_vocabulary
from colorsearch.search.color.engine.query import MAX_COLORS, Color, get_word_color, parse_color, split_term
from colorsearch.search.color.service import ColorSearch
from colorsearch.search.filters import Filters
from colorsearch.search.image_search import ListingParams

INITIAL_RESULT_COUNT = 22  # About what a laptop shows. The script requests more once their images load.
STATIC_DIRECTORY = Path(__file__).with_name("static")
SHARED_SCRIPTS = ("js/api.js", "js/dom.js", "js/toast.js", "delivery/buttons.js", "delivery/lightboxes.js")
SCRIPT_PARAMETERS = ("mode", "photo", "upload", "crop")  # Read by js/search/state.js, in every mode.
# Added to links by advertising, mail and social sites.
TRACKING_PARAMETER = re.compile(r"(utm|mc|mtm|pk|hsa|gad|mkt|ref)_.*|_.*|.*clid|[gw]braid|igsh(id)?|srsltid|ref|si")
MAX_REPORTED_PARAMETERS = 5


@require_safe
def render_search_page(request: HttpRequest) -> HttpResponse:
    """Render the search page, with the first results unless the URL selects an image mode."""
    modes = {mode.name: mode for mode in IMAGE_MODES.values() if mode.tab}
    current_mode = modes.get(request.GET.get("mode", ""))
    response = None if current_mode else _run_initial_search(request.GET)
    mode_parameters = {"color": _list_parameters(ColorSearch)}
    for name, mode in modes.items():
        has_results = "results" in mode.response_schema.model_fields  # Otherwise there is nothing to filter.
        mode_parameters[name] = _list_parameters(mode.options or ListingParams) if has_results else []
    known_names = set(SCRIPT_PARAMETERS).union(*mode_parameters.values())
    initial_data = {
        "modes": mode_parameters,
        "filters": _list_parameters(Filters),
        "words": _list_color_words(),
        "colors": _parse_colors(request.GET),
        "reply": response,
    }
    initial_json = encode_json(initial_data).decode().replace("<", r"\u003c")  # So that no text can close the <script>.
    tabs = {
        name: mode.tab for name, mode in modes.items() if mode.tab and (mode is current_mode or mode.tab.is_available())
    }
    context = {
        "initial_data": mark_safe(initial_json),
        "tabs": tabs,
        "unknown_parameters": _find_unknown_parameters(request.GET, known_names),
        "scripts": _list_modules(),
        "thumbnails": [photo["thumbnail_url"] for photo in response["results"]] if response else [],
        "albums": facets.list_albums(),
        "has_embedding_model": not embedding_model.get_unavailable_stages(),
        "can_add_references": has_staff_permission(request.user, "products.add_reference"),
    }
    return render(request, "search/page.html", context)


@cache
def _list_modules() -> list[str]:
    """Return the static paths of the page's modules. Preloading them saves a round trip for each level of imports."""
    files = sorted(STATIC_DIRECTORY.glob("js/search/**/*.js"))
    return [*SHARED_SCRIPTS, *(file.relative_to(STATIC_DIRECTORY).as_posix() for file in files)]


def _find_unknown_parameters(query: QueryDict, known_names: set[str]) -> list[dict]:
    """Return the parameters of `query` that the page does not apply, each with any nearest name and corrected URL."""
    names = [name for name in query if name not in known_names and not TRACKING_PARAMETER.fullmatch(name)]
    unknown_parameters = []
    for name in names[:MAX_REPORTED_PARAMETERS]:
        corrected = query.copy()
        if nearest := find_nearest_name(name, known_names):
            corrected.setlist(nearest, corrected.getlist(nearest) + corrected.pop(name))
        url = f"/?{corrected.urlencode()}"
        unknown_parameters.append({"name": name[:MAX_NAME_LENGTH], "nearest": nearest, "url": url})
    return unknown_parameters


@cache
def _list_parameters(schema: type[BaseModel]) -> list[str]:
    """Return the parameters of `schema` that the page keeps in its URL, with the subject and the colours first."""
    names = {field.alias or name for name, field in schema.model_fields.items()} - {"limit", "cursor"}
    return sorted(names, key=lambda name: (name not in ("about", "c", "not"), name))


def _run_initial_search(query: QueryDict) -> dict | None:
    """Return the colour search's response, or None if the script must extract an image's colours or show an error."""
    if ("photo" in query or "upload" in query) and not query.get("c"):
        return None
    parameters: dict = {}
    for name in _list_parameters(ColorSearch):
        if values := list(filter(None, query.getlist(name))):
            parameters[name] = values if name in ("c", "not") else values[-1]
    try:
        search = ColorSearch(**parameters, limit=INITIAL_RESULT_COUNT)
        with SEARCH_SECONDS.labels("color").time():
            return color_service.run_color_search(search)
    except ValidationError, QueryError:
        return None


def _parse_colors(query: QueryDict) -> dict[str, dict]:
    """Return the valid colours in the `c` and `not` parameters of `query`, keyed by spelling."""
    colors = {}
    for term in query.getlist("c")[:MAX_COLORS] + query.getlist("not")[:MAX_COLORS]:
        spelling = split_term(term)[0]
        with suppress(ValueError):
            colors[spelling] = _serialize_color(parse_color(spelling[:80]))
    return colors


@cache
def _list_color_words() -> list[dict]:
    """Return {"hex", "name", "word"} for each colour name in the query vocabulary."""
    return [_serialize_color(get_word_color(index)) for index in range(len(get_vocabulary().words))]


def _serialize_color(color: Color) -> dict:
    """Return {"hex", "name", "word"}, where "word" is True if `color` is a vocabulary word."""
    return color.to_swatch() | {"word": color.is_word}
