"""Builders of synthetic image files and of their XMP and IPTC metadata."""

import io
import struct

import numpy as np
import tifffile
from PIL import Image, ImageCms

RED, GREEN, BLUE, YELLOW = (220, 30, 30), (30, 200, 30), (30, 30, 220), (230, 220, 30)
NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "xmp": "http://ns.adobe.com/xap/1.0/",
    "xmpRights": "http://ns.adobe.com/xap/1.0/rights/",
    "xmpDM": "http://ns.adobe.com/xmp/1.0/DynamicMedia/",
    "photoshop": "http://ns.adobe.com/photoshop/1.0/",
    "tiff": "http://ns.adobe.com/tiff/1.0/",
    "lr": "http://ns.adobe.com/lightroom/1.0/",
    "digiKam": "http://www.digikam.org/ns/1.0/",
    "mwg": "http://www.metadataworkinggroup.com/schemas/keywords/",
    "ext": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "plus": "http://ns.useplus.org/ldf/xmp/1.0/",
    "cc": "http://creativecommons.org/ns#",
}


def make_quadrants(size=(160, 80)):
    colors = np.array([[RED, GREEN], [BLUE, YELLOW]], dtype=np.uint8)
    return Image.fromarray(colors).resize(size, Image.Resampling.NEAREST)


def save_to_buffer(image, format, **options):
    buffer = io.BytesIO()
    image.save(buffer, format, **options)
    return buffer


def assert_images_close(image, expected, tolerance=4):
    assert image.size == expected.size
    assert np.abs(np.asarray(image, dtype=int) - np.asarray(expected)).mean() < tolerance


def make_swapped_profile():
    """Return an sRGB ICC profile with the red and blue primaries swapped."""
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    return srgb.replace(b"rXYZ", b"tmp!").replace(b"bXYZ", b"rXYZ").replace(b"tmp!", b"bXYZ")


def make_tiff(*pages, **options):
    """Return a TIFF file in a buffer. Each of `pages` is an array, or (array, options for that page)."""
    buffer = io.BytesIO()
    with tifffile.TiffWriter(
        buffer, **{key: options.pop(key) for key in ("byteorder", "bigtiff") if key in options}
    ) as file:
        for page in pages:
            samples, page_options = page if isinstance(page, tuple) else (page, {})
            file.write(samples, metadata=None, **{"photometric": "rgb"} | options | page_options)
    return buffer


def make_dng(preview=None, sensor_size=(128, 64), orientation=1, xmp_packet=b"<none/>"):
    """Return a DNG file with uniform grey sensor data, and `preview` as a JPEG in its first page."""
    tags = [
        (50706, "B", 4, (1, 4, 0, 0)),  # DNGVersion.
        (271, "s", 0, "Maker"),
        (272, "s", 0, "Model"),
        (274, "H", 1, orientation),
        (700, "B", len(xmp_packet), xmp_packet),
    ]
    mosaic = [(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))]
    data = np.full(sensor_size[::-1], 2000, np.uint16)
    if not preview:
        return make_tiff(data, photometric="cfa", extratags=tags + mosaic)
    preview_options = {
        "subfiletype": 1,
        "subifds": 1,
        "compression": "jpeg",
        "rowsperstrip": preview.height,
        "extratags": tags,
    }
    return make_tiff((np.asarray(preview), preview_options), (data, {"photometric": "cfa", "extratags": mosaic}))


def make_xmp(body="", **properties):
    """Return an XMP packet with the XML `body` and `properties` such as dc_title="Barn" or dc_subject=["red"]."""
    for name, value in properties.items():
        if isinstance(value, list):
            value = "<rdf:Bag>" + "".join(f"<rdf:li>{item}</rdf:li>" for item in value) + "</rdf:Bag>"
        body += "<{0}>{1}</{0}>".format(name.replace("_", ":"), value)
    declarations = " ".join(f'xmlns:{prefix}="{uri}"' for prefix, uri in NAMESPACES.items())
    rdf = f"<rdf:RDF {declarations}><rdf:Description>{body}</rdf:Description></rdf:RDF>"
    return f'<x:xmpmeta xmlns:x="adobe:ns:meta/">{rdf}</x:xmpmeta>'.encode()


def make_iptc_records(*datasets):
    return b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value for number, value in datasets)


def make_iptc_segment(*datasets):
    """Return a JPEG APP13 segment with the IPTC `datasets`, which are (number, value) pairs."""
    records = make_iptc_records(*datasets)
    body = b"Photoshop 3.0\08BIM\4\4\0\0" + struct.pack(">I", len(records)) + records
    return b"\xff\xed" + struct.pack(">H", len(body) + 2) + body
