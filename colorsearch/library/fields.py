"""A photo's editable metadata fields. Each is declared here once, in addition to its column in models.py.

The editing API, search results, CSV files, the admin form and keyword search all derive from this list.
"""

import re
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, BaseModel, Field

from extraction.metadata import clean_line, clean_text

URL_REGEX = re.compile(r"(?=.{,500}$)https?://[^\s/]+\S*")


@dataclass(frozen=True)
class Usage:
    section: str  # The admin form's fieldset.
    headings: tuple[str, ...] = ()  # Alternative CSV column headings.
    searched: bool = False
    multiline: bool = False


def _validate_url(text: str) -> str:
    if text and not URL_REGEX.fullmatch(text):
        raise ValueError("Give a web address of up to 500 characters, starting with http:// or https://.")
    return text


LineText = Annotated[str, Field(max_length=2000), AfterValidator(clean_line)]
MultilineText = Annotated[str, Field(max_length=100_000), AfterValidator(clean_text)]
UrlText = Annotated[LineText, AfterValidator(_validate_url)]
LocalTime = Annotated[datetime | None, AfterValidator(lambda value: value and value.replace(tzinfo=UTC))]


class PhotoFields(BaseModel):
    title: Annotated[LineText, Usage("Description", ("headline",), searched=True)] = ""
    description: Annotated[MultilineText, Usage("Description", ("caption",), searched=True, multiline=True)] = ""
    tags: Annotated[list[LineText], Usage("Description", ("keywords",), searched=True)] = Field([], max_length=1000)
    taken_at: Annotated[LocalTime, Usage("Description", ("date taken", "date"))] = Field(
        None, description="The local time. A time zone is dropped."
    )
    place: Annotated[LineText, Usage("Description", ("location",), searched=True)] = ""
    rating: Annotated[int | None, Usage("Description", ("stars",))] = Field(
        None, ge=-1, le=5, description="-1: rejected."
    )
    credit: Annotated[LineText, Usage("Rights", ("creator", "author", "photographer", "artist"), searched=True)] = ""
    license: Annotated[LineText, Usage("Rights", ("licence", "rights", "copyright"))] = ""
    license_url: Annotated[UrlText, Usage("Rights", ("licence url", "web statement"))] = ""
    usage_terms: Annotated[MultilineText, Usage("Rights", ("terms", "rights use terms"), multiline=True)] = ""
    instructions: Annotated[MultilineText, Usage("Rights", ("special instructions",), multiline=True)] = ""
    releases: Annotated[LineText, Usage("Rights", ("release", "release status"))] = ""
    link: Annotated[UrlText, Usage("Rights", ("url",))] = ""


FIELDS = {
    name: use for name, field in PhotoFields.model_fields.items() for use in field.metadata if isinstance(use, Usage)
}
