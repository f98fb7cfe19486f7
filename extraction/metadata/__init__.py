"""Image metadata from XMP, IPTC and EXIF (in that order of precedence), or from a sidecar file."""

from contextlib import suppress

from extraction.decoding import ImageSource, UnreadableImageError, open_image
from extraction.metadata.exif import read_exif
from extraction.metadata.fields import REJECTED, Metadata, merge_metadata
from extraction.metadata.iptc import read_iptc
from extraction.metadata.takeout import read_takeout
from extraction.metadata.text import clean_line, clean_tags, clean_text, parse_timestamp
from extraction.metadata.xmp import read_xmp

__all__ = [
    "REJECTED",
    "Metadata",
    "clean_line",
    "clean_tags",
    "clean_text",
    "merge_metadata",
    "parse_timestamp",
    "read_metadata",
    "read_takeout",
    "read_xmp",
]


def read_metadata(source: ImageSource) -> Metadata:
    """Read the metadata in the header of `source`. Never raises: missing or damaged fields stay empty."""
    blocks = []
    with suppress(UnreadableImageError), open_image(source) as file:
        for read, parse in ((file.read_xmp, read_xmp), (file.read_iptc, read_iptc), (file.read_exif, read_exif)):
            with suppress(Exception):  # A damaged block must not prevent reading the others.
                blocks.append(parse(read()))  # type: ignore[arg-type]
    return merge_metadata(*blocks)
