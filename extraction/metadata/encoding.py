"""Decode text whose encoding is not declared: CSV files, EXIF and IPTC fields, and file names."""

from typing import NamedTuple

WINDOWS_1252 = "sloppy-windows-1252"  # ftfy's codec, which maps the 5 undefined bytes as Latin-1 does.
LEGACY_ENCODING_NAMES = {WINDOWS_1252: "Windows-1252", "macroman": "Mac Roman"}


class DecodedText(NamedTuple):
    text: str
    assumed_encoding: str  # A display name. Empty if the bytes are Unicode, which is unambiguous.


def decode_text(content: bytes) -> DecodedText:
    """Decode UTF-8, or UTF-16 with a BOM. Assume Mac Roman for other bytes with CR line endings, else Windows-1252.

    Raises UnicodeDecodeError if a UTF-16 BOM is followed by invalid UTF-16.
    """
    if content.isascii():
        return DecodedText(content.decode(), "")
    import ftfy  # Deferred: the import takes about 0.1 s.

    text, encoding = ftfy.guess_bytes(content)
    if encoding == "utf-8-variants" and text.encode(errors="replace") != content:
        # ftfy also accepts CESU-8 and Java's NUL, from which the bytes of a file name could not be recovered.
        text, encoding = content.decode(WINDOWS_1252), WINDOWS_1252
    return DecodedText(text.removeprefix("\ufeff"), LEGACY_ENCODING_NAMES.get(encoding, ""))


def decode_field(content: bytes) -> DecodedText:
    """Decode a metadata field or a file name as UTF-8 if it is valid, else as Windows-1252. Never raises.

    This is the Metadata Working Group's rule. The LF prefix keeps a BOM or a CR from selecting an encoding.
    """
    text, assumed_encoding = decode_text(b"\n" + content)
    return DecodedText(text[1:], assumed_encoding)


def encode_windows_1252(text: str) -> bytes:
    """Return the non-Unicode bytes that `decode_field` maps to `text`. Raises UnicodeEncodeError if there are none."""
    import ftfy.bad_codecs  # noqa: F401  Registers the codec.

    return text.encode(WINDOWS_1252)
