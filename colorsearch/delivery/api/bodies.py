"""Field types and a CSRF guard shared by the endpoints that visitors can write to."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from django.http import HttpRequest, HttpResponse
from pydantic import AfterValidator, BaseModel, BeforeValidator, Field

from colorsearch.core.responses import PhotoId, build_error_response
from colorsearch.delivery.models import MAX_PHOTOS
from extraction.metadata import clean_line, clean_text


def _build_text_validator(clean: Callable[[str], str]) -> BeforeValidator:
    return BeforeValidator(lambda text: clean(text) if isinstance(text, str) else text)


Name = Annotated[str, Field(min_length=1, max_length=100), _build_text_validator(clean_line)]
Note = Annotated[str, Field(max_length=1000), _build_text_validator(clean_text)]
Message = Annotated[str, Field(min_length=1, max_length=5000), _build_text_validator(clean_text)]
PhotoIds = Annotated[list[PhotoId], Field(max_length=MAX_PHOTOS), AfterValidator(lambda ids: list(dict.fromkeys(ids)))]


class StrictBody(BaseModel, extra="forbid"):
    pass


def require_json(view: Callable) -> Callable:
    """Reject a POST that is not JSON. This replaces a CSRF token, which API clients would have to fetch first.

    A cross-site page can post a form, but browsers do not let it send JSON, PUT, PATCH or DELETE.
    """

    @wraps(view)
    def wrapper(request: HttpRequest, **parameters: Any) -> HttpResponse:
        if request.method == "POST" and request.content_type != "application/json":
            return build_error_response(400, "Send it as application/json.", "body")
        return view(request, **parameters)

    return wrapper
