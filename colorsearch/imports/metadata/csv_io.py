"""Reading and writing of spreadsheet-compatible CSV files."""

import csv
import io
import re
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from itertools import chain, islice
from operator import itemgetter

from extraction.metadata import clean_text
from extraction.metadata.encoding import DecodedText, decode_text

MAX_BYTES = 256 * 1024**2
SEPARATORS = ",;\t|"
HEADER_SEARCH_ROWS = 50
NON_ASCII_EXCERPT = re.compile(r".{0,30}?[^\x00-\x7f].{0,30}")
WORKBOOK_SIGNATURES = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")
END_MARK = "\ufdd0"  # A Unicode non-character, appended as a last row to detect an unclosed quote.

Columns = Mapping[str, Collection[str]]  # Alternative headings, by column name.


class InvalidCsvError(ValueError):
    """The file cannot be parsed. The message names the cause, and the line if there is one."""


class MissingColumnError(InvalidCsvError):
    """No row holds the required headings."""


@dataclass(frozen=True)
class CsvRow:
    """A row's line number, and the trimmed text of each known column that the file has."""

    line: int
    cells: dict[str, str]


def read_rows(
    content: bytes,
    columns: Columns,
    required: Collection[str],
    warn: Callable[[str], None],
    on_bad_row: Callable[[int, str], None] | None = None,
) -> list[CsvRow]:
    """Return the rows below the header that have a value in one of `columns`.

    The header is the first row that names every `required` column, in any order, case and spacing. Rows above it,
    unknown columns and repeated headers are ignored. A row with too many cells raises InvalidCsvError, or is passed to
    `on_bad_row(line, reason)`. `warn` is called once if the encoding was assumed and a cell depends on it.
    """
    text, assumed_encoding = _decode_csv(content)
    names = {_normalize_heading(heading): name for name, aliases in columns.items() for heading in (name, *aliases)}
    headers = [header for separator in SEPARATORS if (header := _find_header(text, separator, names, required))]
    if not headers:
        raise MissingColumnError(f"No header row names the column{'s' * (len(required) > 1)} {' and '.join(required)}.")
    separator, header_line, headings = max(headers, key=lambda header: len(_find_columns(header[2], names)))
    indices = dict(sorted(_find_columns(headings, names).items(), key=itemgetter(1)))
    rows, warning = [], ""
    for line, cells in _split_rows(text, separator):
        if line <= header_line or cells == headings:
            continue
        if any(cell.strip() for cell in cells[len(headings) :]):
            reason = f"has more cells than the header. Put quotes around text with {separator!r}."
            if not on_bad_row:
                raise InvalidCsvError(f"Line {line} {reason}")
            on_bad_row(line, f"The row {reason}")
            continue
        raw_cells = {name: cells[index] if index < len(cells) else "" for name, index in indices.items()}
        if assumed_encoding and not warning:
            warning = _build_encoding_warning(assumed_encoding, line, raw_cells.values())
        cleaned = {name: clean_text(cell) for name, cell in raw_cells.items()}
        if any(cleaned.values()):
            rows.append(CsvRow(line, cleaned))
    if warning:
        warn(warning)
    return rows


def iter_csv_lines(rows: Iterable[Iterable[object]]) -> Iterator[str]:
    """Yield CSV lines with a BOM, so that Excel reads UTF-8, and with formula-like cells escaped."""
    yield "\ufeff"
    for row in rows:
        line = io.StringIO()
        csv.writer(line).writerow(re.sub(r"^(?=\s*[=+\-@]|[\t\r])", "'", str(cell)) for cell in row)
        yield line.getvalue()


def _decode_csv(content: bytes) -> DecodedText:
    if len(content) > MAX_BYTES:
        raise InvalidCsvError(f"The file is larger than the limit of {MAX_BYTES // 1024**2} MB for a CSV.")
    if content.startswith(WORKBOOK_SIGNATURES):
        raise InvalidCsvError("This is a workbook, not a CSV file. Save it as CSV UTF-8.")
    try:
        return decode_text(content)
    except UnicodeDecodeError as error:
        raise InvalidCsvError(f"The file's UTF-16 is invalid at byte {error.start:,}. Save it as CSV UTF-8.") from error


def _build_encoding_warning(assumed_encoding: str, line: int, cells: Iterable[str]) -> str:
    """Return a warning that quotes the first non-ASCII text in `cells`, or "" if they are all ASCII."""
    if not (excerpt := NON_ASCII_EXCERPT.search("\n".join(cells))):
        return ""
    return (
        f"The file is not Unicode, so its encoding was assumed to be {assumed_encoding}. Line {line} then reads "
        f"{excerpt[0]!r}. If that is wrong, save the file as CSV UTF-8 and import it again, which corrects the values."
    )


def _split_rows(text: str, separator: str) -> Iterator[tuple[int, list[str]]]:
    """Yield each row's first line number and its cells."""
    reader = csv.reader(chain(io.StringIO(text, newline=None), [END_MARK]), delimiter=separator, skipinitialspace=True)
    line = 1
    with suppress(csv.Error):  # Raised for a cell of over 128 kB.
        for cells in reader:
            if cells == [END_MARK]:
                return
            if cells and cells[-1].endswith(END_MARK):
                break
            yield line, cells
            line = reader.line_num + 1
    raise InvalidCsvError(f"Line {line} opens a quote that is never closed, or has a cell that is far too long.")


def _find_header(
    text: str, separator: str, names: dict[str, str], required: Collection[str]
) -> tuple[str, int, list[str]] | None:
    with suppress(InvalidCsvError):  # With the wrong separator, quotes may be unbalanced.
        for line, cells in islice(_split_rows(text, separator), HEADER_SEARCH_ROWS):
            if _find_columns(cells, names).keys() >= set(required):
                return separator, line, cells
    return None


def _find_columns(headings: list[str], names: dict[str, str]) -> dict[str, int]:
    """Return the index of each known column. Of two headings for one column, the first in `names` wins."""
    keys = [_normalize_heading(heading) for heading in headings]
    return {name: keys.index(key) for key, name in reversed(names.items()) if key in keys}


def _normalize_heading(heading: str) -> str:
    return re.sub(r"[\W_]", "", clean_text(heading).casefold())
