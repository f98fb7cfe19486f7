"""Grouping of an image with its sidecars and raw files, and reading of sidecar metadata."""

import hashlib
import re
import unicodedata
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import time
from typing import Any

from colorsearch.imports.sources.entries import READ_ERRORS, FileEntry, FileKind, SourceError, fold_path
from colorsearch.library.file_metadata import to_photo_values
from extraction.decoding import UnreadableImageError
from extraction.metadata import Metadata, merge_metadata, read_metadata, read_takeout, read_xmp

RAW_EXTENSION = r"\.(?:cr[23w]|nef|nrw|arw|sr[2fw]|dng|orf|raf|rw[2l]|raw|pef|iiq|3fr|fff|x3f|erf|mos|mrw|kdc|dcr|mef)"
RAW = re.compile(f".*{RAW_EXTENSION}")
JPEG_EXTENSIONS = (".jpg", ".jpeg")
MAX_SIDECAR_BYTES = 32 * 1024**2  # Lightroom's masks can take several megabytes.
TOO_LARGE = f"The sidecar is larger than the limit of {MAX_SIDECAR_BYTES // 1024**2} MB."

# Takeout truncates JSON file names, puts a copy's number last, and writes no JSON for an edited image.
TAKEOUT_LENGTH, TAKEOUT_SUFFIX = 46, ".supplemental-metadata"
EDITED = "-(?:edited|bearbeitet|modifié|editado|editada|modificato|bewerkt|edytowane|redigerad|redigert|編集済み)"
TAKEOUT_IMAGE = re.compile(rf"(?P<stem>.*?)(?:{EDITED})?(?P<number>\(\d+\))?(?P<ending>\.[^.]*)?", re.DOTALL)
TAKEOUT_PART = re.compile(r"^(?:.*/)?takeout(?: \(?\d+\)?)?/")
GOOGLE_PHOTOS = re.compile(r"(^|/)takeout[^/]*/(google [^/]+|[^/]+ google)/")  # In any language.
EXTENSION = re.compile(r"[a-z][a-z0-9]{0,3}|3fr|su[a-z-]*|")


def group_entries(entries: Iterable[FileEntry]) -> Iterator[FileEntry]:
    """Return the `entries` of one directory, with each image's sidecars and raw files attached to its entry."""
    entries = list(entries)
    sidecars = {fold_path(entry.name): entry for entry in entries if _may_be_sidecar(entry)}
    images = [(fold_path(entry.name), entry) for entry in entries if entry.kind == FileKind.IMAGE]
    jpegs = {_get_stem(name): entry for name, entry in images if name.endswith(JPEG_EXTENSIONS)}
    raw_files: dict[str, list[FileEntry]] = {}
    for name, entry in images:
        if RAW.fullmatch(name) and _get_stem(name) in jpegs:
            raw_files.setdefault(_get_stem(name), []).append(entry)

    changed: dict[str, FileEntry] = {}
    for name, image in images if sidecars or raw_files else ():
        raws = raw_files.get(_get_stem(name), [])
        if image in raws:
            note = f"The raw file of {jpegs[_get_stem(name)].name}."
            changed[image.name] = replace(image, kind=FileKind.SKIPPED, note=note)
            continue
        raws = raws if name.endswith(JPEG_EXTENSIONS) else []
        names = dict.fromkeys(sidecar for file in (image, *raws) for sidecar in _list_sidecar_names(file.name))
        matches = tuple(sidecars[sidecar] for sidecar in names if sidecar in sidecars)
        changed[image.name] = replace(image, sidecars=matches, raw_files=tuple(raw.location for raw in raws))
    attached = {sidecar.name for image in changed.values() for sidecar in image.sidecars}
    return (changed.get(entry.name, entry) for entry in entries if entry.name not in attached)


