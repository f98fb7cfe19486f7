"""Reject the query and form parameters that an endpoint does not declare, which django-ninja would ignore."""

import difflib
import re
from collections.abc import Callable, Collection
from functools import cache, wraps
from typing import Any, NamedTuple

from django.http import HttpRequest
from ninja import NinjaAPI

from colorsearch.core.errors import QueryError

MAX_NAME_LENGTH = 40  # An unknown name is truncated to this length when it is compared or quoted.
FORM_MEDIA_TYPES = ("multipart/form-data", "application/x-www-form-urlencoded")


class DeclaredParameters(NamedTuple):
    query: frozenset[str]
    form: frozenset[str]


def find_nearest_name(name: str, known_names: Collection[str]) -> str | None:
    """Return the one of `known_names` that `name` is most probably a misspelling of, if any."""
    normalized = name[:MAX_NAME_LENGTH].lower().removesuffix("[]")
    return next(iter(difflib.get_close_matches(normalized, known_names, n=1)), None)


def reject_unknown_parameters(api: NinjaAPI) -> None:
    """Make every endpoint of `api` call `check_parameters`: after authentication, and before its view."""

    def decorate_view(view: Callable) -> Callable:
        @wraps(view)
        def call_checked(request: HttpRequest, **arguments: Any) -> Any:
            check_parameters(api, request)
            return view(request, **arguments)

        return call_checked

    api.add_decorator(decorate_view)


def check_parameters(api: NinjaAPI, request: HttpRequest) -> None:
    """Raise QueryError for the first query or form parameter of `request` that its endpoint does not declare."""
    if not request.GET and request.method != "POST":
        return
    assert request.resolver_match
    declared = collect_declared_parameters(api)[request.method, request.resolver_match.route]
    for name in request.GET:
        if name in declared.form - declared.query:
            raise QueryError(name, "Send it in the form, not in the query string.")
        if name not in declared.query:
            raise _build_unknown_name_error(name, declared.query, "query parameter")
    # Other endpoints read a raw body, which `curl --data-binary` labels as a form.
    for name in (*request.POST, *request.FILES) if declared.form else ():
        if name in declared.query - declared.form:
            raise QueryError(name, "Send it in the query string, not in the form.")
        if name not in declared.form:
            raise _build_unknown_name_error(name, declared.form, "form field")


@cache
def collect_declared_parameters(api: NinjaAPI) -> dict[tuple[str | None, str], DeclaredParameters]:
    """Return each endpoint's parameter names from the OpenAPI document, by HTTP method and Django route."""
    declared: dict[tuple[str | None, str], DeclaredParameters] = {}
    for path, operations in api.get_openapi_schema()["paths"].items():
        route = re.sub(r"{(\w+)}", r"<\1>", path.removeprefix("/"))
        for method, operation in operations.items():
            bodies = operation.get("requestBody", {}).get("content", {})
            forms = (bodies[media_type]["schema"] for media_type in FORM_MEDIA_TYPES if media_type in bodies)
            declared[method.upper(), route] = DeclaredParameters(
                frozenset(parameter["name"] for parameter in operation["parameters"] if parameter["in"] == "query"),
                frozenset(name for form in forms for name in form["properties"]),
            )
    return declared


def _build_unknown_name_error(name: str, known_names: Collection[str], kind: str) -> QueryError:
    nearest, names = find_nearest_name(name, known_names), ", ".join(sorted(known_names))
    advice = f"Did you mean {nearest}?" if nearest else f"This endpoint takes {names or 'none'}."
    return QueryError(name[:MAX_NAME_LENGTH], f"There is no such {kind}. {advice}")
