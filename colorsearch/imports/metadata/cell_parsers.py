"""Parsers for the cells of a metadata CSV, tolerant of manual entry and spreadsheet formatting."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import Any, NamedTuple

from dateutil.parser import parse

from colorsearch.imports.metadata.csv_io import CsvRow, read_rows
from colorsearch.library.fields import FIELDS, URL_REGEX
from extraction.metadata import REJECTED, clean_line, clean_tags, parse_timestamp

COLUMNS = {
    "file": ("filename", "path", "file path", "source file", "original filename", "image", "photo"),
    **{name: field.headings for name, field in FIELDS.items()},
}
SHORT_DATE = re.compile(r"(\d\d?)([./-])(\d\d?)\2\d{4}")
WITH_YEAR = re.compile(r"(?!\d{4}).*\b\d{4}\b")  # A four-digit year that is not at the start.
# A spreadsheet's serial date: days since DAY_ZERO. Five digits span 1927 to 2173, and are never a year.
DAY_COUNT, DAY_ZERO = re.compile(r"\d{5}([.,]\d+)?"), datetime(1899, 12, 30)
RATING = re.compile(r"([0-5]|-1)([.,]0*)?( ?stars?)?|(?P<stars>[*★]{1,5})☆*|(?P<rejected>reject(ed)?)", re.IGNORECASE)


class InvalidRowError(ValueError):
    """A row has an invalid cell, or does not match exactly one photo."""


class MetadataRow(NamedTuple):
    line: int
    file: str
    values: dict[str, Any] | InvalidRowError


def parse_rows(content: bytes, warn: Callable[[str], None]) -> Iterator[MetadataRow]:
    """Return an iterator over the rows that have metadata. InvalidCsvError is raised before iteration."""
    rows = read_rows(content, COLUMNS, ["file"], warn)
    day_first = _infer_day_first(rows)
    return (_parse_row(row, day_first) for row in rows if any(row.cells[name] for name in row.cells.keys() - {"file"}))


def split_tags(text: str) -> list[str]:
    """Split `text` at semicolons, bars and newlines if it has any, so that tags may contain commas; else at commas."""
    return list(clean_tags(re.split("[;|\n]" if re.search("[;|\n]", text) else ",", text)))


def _parse_row(row: CsvRow, day_first: set[bool]) -> MetadataRow:
    try:
        return MetadataRow(row.line, row.cells["file"], _parse_cells(row, day_first))
    except InvalidRowError as error:
        return MetadataRow(row.line, row.cells["file"], error)


def _parse_cells(row: CsvRow, day_first: set[bool]) -> dict[str, Any]:
    """Return the parsed values of the non-empty cells of `row`, by Photo field."""
    cells = {name: text for name, text in row.cells.items() if text and name != "file"}
    values: dict[str, Any] = {key: text if FIELDS[key].multiline else clean_line(text) for key, text in cells.items()}
    if "tags" in cells:
        values["tags"] = split_tags(cells["tags"])
    for name, label in (("link", "link"), ("license_url", "licence's address")):
        if name in cells and not URL_REGEX.fullmatch(cells[name]):
            raise InvalidRowError(f"The {label} is not a web address of up to 500 characters.")
    if "rating" in cells:
        values["rating"] = _parse_rating(cells["rating"])
    if "taken_at" in cells:
        values["taken_at"] = _parse_date(cells["taken_at"], day_first).replace(tzinfo=UTC).isoformat()
    return values


def _infer_day_first(rows: list[CsvRow]) -> set[bool]:
    """Return the possible `dayfirst` values for dates like 01/02/2020: both, unless another date settles the order."""
    dates = filter(None, (SHORT_DATE.match(row.cells.get("taken_at", "")) for row in rows))
    orders = set()
    for first, separator, second in (date.groups() for date in dates):
        if int(first) > 12 or int(second) > 12 or separator == ".":
            orders.add(int(second) <= 12)
    return orders or {True, False}


def _parse_date(text: str, day_first: set[bool]) -> datetime:
    if DAY_COUNT.fullmatch(text):
        return DAY_ZERO + timedelta(seconds=round(float(text.replace(",", ".")) * 86400))
    if year_first := parse_timestamp(text.replace("/", "-")):
        return year_first
    with suppress(ValueError, OverflowError):
        dates = {parse(text, default=datetime.min, ignoretz=True, dayfirst=order) for order in day_first}
        if len(dates) == 1 and WITH_YEAR.match(text):
            return dates.pop()
    raise InvalidRowError(f"Write the date {text!r} as year-month-day.")


def _parse_rating(text: str) -> int:
    if not (rating := RATING.fullmatch(text.replace("−", "-").lstrip("'"))):
        raise InvalidRowError(f"Write the rating {text!r} as 0 to 5, or -1 for a rejected photo.")
    return REJECTED if rating["rejected"] else int(rating[1] or len(rating["stars"]))
