"""The metadata of a download, built from the library's fields. Nothing is copied from the original file."""

from collections.abc import Iterator
from xml.sax.saxutils import escape

from PIL import ExifTags, Image, ImageCms, PngImagePlugin

from colorsearch.delivery.files import jpeg
from extraction.metadata import clean_text

SRGB_PROFILE = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
XMP_HEADER = b"http://ns.adobe.com/xap/1.0/\0"
NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
}
PLAIN, SEQUENCE = "{}", "<rdf:Seq><rdf:li>{}</rdf:li></rdf:Seq>"
TRANSLATABLE = '<rdf:Alt><rdf:li xml:lang="x-default">{}</rdf:li></rdf:Alt>'
XMP_PROPERTIES = {
    "dc:title": ("title", TRANSLATABLE),
    "dc:description": ("description", TRANSLATABLE),
    "dc:creator": ("credit", SEQUENCE),
    "photoshop:Credit": ("credit", PLAIN),
    "dc:rights": ("license", TRANSLATABLE),
    "xmpRights:WebStatement": ("license_url", PLAIN),
    "xmpRights:UsageTerms": ("usage_terms", TRANSLATABLE),
    "photoshop:Instructions": ("instructions", PLAIN),
    "dc:source": ("link", PLAIN),
}
IPTC_DATASETS = {5: "title", 40: "instructions", 80: "credit", 110: "credit", 116: "license", 120: "description"}
MAX_LEGACY_LENGTH = 2000  # Characters per EXIF or IPTC field. These serve programs that cannot read XMP.


def build_jpeg_segments(photo: dict) -> list[bytes]:
    return [
        jpeg.build_segment(jpeg.APP1, _build_exif(photo).tobytes()),
        jpeg.build_segment(jpeg.APP1, XMP_HEADER + _build_xmp(photo)),
        jpeg.build_segment(jpeg.APP2, b"ICC_PROFILE\0\1\1" + SRGB_PROFILE),
        jpeg.build_segment(jpeg.APP13, _build_iptc(photo)),
    ]


def build_png_options(photo: dict) -> dict:
    """Return the keyword arguments for `Image.save` that embed the metadata in a PNG."""
    chunks = PngImagePlugin.PngInfo()
    chunks.add_itxt("XML:com.adobe.xmp", _build_xmp(photo).decode())
    return {"pnginfo": chunks, "icc_profile": SRGB_PROFILE, "exif": _build_exif(photo)}


def _sanitize_text(text: str, max_length: int) -> str:
    """Remove the characters that are invalid in XML from `text`, and truncate it to `max_length`."""
    text = clean_text(text).replace("\ufffe", "").replace("\uffff", "")
    return text if len(text) <= max_length else f"{text[: max_length - 1]}…"


def _build_xmp(photo: dict, max_length: int = 32_000) -> bytes:
    """Return the XMP packet, halving `max_length` per text until the packet fits in one JPEG segment."""
    elements = "".join(_iter_xmp_elements(photo, max_length))
    namespaces = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    packet = (
        '<?xpacket begin="\ufeff" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">'
        f'<rdf:RDF {namespaces}><rdf:Description rdf:about="">{elements}'
        '</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>'
    ).encode()
    return packet if len(XMP_HEADER + packet) <= jpeg.MAX_SEGMENT_BYTES else _build_xmp(photo, max_length // 2)


def _iter_xmp_elements(photo: dict, max_length: int) -> Iterator[str]:
    fields = photo | {"instructions": f"{photo['instructions']}\n{photo['releases']}"}
    for name, (field, template) in XMP_PROPERTIES.items():
        if text := _sanitize_text(fields[field], max_length):
            yield f"<{name}>{template.format(escape(text))}</{name}>"
    if tags := [f"<rdf:li>{escape(_sanitize_text(tag, 100))}</rdf:li>" for tag in photo["tags"][: max_length // 100]]:
        yield f"<dc:subject><rdf:Bag>{''.join(tags)}</rdf:Bag></dc:subject>"
    if photo["taken_at"]:
        yield f"<photoshop:DateCreated>{photo['taken_at'].replace(tzinfo=None).isoformat()}</photoshop:DateCreated>"


def _build_exif(photo: dict) -> Image.Exif:
    exif, tag = Image.Exif(), ExifTags.Base
    for number, field in {tag.Artist: "credit", tag.Copyright: "license"}.items():
        if text := _sanitize_text(photo[field], MAX_LEGACY_LENGTH):
            exif[number] = text.encode()
    exif.update({tag.XResolution: 300, tag.YResolution: 300, tag.ResolutionUnit: 2})  # The customary 300 dpi.
    exif[tag.YCbCrPositioning] = 1  # The standard requires it.
    return exif


def _build_iptc(photo: dict) -> bytes:
    def encode_dataset(record: int, number: int, value: bytes) -> bytes:
        return bytes([0x1C, record, number]) + len(value).to_bytes(2) + value

    block = encode_dataset(1, 90, b"\x1b%G") + encode_dataset(2, 0, b"\0\4")  # UTF-8, and the version.
    for number, field in IPTC_DATASETS.items():
        if text := _sanitize_text(photo[field], MAX_LEGACY_LENGTH):
            block += encode_dataset(2, number, text.encode())
    return b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + len(block).to_bytes(4) + block + b"\0" * (len(block) % 2)
