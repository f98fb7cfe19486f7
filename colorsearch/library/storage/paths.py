"""Convert file paths to database text and back. A name on disk need not be UTF-8, nor in Unicode form NFC."""

import os
import unicodedata
from contextlib import suppress
from pathlib import Path

from extraction.metadata.encoding import decode_field, encode_windows_1252


def to_text(path: Path | str) -> str:
    return "/".join(decode_field(name).text for name in os.fsencode(path).split(b"/"))


def to_disk_path(text: Path | str) -> Path:
    """Return the existing path that `text` names in any supported encoding, or else `text` as a path."""
    if str(text).isascii() or os.path.lexists(text):
        return Path(text)
    path = Path()
    for name in Path(text).parts:
        path /= next((variant for variant in _list_encodings(name) if os.path.lexists(path / variant)), name)
    return path


def _list_encodings(name: str) -> list[str]:
    variants = [name, composed := unicodedata.normalize("NFC", name), unicodedata.normalize("NFD", name)]
    with suppress(UnicodeEncodeError):
        variants.append(os.fsdecode(encode_windows_1252(composed)))
    return variants
