"""JSON responses and exception handlers of the API."""

from typing import Annotated, Any

import orjson
from django.http import Http404, HttpRequest, HttpResponse
from ninja import NinjaAPI
from ninja.errors import AuthenticationError, HttpError, ValidationError
from ninja.renderers import BaseRenderer
from pydantic import BaseModel, Field

from colorsearch.core.errors import QueryError, describe_first_error
from colorsearch.core.parameters import check_parameters
from colorsearch.core.rate_limit import TooManyRequestsError
from extraction.decoding import UnreadableImageError

PhotoId = Annotated[int, Field(ge=1, lt=2**31)]
SIGN_IN_MESSAGE = "Sign in as staff to do this. If you were signed in, your session has ended. Programs send a token."


class ErrorSchema(BaseModel):
    message: str
    parameter: str | None


def build_responses(schema: Any) -> dict:
    """Return an endpoint's `response` mapping: `schema` for status 200, and ErrorSchema for the errors."""
    return {200: schema, frozenset({400, 401, 403, 404, 413, 429}): ErrorSchema}


class JsonRenderer(BaseRenderer):
    media_type = "application/json"

    def render(self, request: HttpRequest, data: Any, *, response_status: int) -> bytes:
        return encode_json(data)


def build_json_response(content: Any, status: int = 200) -> HttpResponse:
    """Return `content` as JSON without schema validation, which takes longer than a search. The tests validate it."""
    return HttpResponse(encode_json(content), content_type="application/json", status=status)


def build_error_response(status: int, message: str, parameter: str | None = None) -> HttpResponse:
    content = {"message": f"{parameter}: {message}" if parameter else message, "parameter": parameter}
    response = build_json_response(content, status)
    return _add_header(response, "WWW-Authenticate", "Bearer") if status == 401 else response


def _add_header(response: HttpResponse, name: str, value: object) -> HttpResponse:
    response[name] = str(value)
    return response


def register_error_handlers(api: NinjaAPI) -> None:
    handlers: dict[type[Exception], Any] = {
        QueryError: lambda error: build_error_response(400, str(error), error.parameter),
        UnreadableImageError: lambda error: build_error_response(400, str(error), "image"),
        AuthenticationError: lambda _: build_error_response(401, SIGN_IN_MESSAGE),
        TooManyRequestsError: lambda e: _add_header(build_error_response(429, str(e)), "Retry-After", e.seconds),
        HttpError: lambda error: build_error_response(error.status_code, str(error)),
        Http404: lambda error: build_error_response(
            404, getattr(error, "message", "This does not exist, or is not public.")
        ),
    }
    for error_type, handler in handlers.items():
        api.add_exception_handler(error_type, lambda _, error, handler=handler: handler(error))  # type: ignore[misc]

    @api.exception_handler(ValidationError)
    def handle_validation_error(request: HttpRequest, error: ValidationError) -> HttpResponse:
        try:
            check_parameters(api, request)  # A required parameter is often missing because it is misspelt.
        except QueryError as unknown_name_error:
            return api.on_exception(request, unknown_name_error)
        return build_error_response(400, *reversed(describe_first_error(error.errors)))


def encode_json(content: Any) -> bytes:
    return orjson.dumps(content, option=orjson.OPT_SERIALIZE_NUMPY)
