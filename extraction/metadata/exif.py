"""Reading of the EXIF fields that cameras and Windows write."""

from PIL import ExifTags, Image

from extraction.metadata.encoding import decode_field
from extraction.metadata.fields import Metadata, build_metadata

Tag = ExifTags.Base


def read_exif(exif: Image.Exif) -> Metadata:
    def read_utf16(number: int) -> list[str]:
        return [bytes(exif.get(number, b"")).decode("utf-16-le", "ignore")]

    texts = {
        "title": read_utf16(Tag.XPTitle),
        "description": _decode_value(exif.get(Tag.ImageDescription)) + read_utf16(Tag.XPSubject),
        "tags": read_utf16(Tag.XPKeywords),
        "credit": _decode_value(exif.get(Tag.Artist)) or read_utf16(Tag.XPAuthor),
        "rights": _decode_value(exif.get(Tag.Copyright)),
        "taken_at": _decode_value(exif.get_ifd(ExifTags.IFD.Exif).get(Tag.DateTimeOriginal)),
        "subsecond": _decode_value(exif.get_ifd(ExifTags.IFD.Exif).get(Tag.SubsecTimeOriginal)),
        "rating": [str(exif.get(Tag.Rating, ""))],
    }
    return build_metadata(texts)


def _decode_value(value: object) -> list[str]:
    """Decode a field again, as Pillow has read its bytes as Latin-1."""
    return [decode_field(value.encode("latin-1")).text] if isinstance(value, str) else []
