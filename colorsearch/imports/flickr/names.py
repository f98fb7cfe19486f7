"""Parsing of a Flickr export's file names. Only base names are used, as parts may be renamed or zipped again."""

import re
from collections.abc import Iterable
from itertools import groupby

COPY_SUFFIX = r"(?: ?\(\d+\)| \d+| - Copy| copy)*"  # The suffix that browsers and file managers give a duplicate.
EXTENSION = r"(?:\.\w{2,4})?"

RECORD = re.compile(rf"photo_[0-9]+{COPY_SUFFIX}\.json", re.IGNORECASE)
ALBUMS = re.compile(rf"albums{COPY_SUFFIX}\.json", re.IGNORECASE)
PROFILE = re.compile(rf"account_profile{COPY_SUFFIX}\.json", re.IGNORECASE)
MEDIA_PART = re.compile(rf"data-download-([0-9]{{1,5}}){COPY_SUFFIX}(?:\.zip)?", re.IGNORECASE)
DATA_PART = re.compile(rf"[0-9]{{17}}_[0-9a-f]{{12}}(?:_part([0-9]{{1,5}}))?{COPY_SUFFIX}(?:\.zip)?", re.IGNORECASE)
PART_KINDS = {"media": MEDIA_PART, "account data": DATA_PART}

ORIGINAL = re.compile(rf"(?:(?:.*_)?[0-9]{{5,20}}|[0-9]{{5,20}}_[0-9a-f]{{10}})_o{COPY_SUFFIX}{EXTENSION}", re.I | re.S)
STEM = re.compile(rf"(.*?)(?:_o)?{COPY_SUFFIX}{EXTENSION}", re.IGNORECASE | re.DOTALL)
PHOTO_ID = re.compile(r"[0-9]{1,20}")
ID_IN_NAME = re.compile(r"[1-9][0-9]{4,19}")  # Excludes camera counters such as 0001.
ID_AND_SECRET = re.compile(r"([1-9][0-9]{4,19})_[0-9a-f]{10}")


def is_part(name: str) -> bool:
    """Return True if `name`, of a zip or its extracted directory, is that of an export part."""
    return any(pattern.fullmatch(name) for pattern in PART_KINDS.values())


def get_export_name(location: str) -> str:
    """Return the prefix shared by an export's account data parts, or "" if `location` is not inside one."""
    return next((name[:30].lower() for name in reversed(location.split("/")) if DATA_PART.fullmatch(name)), "")


def strip_copy_suffix(name: str) -> str:
    """Convert `data-download-2 (1).zip` to `data-download-2.zip`."""
    return re.sub(r" ?\(\d+\)(?=\.zip$)", "", name, flags=re.IGNORECASE)


def is_original(name: str) -> bool:
    """Return True if `name` alone identifies a Flickr original, in any directory."""
    return bool(ORIGINAL.fullmatch(name))


def get_media_stem(name: str) -> str:
    """Convert `red-barn_41234567890_o (1).jpg` to `red-barn_41234567890`."""
    match = STEM.fullmatch(name)
    assert match  # Every part of the pattern is optional.
    return match[1].lower()


def get_candidate_ids(stem: str) -> list[str]:
    """Return the possible Flickr IDs in `stem`: two if it reads as both `title_id` and `id_secret`."""
    last = stem.rpartition("_")[2]
    ids = [last] if ID_IN_NAME.fullmatch(last) else []
    if match := ID_AND_SECRET.fullmatch(stem):
        ids.append(match[1])
    return ids


def find_missing_parts(names: Iterable[str]) -> list[str]:
    """Describe the gaps in an export's numbering, such as `media parts 2 to 4`. A missing last part is not detected."""
    names = list(names)
    gaps = []
    for kind, pattern in PART_KINDS.items():
        present = {int(match[1] or 1) for name in names if (match := pattern.fullmatch(name))}
        for is_present, run in groupby(range(1, max(present, default=0)), key=present.__contains__):
            first, *rest = run
            if not is_present:
                gaps.append(f"{kind} parts {first} to {rest[-1]}" if rest else f"{kind} part {first}")
    return gaps
