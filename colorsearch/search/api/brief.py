"""The endpoint that parses a free-text query."""

from typing import Annotated

from django.http import HttpRequest
from ninja import Router
from pydantic import BaseModel, Field

from colorsearch.core.responses import build_responses
from colorsearch.search.query_parser.parser import parse_query

router = Router(tags=["search"])


class ParsedQueryResponse(BaseModel):
    parameters: dict[str, list[str]] = Field(description="For a search: each parameter's values.")
    other_reading: dict[str, list[str]] | None = Field(description="What else it may mean: “orange” as a fruit.")


@router.get("/brief", response=build_responses(ParsedQueryResponse), summary="Read a brief")
def parse_brief(request: HttpRequest, text: Annotated[str, Field(max_length=500)]) -> dict:
    """Parse text such as “dog on a beach, mostly blue, no red” into a subject, colours and filters."""
    return parse_query(text)._asdict()