def _list_sidecar_names(image: str) -> list[str]:
    """Return the possible folded sidecar names for the file name `image`, in order of precedence."""
    name = fold_path(image)
    parts = TAKEOUT_IMAGE.fullmatch(name)
    assert parts
    titles = [(name, ""), (parts["stem"] + (parts["ending"] or ""), parts["number"] or "")]
    takeout = [
        f"{text[:length]}{number}.json"
        for title, number in titles
        for text in (title + TAKEOUT_SUFFIX, title, _get_stem(title) + TAKEOUT_SUFFIX, _get_stem(title))
        for length in (None, TAKEOUT_LENGTH)
    ]
    return [f"{name}.xmp", f"{_get_stem(name)}.xmp", *takeout]


def is_sidecar_of(sidecar: str, image: str) -> bool:
    """Return True if the name `sidecar` matches the name `image`. A raw file's sidecar also matches its JPEG."""
    names = {fold_path(sidecar), re.sub(rf"{RAW_EXTENSION}\.xmp$", ".xmp", fold_path(sidecar))}
    return not names.isdisjoint(_list_sidecar_names(image))


def get_group_name(name: str) -> tuple[str, str]:
    """Return what an image's name shares with its sidecars': the folded stem, and a copy number such as "(2)"."""
    folded = re.sub(EDITED, "", fold_path(name))
    numbers = re.findall(r"\(\d+\)", folded)
    stem = _strip_extensions(_strip_extensions(re.sub(r"\(\d+\)", "", folded))[:TAKEOUT_LENGTH])
    return stem, "".join(numbers)


def compute_group_key(location: str) -> str:
    """Return a hash of `location` that an image shares with its sidecars and raw files, and with few other files."""
    key = get_directory_key(location), get_group_name(location.rpartition("/")[2])
    return hashlib.blake2s(repr(key).encode(), digest_size=16).hexdigest()


def get_directory_key(location: str) -> str:
    """Return the folded directory of `location`, relative to its zip if any, and equal across Takeout parts."""
    return TAKEOUT_PART.sub("takeout/", fold_path(location).rpartition(".zip/")[2]).rpartition("/")[0]


def is_from_google_photos(location: str) -> bool:
    return bool(GOOGLE_PHOTOS.search(unicodedata.normalize("NFKC", fold_path(location))))  # Some have a no-break space.


def read_sidecar(name: str, content: bytes) -> Metadata:
    try:
        return read_xmp(content) if name.lower().endswith(".xmp") else read_takeout(content)
    except ValueError as error:
        raise SourceError(f"The sidecar is damaged ({error}).") from error


def read_content(sidecar: FileEntry) -> bytes:
    return sidecar.read_bytes(MAX_SIDECAR_BYTES, TOO_LARGE)


def read_values(image: FileEntry) -> tuple[dict[str, Any], str]:
    """Return the sidecar metadata of `image` by Photo field, and a report remark about unreadable sidecars."""
    if not image.sidecars:
        return {}, ""
    parsed, errors = [], []
    for sidecar in image.sidecars:
        try:
            parsed.append(read_sidecar(sidecar.name, read_content(sidecar)))
        except READ_ERRORS as error:
            errors.append(f"{sidecar.name} was left out: {getattr(error, 'strerror', None) or error}")
    metadata = merge_metadata(*parsed)
    if metadata.taken_at and metadata.taken_at.time() == time.min:  # A date alone must not discard the EXIF time.
        with suppress(UnreadableImageError), image.open() as stream:
            metadata = merge_metadata(metadata, Metadata(taken_at=read_metadata(stream).taken_at))
    return to_photo_values(metadata), " ".join(errors)


def _may_be_sidecar(entry: FileEntry) -> bool:
    """Return True for a sidecar, or any JSON file in a Takeout, where IMG_1.json may describe IMG_1.jpg."""
    return entry.kind == FileKind.SIDECAR or (entry.kind == FileKind.OTHER_JSON and "takeout" in entry.location.lower())


def _get_stem(name: str) -> str:
    return name.rpartition(".")[0] or name


def _strip_extensions(name: str) -> str:
    parts = name.split(".")
    while len(parts) > 1 and EXTENSION.fullmatch(parts[-1]):
        parts.pop()
    return ".".join(parts)
