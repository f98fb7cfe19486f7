import io
import struct
import zlib

import pillow_heif
import pytest
from PIL import ExifTags, Image, PngImagePlugin

from extraction.decoding import decode_image
from tests.helpers.synthetic_images import save_to_buffer

pillow_heif.register_heif_opener()

# One sRGB colour as encoded in each space, computed with the formulas of its standard.
SRGB, ADOBE, P3 = (200, 40, 40), (172, 44, 44), (184, 57, 49)
CODE_POINT_CASES = [(1, 13, SRGB), (2, 2, SRGB), (12, 13, P3), (9, 16, (122, 80, 66)), (9, 18, (156, 65, 47))]
ADOBE_XY = (0.313, 0.329, 0.64, 0.33, 0.21, 0.71, 0.15, 0.06)
Tag, IFD = ExifTags.Base, ExifTags.IFD


def decode_pixel(file):
    return decode_image(file, 8).image.getpixel((1, 1))


def make_solid_image(color):
    return Image.new("RGB", (64, 64), color)


def encode_with_code_points(format, color, primaries, curve):
    if format == "PNG":
        content, chunk = (
            save_to_buffer(make_solid_image(color), "PNG").getvalue(),
            b"cICP" + bytes([primaries, curve, 0, 1]),
        )
        return io.BytesIO(content[:33] + b"\0\0\0\4" + chunk + struct.pack(">I", zlib.crc32(chunk)) + content[33:])
    content = save_to_buffer(make_solid_image(color), format, quality=100).getvalue()
    start = content.index(b"colrnclx") + 8
    return io.BytesIO(content[:start] + struct.pack(">HH", primaries, curve) + content[start + 4 :])


@pytest.mark.parametrize("format", ["AVIF", "HEIF", "PNG"])
@pytest.mark.parametrize(("primaries", "curve", "stored_color"), CODE_POINT_CASES)
def test_space_declared_by_code_points_is_converted(format, primaries, curve, stored_color):
    assert decode_pixel(encode_with_code_points(format, stored_color, primaries, curve)) == pytest.approx(SRGB, abs=6)


def test_hdr_white_is_white_and_a_brighter_color_keeps_its_hue():
    assert decode_pixel(encode_with_code_points("PNG", (148, 148, 148), 9, 16)) == pytest.approx((255, 255, 255), abs=1)
    assert decode_pixel(encode_with_code_points("PNG", (191, 191, 191), 9, 18)) == pytest.approx((255, 255, 255), abs=1)
    red, green, blue = decode_pixel(encode_with_code_points("PNG", (200, 180, 160), 9, 16))
    assert red == 255 and 120 < green < 200 and blue < green - 40


@pytest.mark.parametrize(
    ("main_tags", "exif_tags", "expected"),
    [
        ({}, {Tag.ColorSpace: 0xFFFF, IFD.Interop: {1: "R03"}}, SRGB),
        ({}, {IFD.Interop: {1: "R03"}}, SRGB),
        ({}, {Tag.ColorSpace: 2}, SRGB),
        (
            {Tag.WhitePoint: ADOBE_XY[:2], Tag.PrimaryChromaticities: ADOBE_XY[2:]},
            {Tag.ColorSpace: 0xFFFF},
            SRGB,
        ),
        ({}, {Tag.ColorSpace: 0xFFFF}, ADOBE),
        ({}, {Tag.ColorSpace: 1, IFD.Interop: {1: "R03"}}, ADOBE),
    ],
    ids=["dcf", "dcf alone", "non-standard value", "chromaticities", "unknown", "converted to srgb"],
)
def test_adobe_rgb_declared_in_jpeg_exif_is_converted(main_tags, exif_tags, expected):
    exif = Image.Exif()
    exif.update({**main_tags, IFD.Exif: exif_tags})

    assert decode_pixel(save_to_buffer(make_solid_image(ADOBE), "JPEG", exif=exif, quality=100)) == pytest.approx(
        expected, abs=3
    )


def test_adobe_rgb_declared_in_tiff_exif_is_converted():
    assert decode_pixel(
        save_to_buffer(make_solid_image(ADOBE), "TIFF", tiffinfo={IFD.Exif: {Tag.ColorSpace: 2}})
    ) == pytest.approx(SRGB, abs=2)


def test_chromaticities_in_png_and_tiff_are_applied():
    chunks = PngImagePlugin.PngInfo()
    chunks.add(b"cHRM", struct.pack(">8I", *(round(value * 1e5) for value in ADOBE_XY)))
    tags = {Tag.WhitePoint: ADOBE_XY[:2], Tag.PrimaryChromaticities: ADOBE_XY[2:]}

    assert decode_pixel(save_to_buffer(make_solid_image(ADOBE), "PNG", pnginfo=chunks)) == pytest.approx(SRGB, abs=2)
    assert decode_pixel(save_to_buffer(make_solid_image(ADOBE), "TIFF", tiffinfo=tags)) == pytest.approx(SRGB, abs=2)
