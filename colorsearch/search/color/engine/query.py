"""The colour query, and the parser of its syntax, which the page, the API and the command line share."""

import re
from difflib import get_close_matches
from functools import cached_property, lru_cache
from typing import Annotated, Literal, NamedTuple

from PIL import ImageColor
from pydantic import BaseModel, ConfigDict, Field, StringConstraints, ValidationInfo, field_validator

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.names import (
    SHADE_NAMES,
    get_color_name,
    get_vocabulary,
    get_word_indices,
    normalize_spelling,
)

Rgb = tuple[int, int, int]
ColorText = Annotated[str, StringConstraints(max_length=80)]

MAX_COLORS = 8
NOT_A_WORD = -1  # The `word_index` of a shade.
CSS_NAMES = tuple(ImageColor.colormap)
REGION_NAMES = ("top", "bottom", "left", "right", "center")
SHARE_TOLERANCE = 0.01  # Shares may total this much over 1.
_PERCENT_PATTERN = r"\s*([0-9]+(?:[.,][0-9]*)?|\.[0-9]+)\s*%?\s*"
_SHARE_PATTERN = re.compile(f"{_PERCENT_PATTERN}(?:[-–]{_PERCENT_PATTERN})?")


class Color(NamedTuple):
    """A colour word, which covers many colours, or a single shade."""

    rgb: Rgb  # For a word, its prototype.
    word_index: int = NOT_A_WORD  # In the vocabulary.

    @property
    def is_word(self) -> bool:
        return self.word_index != NOT_A_WORD

    @property
    def hex(self) -> str:
        return f"#{bytes(self.rgb).hex()}"

    @property
    def name(self) -> str:
        return get_vocabulary().words[self.word_index] if self.is_word else get_color_name(self.hex)

    @property
    def spelling(self) -> str:
        """The colour in query syntax."""
        return self.name if self.is_word else self.hex[1:]

    def to_swatch(self) -> dict:
        return {"hex": self.hex, "name": self.name}


class ColorTerm(NamedTuple):
    """One requested colour of a query. Shares are fractions of the image."""

    color: Color
    share: float | None = None  # For a range, its midpoint.
    share_range: tuple[float, float] | None = None
    region: str | None = None


def get_word_color(word_index: int) -> Color:
    return Color(tuple(get_vocabulary().prototypes[word_index].tolist()), word_index)


def parse_color(text: str) -> Color:
    """Parse a colour word or a shade. Raise ValueError, with spelling suggestions, if `text` is neither."""
    word_index = get_word_indices().get(normalize_spelling(text))
    if word_index is not None:
        return get_word_color(word_index)
    if rgb := parse_shade(text):
        return Color(rgb)
    names = [
        *get_vocabulary().words,
        *SHADE_NAMES,
        *(name for name in CSS_NAMES if normalize_spelling(name) not in get_word_indices()),
    ]
    spellings = {normalize_spelling(name): name for name in names}
    suggestions = get_close_matches(normalize_spelling(text), spellings, 2, 0.7)
    hint = f" Did you mean {' or '.join(spellings[suggestion] for suggestion in suggestions)}?" if suggestions else ""
    raise ValueError(f"{text!r} is not a colour.{hint} Use a word (sky blue), hex (ff7f50) or rgb(255, 127, 80).")


def parse_shade(text: str) -> Rgb | None:
    """Parse hex, rgb() or the name of a single shade. Return None if `text` is none of these."""
    normalized = re.sub(r"(?<=[\d%])\s+(?=\d)", ",", text.strip().lower())  # rgb(1 2 3)
    name = normalize_spelling(text)
    normalized = SHADE_NAMES.get(name, name) if name.isalpha() else "".join(normalized.split())
    try:
        rgb = ImageColor.getrgb(f"#{normalized}" if re.fullmatch("[0-9a-f]{3}|[0-9a-f]{6}", normalized) else normalized)
    except ValueError:
        return None
    return rgb if len(rgb) == 3 and all(0 <= channel <= 255 for channel in rgb) else None


def split_term(text: str) -> tuple[str, str, str]:
    """Split COLOR[:SHARE][@REGION] into those three parts. The last two keep their separator, or are empty."""
    rest, at_sign, region = text.partition("@")
    color, colon, share = rest.partition(":")
    return color, colon + share, at_sign + region


