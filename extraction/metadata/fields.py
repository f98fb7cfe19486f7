"""The `Metadata` record, and the normalization rules shared by all metadata standards."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, fields, replace
from datetime import datetime

from extraction.metadata.text import clean_line, clean_tags, clean_text, parse_timestamp

REJECTED = -1
# Placeholder descriptions that cameras write, such as the maker's name, and that editors preserve.
CAMERA_BOILERPLATE = re.compile(
    r"[A-Z ]*(DIGITAL (STILL )?CAMERA|DSC)|SAMSUNG( CSC| CAMERA PICTURES)?|(Minolta|Konica) DSC|default|DCIM[/\\].*"
    r"|<[^<>]*(?i:Samsung|Digimax|Kenox|Digital Camera)[^<>]*>|(?i:exif_jpeg\w*|olympus digital camera)"
    r"|KODAK Digital Still Camera|Maker:\w+,Date:.*|DCF 1\.0|My beautiful picture|dav|cof|mde|sdr|rhdr|oznor"
)
WEB_ADDRESS = re.compile(r"https?://[^\s<>\"]{1,490}", re.IGNORECASE)
SUBSECOND = re.compile(r"[0-9]+")
KEYWORD_SEPARATOR = re.compile(r"[;|\n]| > |,(?![\s\d])")
COMMA = re.compile(r"[,，、](?!\d{3}\b)")
# Keywords that darktable and digiKam write for internal use.
INTERNAL_KEYWORD = re.compile(r"(darktable|_Digikam_Internal_Tags_)[|/]")


@dataclass(frozen=True)
class Metadata:
    """`taken_at` is the camera's clock, so it has no time zone. `rating` is 0 to 5 stars, or REJECTED."""

    title: str = ""
    description: str = ""
    tags: tuple[str, ...] = ()
    credit: str = ""
    rights: str = ""  # The copyright notice.
    taken_at: datetime | None = None
    usage_terms: str = ""
    instructions: str = ""
    license_url: str = ""
    releases: str = ""  # The status of the model and property releases.
    place: str = ""
    rating: int | None = None
    subsecond: str = ""  # The decimals of `taken_at`, which distinguish the frames of a burst.

    @property
    def capture_time(self) -> str:
        """`taken_at` in ISO 8601 with as many decimals as the file has, or an empty string."""
        return f"{self.taken_at.isoformat()[:19]}.{self.subsecond}".rstrip(".") if self.taken_at else ""

    @property
    def rejected(self) -> bool:
        return self.rating == REJECTED


def build_metadata(texts: Mapping[str, Sequence[str]]) -> Metadata:
    """Build `Metadata` from `texts`, which maps each field to one standard's values in order of precedence."""

    def get_values(name: str) -> list[str]:
        return list(filter(None, map(clean_text, texts.get(name, ()))))

    def get_first(name: str, pattern: re.Pattern | None = None) -> str:
        return next((text for text in get_values(name) if not pattern or pattern.fullmatch(text)), "")

    def get_caption(name: str) -> str:
        """Return the first value of field `name` that is not a camera's placeholder text, or an empty string."""
        return next((text for text in get_values(name) if not CAMERA_BOILERPLATE.fullmatch(text)), "")

    return Metadata(
        title=clean_line(get_caption("title")),
        description=get_caption("description"),
        tags=_parse_tags(get_values("tags"), get_values("tag_paths")),
        credit=clean_line(", ".join(get_values("credit"))),
        rights=clean_line(get_first("rights")),
        taken_at=_select_precise_time(map(parse_timestamp, get_values("taken_at"))),
        usage_terms=get_first("usage_terms"),
        instructions=get_first("instructions"),
        license_url=get_first("license_url", WEB_ADDRESS),
        releases=" ".join(get_values("releases")),
        place=", ".join(clean_tags(get_values("place"))),
        rating=_parse_rating(get_first("rating")),
        subsecond=get_first("subsecond", SUBSECOND)[:6],
    )


def merge_metadata(*sources: Metadata) -> Metadata:
    """Take each field from the first of `sources` that has it, and the most precise `taken_at`."""
    values = {
        field.name: value
        for source in reversed(sources)
        for field in fields(Metadata)
        if (value := getattr(source, field.name)) != field.default
    }
    return replace(Metadata(**values), taken_at=_select_precise_time(source.taken_at for source in sources))


def _parse_tags(keywords: list[str], paths: list[str]) -> tuple[str, ...]:
    """Split `keywords`, which may be delimited lists, and hierarchical keyword `paths` ("Animals|Birds") into tags.

    A single comma ("Washington, D.C.") marks a list only if there is no other keyword.
    """
    max_commas = 0 if len(keywords) == 1 else 1
    parts: list[str] = []
    for text in keywords:
        parts += COMMA.split(text) if ";" not in text and len(COMMA.findall(text)) > max_commas else [text]
    user_keywords = (keyword for keyword in parts + paths if not INTERNAL_KEYWORD.match(keyword))
    return clean_tags(tag for keyword in user_keywords for tag in KEYWORD_SEPARATOR.split(keyword))


def _select_precise_time(times: Iterable[datetime | None]) -> datetime | None:
    """Return the first of `times`, or a later one that agrees with it and adds the seconds or the time of day."""
    best = None
    for time in filter(None, times):
        if best in (None, time.replace(second=0), time.replace(hour=0, minute=0, second=0)):
            best = time
    return best


def _parse_rating(text: str) -> int | None:
    with suppress(ValueError):
        if REJECTED <= (stars := float(text)) <= 5:
            return round(stars)
    return None
