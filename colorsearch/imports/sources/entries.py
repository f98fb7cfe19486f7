"""The entry type for a file in a directory, zip or upload, and its classification by name."""

import hashlib
import io
import re
import unicodedata
import zipfile
import zlib
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from enum import Enum, auto
from pathlib import Path
from typing import IO

from colorsearch.imports.flickr import names
from colorsearch.imports.sources.exclusions import EDITOR_BACKUP_REASON, is_editor_backup

VIDEO = re.compile(r"\.(mp4|mov|avi|m4v|3gp|3g2|mpe?g|wmv|mkv|webm|m2?ts|ogv|flv|mp)$", re.IGNORECASE)
CSV_NAME = re.compile(r"\.(csv|tsv)$", re.IGNORECASE)
# An XMP file, or a Takeout JSON file, which is named after its image or truncated to 46 characters.
SIDECAR = re.compile(
    r"\.xmp$|(\.(jpe?g|png|hei[cf]|avif|webp|gif|bmp|tiff?|dng|cr[23]|nef|arw|orf|raf|rw2|s)|\.su[a-z-]*|^.{46})"
    r"(\(\d+\))?\.json$",
    re.IGNORECASE,
)
AUXILIARY_NAME = re.compile(
    r"\.(aae|thm|lr[vf]|ctg|wav|gpx|pp3|arp|dop|on1|acr|co[stpf]|comask|cosessiondb|nksc|dr4|vrd|bib|exv|mie|pto"
    r"|lrcat(-\w+|\.lock)?|lrprev|db|ini|\w+_original|part|crdownload|tmp)$|^archive_browser\.html$",
    re.IGNORECASE,
)
AUXILIARY_REASON = "A camera's or another program's own file."


class FileKind(Enum):
    IMAGE = auto()  # The default. The content determines whether it is valid.
    VIDEO = auto()
    ZIP = auto()
    CSV = auto()
    SIDECAR = auto()  # In a listing, only a sidecar whose image is not in the same directory.
    SKIPPED = auto()  # A file or directory that is excluded for `skip_reason`.
    RECORD = auto()  # A Flickr export's photo_<ID>.json, with one photo's metadata.
    ALBUMS = auto()  # A Flickr export's albums.json.
    PROFILE = auto()  # A Flickr export's account_profile.json.
    OTHER_JSON = auto()


class SourceError(Exception):
    """A directory, zip or member is unreadable or exceeds a limit. The message is shown in the report."""


READ_ERRORS = (OSError, EOFError, zipfile.BadZipFile, zlib.error, SourceError)


@dataclass(frozen=True)
class FileEntry:
    """A file to import. `location` is only for reports and CSV matching; `path` is set if the file is on disk."""

    location: str
    name: str
    kind: FileKind
    size: int
    in_export: bool  # True if the file belongs to a Flickr export.
    open: Callable[[], IO[bytes]]
    path: Path | None = None
    modified_ns: int = 0
    note: str = ""  # Overrides the default `skip_reason`.
    sidecars: tuple[FileEntry, ...] = ()  # In order of precedence.
    raw_files: tuple[str, ...] = ()  # The locations of the raw files that this JPEG represents.

    def read_bytes(self, max_bytes: int, message: str = "") -> bytes:
        """Return the content, or raise SourceError with `message` or a default if it exceeds `max_bytes`."""
        if self.size > max_bytes:
            default = f"The file is larger than the limit of {max_bytes // 1024**2} MB for its kind."
            raise SourceError(message or default)
        with self.open() as stream:
            return stream.read(max_bytes)

    @property
    def locations(self) -> tuple[str, ...]:
        """The entry's `location`, followed by those of its raw files."""
        return self.location, *self.raw_files

    @property
    def skip_reason(self) -> str:
        """The reason to report if `kind` is SKIPPED. It is never empty, even for other kinds."""
        return self.note or (EDITOR_BACKUP_REASON if is_editor_backup(self.name) else AUXILIARY_REASON)

    @property
    def sidecar_stamp(self) -> str:
        """A hash that changes when a sidecar on disk is added, removed or modified."""
        state = [(sidecar.name, sidecar.size, sidecar.modified_ns) for sidecar in self.sidecars]
        return hashlib.blake2s(repr(state).encode(), digest_size=16).hexdigest() if state else ""


def classify_name(name: str) -> FileKind:
    """Return the kind of file that `name` indicates, or IMAGE if it matches no pattern."""
    if is_editor_backup(name):
        return FileKind.SKIPPED
    if name.lower().endswith(".json"):
        patterns = {FileKind.RECORD: names.RECORD, FileKind.ALBUMS: names.ALBUMS, FileKind.PROFILE: names.PROFILE}
        other = FileKind.SIDECAR if SIDECAR.search(name) else FileKind.OTHER_JSON
        return next((kind for kind, pattern in patterns.items() if pattern.fullmatch(name)), other)
    if name.lower().endswith(".zip"):
        return FileKind.ZIP
    if name.lower().endswith((".jpg", ".jpeg", ".png")):
        return FileKind.IMAGE
    patterns = {
        FileKind.VIDEO: VIDEO,
        FileKind.CSV: CSV_NAME,
        FileKind.SIDECAR: SIDECAR,
        FileKind.SKIPPED: AUXILIARY_NAME,
    }
    return next((kind for kind, pattern in patterns.items() if pattern.search(name)), FileKind.IMAGE)


def make_memory_entry(location: str, content: bytes) -> FileEntry:
    name = location.rpartition("/")[2]
    return FileEntry(location, name, classify_name(name), len(content), False, lambda: io.BytesIO(content))


def make_skipped_entry(location: str, reason: str) -> FileEntry:
    return FileEntry(location, location.rpartition("/")[2], FileKind.SKIPPED, 0, False, io.BytesIO, note=reason)


def is_export_directory(path_parts: Iterable[str], file_names: Iterable[str]) -> bool:
    """Return True if `path_parts` include the name of a Flickr export archive, or `file_names` a photo_<ID>.json."""
    return any(map(names.is_part, path_parts)) or any(map(names.RECORD.fullmatch, file_names))


def fold_path(path: str) -> str:
    """Normalise the case, Unicode form and separators of `path`, for comparison across platforms."""
    return unicodedata.normalize("NFC", path).casefold().replace("\\", "/")


def get_name_key(path: str) -> str:
    """Return the folded base name of `path`, without its extension."""
    return fold_path(path).rpartition("/")[2].rsplit(".", 1)[0][:255]
