"""Recursive listing of directories as entries."""

import os
import stat
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from colorsearch.imports.flickr import names
from colorsearch.imports.sources import entries, sidecars
from colorsearch.imports.sources.entries import READ_ERRORS, FileEntry, FileKind, SourceError, classify_name
from colorsearch.imports.sources.exclusions import LIBRARY_REASON, get_skip_reason, is_library, is_system_file
from colorsearch.library.storage.paths import to_disk_path, to_text

PathFilter = Callable[[Path], bool]
OnError = Callable[[str, str], None]  # Takes a location and the reason.
LOOP_REASON = "A link to a folder that holds this one."
NO_IMAGE_REASON = "A sidecar without its picture."


class _Listing(NamedTuple):
    path: Path
    file_names: list[str]
    skip_reason: str = ""


def walk_directory(root: Path, excluded: Path, on_error: OnError) -> Iterator[FileEntry]:
    """Yield the entries under `root` but not `excluded`, in name order. Follow links, visiting each directory once."""
    for listing in _walk_tree(root, excluded, on_error):
        yield from _iter_listing(listing, on_error)


def walk_paths(root: Path, paths: Collection[Path], excluded: Path, on_error: OnError) -> Iterator[FileEntry]:
    """Yield those entries of `walk_directory` that the changed or removed `paths` affect."""
    changed, ancestors = set(paths), {parent for path in paths for parent in path.parents}
    groups: dict[Path, set] = {}
    for path in paths:
        groups.setdefault(path.parent, set()).add(_get_group_name(path.name))

    def is_changed(path: Path) -> bool:
        return not changed.isdisjoint((path, *path.parents))

    for listing in _walk_tree(root, excluded, on_error, lambda path: path in ancestors or is_changed(path)):
        yield from _iter_listing(listing, on_error, None if is_changed(listing.path) else groups.get(listing.path, ()))


def count_files(root: Path, excluded: Path) -> int:
    """Count the files under `root`, except sidecars, which are normally part of their image's entry."""
    listings = _walk_tree(root, excluded, lambda *_: None)
    return sum(classify_name(name) != FileKind.SIDECAR for listing in listings for name in listing.file_names)


def build_file_entry(path: Path, in_export: bool) -> FileEntry:
    """Return the entry for `path` with its sidecars. For a raw file, this may be the entry of its JPEG."""
    entry = _make_entry(path, in_export)
    if entry.kind == FileKind.IMAGE:
        with suppress(OSError):  # The files of an unlistable directory may still be readable.
            group = _group_names(path.parent, path.parent.stat().st_mtime_ns).get(_get_group_name(path.name), [])
            for member in sidecars.group_entries(_iter_entries(path.parent, group, in_export, lambda *_: None)):
                if member.kind == FileKind.IMAGE and entry.location in (member.location, *member.raw_files):
                    return member
    return entry


def describe_error(error: Exception) -> str:
    """Return the report message for `error`, which is one of READ_ERRORS."""
    if isinstance(error, SourceError):
        return str(error)
    if isinstance(error, OSError) and error.strerror:
        return f"{error.strerror}."
    return f"The zip is damaged at this file ({error}). Download it again."


def _walk_tree(root: Path, excluded: Path, on_error: OnError, include: PathFilter | None = None) -> Iterator[_Listing]:
    visited, ancestors = {excluded.resolve()}, set(Path(os.path.realpath(root)).parents)
    siblings_by_path: dict[Path, list[str]] = {}  # For each pending directory, the names in its parent.
    walk = os.walk(
        root, onerror=lambda error: on_error(to_text(error.filename), describe_error(error)), followlinks=True
    )
    for directory, to_visit, file_names in walk:
        path, real_path, children = Path(directory), Path(directory).resolve(), to_visit + file_names
        subdirectories, to_visit[:] = sorted(to_visit), []
        siblings = siblings_by_path.pop(path, [])
        reason = get_skip_reason(directory, siblings, children) or get_skip_reason(str(real_path))
        if reason := LOOP_REASON if real_path in ancestors else reason:
            yield _Listing(path, [], reason)
        elif real_path in visited:
            continue
        elif is_library(children):
            on_error(to_text(path), LIBRARY_REASON)
        else:
            visited.add(real_path)
            subdirectories = [child for child in subdirectories if include is None or include(path / child)]
            to_visit += (child for child in subdirectories if not is_system_file(child) or get_skip_reason(child))
            siblings_by_path |= {path / name: children for name in to_visit}
            yield _Listing(path, sorted(name for name in file_names if not is_system_file(name)))


def _iter_listing(listing: _Listing, on_error: OnError, groups: Collection | None = None) -> Iterator[FileEntry]:
    if listing.skip_reason:
        yield entries.make_skipped_entry(to_text(listing.path), listing.skip_reason)
        return
    in_export = entries.is_export_directory(listing.path.parts + listing.path.resolve().parts, listing.file_names)

    def filter_names(file_names: list[str]) -> list[str]:
        return [name for name in file_names if groups is None or (groups and _get_group_name(name) in groups)]

    external: dict[str, FileEntry] = {}
    for sibling in _find_takeout_siblings(listing.path):
        json_names = filter_names([path.name for path in sibling.glob("*.json")])
        external |= {entry.location: entry for entry in _iter_entries(sibling, json_names, False, lambda *_: None)}
    local = _iter_entries(listing.path, filter_names(listing.file_names), in_export, on_error)
    for entry in sidecars.group_entries([*external.values(), *local]):
        if entry.location not in external:
            yield (
                replace(entry, kind=FileKind.SKIPPED, note=NO_IMAGE_REASON) if entry.kind == FileKind.SIDECAR else entry
            )


def _find_takeout_siblings(directory: Path) -> Iterator[Path]:
    """Yield the same album in separately extracted zips, such as "Takeout 2", which may have its JSON sidecars."""
    for part in directory.parents:
        if part.name.lower().startswith("takeout"):
            others = (other for other in sorted(part.parent.glob("[Tt]akeout*")) if other != part)
            yield from filter(os.path.isdir, (other / directory.relative_to(part) for other in others))


def _iter_entries(directory: Path, file_names: list[str], in_export: bool, on_error: OnError) -> Iterator[FileEntry]:
    for name in file_names:
        try:
            yield _make_entry(directory / name, in_export)
        except READ_ERRORS as error:
            on_error(to_text(directory / name), describe_error(error))


def _get_group_name(name: str) -> tuple[str, str]:
    return sidecars.get_group_name(to_text(name))


def _make_entry(path: Path, in_export: bool) -> FileEntry:
    status, location = path.stat(), to_text(path)
    if not stat.S_ISREG(status.st_mode):
        raise SourceError("This is not an ordinary file.")
    if location != str(path) and to_disk_path(location) != path:
        raise SourceError("Another file has the same name in another encoding. Rename one of them.")
    name = location.rpartition(os.sep)[2]
    in_export, open_file = in_export or names.is_original(name), lambda: path.open("rb")
    return FileEntry(
        location, name, classify_name(name), status.st_size, in_export, open_file, path, status.st_mtime_ns
    )


@lru_cache(maxsize=4)
def _group_names(directory: Path, _modified_ns: int) -> dict[tuple, list[str]]:
    """Return the file names in `directory` by sidecar group. Cached, as a shell glob may name thousands of them."""
    groups: dict[tuple, list[str]] = {}
    for path in directory.iterdir():
        groups.setdefault(_get_group_name(path.name), []).append(path.name)
    return groups