@lru_cache(maxsize=64)  # A search with no full match tries many variants of the same few words.
def parse_term(text: str) -> ColorTerm:
    """Parse COLOR, then optionally :SHARE or :MIN-MAX in percent, then optionally @REGION."""
    color_text, share_text, region_text = split_term(text)
    color, region = parse_color(color_text), region_text[1:].strip().lower().replace("centre", "center")
    if region_text and region not in REGION_NAMES:
        raise ValueError(f"{text!r} has an unknown place. Use one of: {', '.join(REGION_NAMES)}.")
    if not share_text:
        return ColorTerm(color, region=region or None)
    match = _SHARE_PATTERN.fullmatch(share_text[1:])
    shares = [float(number.replace(",", ".")) / 100 for number in match.groups() if number] if match else []
    if not shares or not 1e-5 < shares[-1] <= 1 or (len(shares) == 2 and shares[0] >= shares[1]):
        raise ValueError(f"{text!r} has a bad share. Use a percentage above 0 and up to 100 (:40) or a range (:1-5).")
    share_range = (shares[0], shares[1]) if len(shares) == 2 else None
    return ColorTerm(color, sum(shares) / len(shares), share_range, region or None)


def distribute_shares(terms: list[ColorTerm]) -> list[ColorTerm]:
    """Return `terms` with the unclaimed share divided among those without one. Raise ValueError if none is left."""
    min_total = sum(term.share_range[0] if term.share_range else term.share or 0 for term in terms)
    implicit_count = sum(term.share is None for term in terms)
    if min_total > 1 + SHARE_TOLERANCE:
        raise ValueError(f"The shares add up to {min_total:.0%}. Lower them to 100% or less.")
    if implicit_count and min_total > 1 - 1e-6:
        raise ValueError("The shares add up to 100%, which leaves nothing for the colours without one.")
    default_share = max(1 - sum(term.share or 0 for term in terms), (1 - min_total) / 4) / max(implicit_count, 1)
    resolved = [
        term
        if term.share
        else term._replace(share=min(default_share, constants.MAX_DEFAULT_REGION_SHARE if term.region else 1))
        for term in terms
    ]
    # A repeated colour has its pixels divided evenly, so each occurrence requests the mean of their shares.
    duplicates = [
        [other.share or 0 for other in resolved if other._replace(share=term.share) == term] for term in resolved
    ]
    return [term._replace(share=sum(shares) / len(shares)) for term, shares in zip(resolved, duplicates, strict=True)]


class NamedColor(BaseModel):
    hex: str
    name: str = Field(description="What people call it.")


class Exclusions(BaseModel):
    model_config = ConfigDict(populate_by_name=True)

    without: list[ColorText] = Field(
        [], alias="not", max_length=MAX_COLORS, description="Leave out photos with a noticeable amount of a colour."
    )
    tolerance: Literal["strict", "normal", "loose"] = Field("normal", description="How close a colour must be.")

    @field_validator("without")
    @classmethod
    def _validate_exclusions(cls, texts: list[str]) -> list[str]:
        for text in texts:
            parse_color(text)
        return texts

    @cached_property
    def excluded(self) -> list[Color]:
        return [parse_color(text) for text in self.without]


class ColorOptions(Exclusions):
    """The options that apply both to requested colours and to those of a query image."""

    favor: Literal["balanced", "accuracy", "abundance"] = Field(
        "balanced", description="Prefer the exact shade, or more of a similar one."
    )
    background: Literal["include", "ignore"] = Field(
        "include", description="With `ignore`, shares are of the subject, without a plain backdrop."
    )


class ColorQuery(ColorOptions):
    c: list[ColorText] = Field(
        [],
        max_length=MAX_COLORS,
        description="A colour word (`sky blue`) or one shade (hex or rgb()), then optionally `:40` or `:1-5` percent, "
        "then `@top`, `@bottom`, `@left`, `@right` or `@center`. Without any, photos are listed newest first.",
    )
    rank: Literal["match", "score"] = Field("match", description="By palette match, or first by the scan's score.")

    @field_validator("c")
    @classmethod
    def _validate_terms(cls, texts: list[str], info: ValidationInfo) -> list[str]:
        excluded = {parse_color(text) for text in info.data.get("without", ())}
        for term in distribute_shares([parse_term(text) for text in texts]):
            if term.color in excluded:
                raise ValueError(f"{term.color.spelling} is both asked for and excluded. Leave out one of the two.")
        return texts

    @cached_property
    def terms(self) -> list[ColorTerm]:
        return distribute_shares([parse_term(text) for text in self.c])

    @cached_property
    def has_words(self) -> bool:
        return any(term.color.is_word for term in self.terms)

    @cached_property
    def is_hard_to_estimate(self) -> bool:
        """Whether cost estimates are unreliable: a whole palette, or limits on amounts, regions or shades."""
        constrained = len(self.c) > constants.MAX_EASY_COLORS or any(
            term.share_range or term.region for term in self.terms
        )
        return (
            constrained
            or self.favor == "accuracy"
            or sum(term.share or 0 for term in self.terms) < constants.MIN_EASY_TOTAL_SHARE
        )
