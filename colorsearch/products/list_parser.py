"""Parsing of product lists: a CSV file, or one directory per product. Does not use Django."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from colorsearch.imports.metadata.csv_io import MAX_BYTES, InvalidCsvError, read_rows
from colorsearch.imports.sources.directory_scanner import build_file_entry, describe_error, walk_directory
from colorsearch.imports.sources.entries import READ_ERRORS, FileEntry, FileKind, SourceError
from colorsearch.imports.sources.exclusions import is_system_file
from colorsearch.imports.sources.zips import open_zip
from colorsearch.library.storage.paths import to_disk_path
from colorsearch.paths import get_home
from extraction.metadata import clean_line

COLUMNS = {
    "path": ("file", "filename", "file path", "image", "image path", "picture", "photo"),
    "product": ("product name", "name", "label"),
    "code": ("product code", "sku", "ean", "gtin", "upc", "barcode"),
    "link": ("url", "product link", "product url"),
}

# Names of subdirectories that group one product's images, and are not part of its name.
GROUPING_DIRECTORY = re.compile(
    r"(front|back|rear|side|left|right|top|bottom|shelf|barcode|packshot|picture|photo|image|img|original|jpe?g|png"
    r"|large|small|web|train|test|reference)s?[ _-]?\d*",
    re.IGNORECASE,
)

RejectFn = Callable[[str, str], None]  # Receives the location of each unusable row or file, and the reason.
WarnFn = Callable[[str], None]  # Receives each warning about a list that is used nevertheless.
Parts = tuple[str, ...]  # The components of a path.


class ProductListError(ValueError):
    """No product can be imported from the list."""


@dataclass(frozen=True)
class ProductItem:
    location: str  # The line or the file, for reports.
    product: str
    image: FileEntry | None  # None if the row only sets a code or link.
    code: str = ""
    link: str = ""
    is_encoding_assumed: bool = False  # The list is not Unicode, so `product` may be misdecoded.


@contextmanager
def open_items(path: Path, reject: RejectFn, warn: WarnFn) -> Iterator[list[ProductItem]]:
    """Yield the items of the CSV file, directory or zip at `path`. Images can be opened until the block exits."""
    with ExitStack() as stack:
        if path.is_dir():
            entries = walk_directory(path, get_home(), reject)
            files = {Path(entry.location).relative_to(path).parts: entry for entry in entries}
            yield parse_items(files, reject, warn)
            return
        with _convert_errors(str(path)):
            entry = build_file_entry(path, in_export=False)
        if entry.kind is FileKind.ZIP:
            yield parse_items(open_zip_members(entry, stack), reject, warn)
        else:
            yield _parse_csv(entry, partial(_find_file, path.parent), reject, warn)


def parse_items(
    files: Mapping[Parts, FileEntry], reject: RejectFn, warn: WarnFn, sheet: FileEntry | None = None
) -> list[ProductItem]:
    """Return the items listed in `sheet`, else in the only CSV among `files`, else named by their directories."""
    files = {
        parts: entry
        for parts, entry in files.items()
        if not any(map(is_system_file, parts)) and entry.kind not in (FileKind.SKIPPED, FileKind.SIDECAR)
    }
    sheets = {parts: entry for parts, entry in files.items() if entry.kind is FileKind.CSV}
    if sheet:
        return _parse_csv(sheet, _build_finder(files, ()), reject, warn)
    if len(sheets) > 1:
        names = ", ".join(entry.name for entry in list(sheets.values())[:5])
        raise ProductListError(f"There are several CSV files ({names}). Give the one to use as the list.")
    for parts, entry in sheets.items():
        return _parse_csv(entry, _build_finder(files, parts[:-1]), reject, warn)
    items, products = [], _derive_names({parts[:-1] for parts in files if len(parts) > 1})
    for parts, entry in files.items():
        if len(parts) > 1:
            items.append(ProductItem("/".join(parts), products[parts[:-1]], entry))
        else:
            reject(entry.name, "It is in no product's folder, and there is no CSV to name its product.")
    return items


def open_zip_members(archive: FileEntry, stack: ExitStack) -> dict[Parts, FileEntry]:
    with _convert_errors(archive.name):
        members = stack.enter_context(open_zip(stack.enter_context(archive.open()), archive))
    return {split_path(member.location.removeprefix(archive.location)): member for member in members}


def split_path(path: str) -> Parts:
    return tuple(part for part in re.split(r"[/\\]", path) if part not in ("", "."))


def _derive_names(directories: set[Parts]) -> dict[Parts, str]:
    """Name a product for each directory: Oatly/front is Oatly, but Oatly/Milk and Valio/Milk use both parts."""
    name_parts = {
        path: tuple(clean_line(part) for part in path if not GROUPING_DIRECTORY.fullmatch(part)) or path[-1:]
        for path in directories
    }
    keys_by_leaf = defaultdict(set)
    for parts in name_parts.values():
        keys_by_leaf[_fold_case(parts)[-1]].add(_fold_case(parts))

    def build_name(parts: Parts) -> str:
        others = keys_by_leaf[_fold_case(parts)[-1]] - {_fold_case(parts)}
        lengths = (n for n in range(1, len(parts)) if all(other[-n:] != _fold_case(parts)[-n:] for other in others))
        return " ".join(parts[-next(lengths, len(parts)) :])

    return {path: build_name(parts) for path, parts in name_parts.items()}


def _parse_csv(
    sheet: FileEntry, find_entry: Callable[[str], FileEntry], reject: RejectFn, warn: WarnFn
) -> list[ProductItem]:
    def reject_line(line: int, reason: str) -> None:
        reject(f"{sheet.name}, line {line}", reason)

    warnings: list[str] = []
    with _convert_errors(sheet.name), sheet.open() as file:
        rows = read_rows(file.read(MAX_BYTES + 1), COLUMNS, ("path", "product"), warnings.append, reject_line)
    for warning in warnings:
        warn(f"{sheet.name}: {warning}")
    items = []
    for row in rows:
        path, code, link = (row.cells.get(name, "") for name in ("path", "code", "link"))
        if not (product := clean_line(row.cells["product"])):
            reject_line(row.line, "The row names no product.")
        elif not (path or code or link):
            reject_line(row.line, "The row has no path of a picture.")
        else:
            location = f"{sheet.name}, line {row.line} ({path or product})"
            try:
                image = find_entry(path) if path else None
                items.append(ProductItem(location, product, image, clean_line(code), link, bool(warnings)))
            except READ_ERRORS as error:
                reject(location, describe_error(error))
    return items


def _find_file(directory: Path, listed_path: str) -> FileEntry:
    path = to_disk_path(directory / listed_path)
    return build_file_entry(
        path if path.exists() else to_disk_path(directory / listed_path.replace("\\", "/")), in_export=False
    )


def _build_finder(files: Mapping[Parts, FileEntry], base: Parts) -> Callable[[str], FileEntry]:
    """Return a function that finds a listed path in `files` by suffix, as browsers send only the end of a path."""
    by_name = defaultdict(list)
    for parts, entry in files.items():
        by_name[_fold_case(parts)[-1]].append((_fold_case(parts), entry))

    def find_entry(listed_path: str) -> FileEntry:
        target = _fold_case(split_path(listed_path)) or ("",)
        candidates = by_name[target[-1]]
        matches = [entry for key, entry in candidates if key == _fold_case(base) + target]
        matches = matches or [entry for key, entry in candidates if key[-len(target) :] == target[-len(key) :]]
        if len(matches) != 1:
            raise SourceError("Several files have this name." if matches else "No such file came with the list.")
        return matches[0]

    return find_entry


def _fold_case(parts: Sequence[str]) -> Parts:
    return tuple(clean_line(part).casefold() for part in parts)


@contextmanager
def _convert_errors(name: str) -> Iterator[None]:
    try:
        yield
    except InvalidCsvError as error:
        raise ProductListError(f"{name}: {error}") from error
    except READ_ERRORS as error:
        raise ProductListError(f"{name}: {describe_error(error)}") from error
