import io
import struct

import imagecodecs
import numpy as np
import pytest
from PIL import Image
from skimage.color import rgb2lab

from extraction.decoding import QUERY_MEMORY_BYTES, UnreadableImageError, decode_image
from extraction.metadata import read_metadata
from tests.helpers.synthetic_images import (
    BLUE,
    RED,
    assert_images_close,
    make_iptc_records,
    make_quadrants,
    make_swapped_profile,
    make_tiff,
    make_xmp,
    save_to_buffer,
)

RGB = np.asarray(make_quadrants())
RGB16 = RGB * np.uint16(257)
PLANES = np.moveaxis(RGB16, -1, 0)


def add_channels(samples, *values):
    return np.dstack([samples, *(np.full(samples.shape[:2], value, samples.dtype) for value in values)])


LAYOUTS = {
    "planar": lambda: make_tiff(PLANES, planarconfig="separate"),
    "planar tiles": lambda: make_tiff(PLANES, planarconfig="separate", tile=(32, 32), compression="lzw", byteorder=">"),
    "big": lambda: make_tiff(RGB16, bigtiff=True, compression="zstd"),
    "32 bits": lambda: make_tiff(RGB * np.uint32(0x01010101)),
    "half floats": lambda: make_tiff(np.float16(RGB / 255)),
    "floats": lambda: make_tiff(np.float32(RGB / 255), compression="zlib", predictor=True),
    "doubles to 255": lambda: make_tiff(np.float64(RGB)),
    "saved selections": lambda: make_tiff(add_channels(RGB16, 0, 9), extrasamples=[0, 0]),
    "cmyk with alpha": lambda: make_tiff(add_channels(~RGB, 0, 255), photometric="separated", extrasamples=[2]),
    "jpeg tiles": lambda: make_tiff(RGB, compression="jpeg", tile=(32, 32)),
    "jpeg strips": lambda: save_to_buffer(make_quadrants(), "TIFF", compression="jpeg"),
    "cmyk jpeg": lambda: save_to_buffer(make_quadrants().convert("CMYK"), "TIFF", compression="jpeg"),
    "old-style jpeg": lambda: make_old_style_jpeg(),
    "jpeg 2000": lambda: make_tiff(RGB, compression="jpeg2000"),
    "marked as signed": lambda: make_tiff(RGB16.view(np.int16)),
    "ycbcr": lambda: save_to_buffer(make_quadrants().convert("YCbCr"), "TIFF"),
    "palette": lambda: save_to_buffer(make_quadrants().quantize(), "TIFF", compression="packbits"),
    "thumbnail first": lambda: make_tiff((RGB[::8, ::8], {"subfiletype": 1}), RGB),
    "image in subifd": lambda: make_tiff((RGB[::8, ::8], {"subfiletype": 1, "subifds": 1}), RGB),
    "two pages": lambda: make_tiff(RGB, np.zeros((200, 200, 3), np.uint8)),
    "profile": lambda: make_tiff(RGB16[..., ::-1], iccprofile=make_swapped_profile()),
    "profile and alpha": lambda: make_tiff(
        add_channels(RGB[..., ::-1], 255), extrasamples=[2], iccprofile=make_swapped_profile()
    ),
    "linear light": lambda: make_tiff(np.float32((RGB / 255) ** 2.2), iccprofile=make_linear_profile()),
}


def make_old_style_jpeg(orientation=1):
    """Return a TIFF whose single strip is a complete JPEG file, as old scanners wrote it."""
    jpeg = save_to_buffer(make_quadrants(), "JPEG", quality=95, subsampling=0).getvalue()
    tags = {256: 160, 257: 80, 258: 8, 259: 6, 262: 6, 273: 8, 274: orientation, 277: 3, 279: len(jpeg)}
    entries = [struct.pack("<HHII", tag, 4, 1, value) for tag, value in (tags | {513: 8, 514: len(jpeg)}).items()]
    directory = struct.pack("<H", len(entries)) + b"".join(entries) + bytes(4)
    return io.BytesIO(b"II*\0" + struct.pack("<I", 8 + len(jpeg)) + jpeg + directory)


def make_linear_profile():
    primaries = (0.64, 0.33, 1, 0.3, 0.6, 1, 0.15, 0.06, 1)
    return imagecodecs.cms_profile("rgb", whitepoint=(0.3127, 0.329, 1), primaries=primaries, gamma=1)


@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_decodes_to_the_same_image(layout):
    assert_images_close(
        decode_image(LAYOUTS[layout](), 160).image, make_quadrants(), tolerance=5 if layout == "linear light" else 2
    )


@pytest.mark.parametrize(
    ("file", "expected"),
    [
        (make_tiff(add_channels(RGB16, 0x8080), extrasamples=[2]), (*RED, 128)),
        (make_tiff(add_channels(RGB16 // 2, 0x8000), extrasamples=[1]), (*RED, 128)),
        (make_tiff(add_channels(RGB, 0, 128), extrasamples=[0, 2]), (*RED, 128)),
        (
            make_tiff(add_channels(RGB16[..., 0], 0x8080), photometric="minisblack", extrasamples=[2]),
            (220, 220, 220, 128),
        ),
        (make_tiff(RGB16[..., 0], photometric="miniswhite"), (35, 35, 35)),
        (make_tiff(RGB16[..., 0] >> 4, photometric="minisblack", bitspersample=12), (220, 220, 220)),
        (save_to_buffer(Image.new("1", (16, 16), 1), "TIFF", compression="group4"), (255, 255, 255)),
    ],
    ids=["alpha", "premultiplied", "alpha last", "grey and alpha", "white is zero", "12 bits", "fax"],
)
def test_alpha_and_grayscale_samples_are_decoded(file, expected):
    assert decode_image(file, 160).image.getpixel((1, 1)) == pytest.approx(expected, abs=1)


@pytest.mark.parametrize("bits", [8, 16])
@pytest.mark.parametrize(
    ("lab", "tags"),
    [
        ((33.95, 24.61, -67.5), []),  # D50 white point, as in Photoshop.
        (rgb2lab(np.uint8([40, 70, 190])), [(318, "2I", 2, (3127, 10000, 3290, 10000))]),
    ],
)
def test_lab_is_relative_to_the_declared_white_point(bits, lab, tags):
    stored = np.round(np.multiply(lab, ((2**bits - 1) / 100, 2 ** (bits - 8), 2 ** (bits - 8)))) % 2**bits
    file = make_tiff(np.tile(stored, (8, 8, 1)).astype(f"u{bits // 8}"), photometric="cielab", extratags=tags)

    assert decode_image(file, 8).image.getpixel((1, 1)) == pytest.approx((40, 70, 190), abs=3 if bits == 8 else 1)


@pytest.mark.parametrize(("tags", "corner"), [([], BLUE), ([(274, "H", 1, 1)], RED)])
def test_xmp_orientation_applies_only_without_an_orientation_tag(tags, corner):
    packet = make_xmp(tiff_Orientation="6")

    assert (
        decode_image(make_tiff(RGB, extratags=[(700, "B", len(packet), packet), *tags]), 160).image.getpixel((1, 1))
        == corner
    )


@pytest.mark.parametrize("orientation", range(1, 9))
def test_libtiff_fallback_applies_the_orientation_once(orientation):
    uncompressed = make_tiff(RGB, extratags=[(274, "H", 1, orientation)])

    assert_images_close(
        decode_image(make_old_style_jpeg(orientation), 160).image, decode_image(uncompressed, 160).image
    )


def test_undeclared_fourth_sample_is_alpha():
    content = make_tiff(add_channels(RGB, 128), extrasamples=[2]).getvalue()
    undeclared = content.replace(struct.pack("<HHI", 338, 3, 1), struct.pack("<HHI", 65000, 3, 1))

    assert decode_image(io.BytesIO(undeclared), 160).image.getpixel((1, 1)) == (*RED, 128)


def test_grayscale_subifd_of_a_scan_is_not_treated_as_raw():
    thumbnail = {"subfiletype": 1, "subifds": 1, "extratags": [(271, "s", 0, "Imacon"), (272, "s", 0, "Flextight")]}

    image = decode_image(
        make_tiff((RGB[::8, ::8], thumbnail), (RGB16[..., 0], {"photometric": "minisblack"})), 160
    ).image

    assert (image.size, image.getpixel((1, 1))) == ((160, 80), (220, 220, 220))


def test_metadata_is_read_from_a_float_tiff():
    packet, records = make_xmp(dc_title="Barn"), make_iptc_records((25, b"red"))
    tags = [(700, "B", len(packet), packet), (33723, "I", 2, struct.unpack("<2I", records)), (315, "s", 0, "Ann")]

    metadata = read_metadata(make_tiff(np.float32(RGB), extratags=tags))

    assert (metadata.title, metadata.tags, metadata.credit) == ("Barn", ("red",), "Ann")


@pytest.mark.parametrize("compression", [None, "zlib", "lzw", "jpeg"])
def test_truncated_file_is_rejected(compression):
    content = make_tiff(
        np.random.default_rng(0).integers(0, 256, RGB.shape, np.uint8), compression=compression
    ).getvalue()

    with pytest.raises(UnreadableImageError, match="cut short"):
        decode_image(io.BytesIO(content[: len(content) // 2]), 64)


def test_tile_larger_than_the_header_declares_is_rejected():
    content = make_tiff(RGB[:16, :16], compression="jpeg", tile=(16, 16)).getvalue()
    content = content.replace(struct.pack(">BHH", 8, 16, 16), struct.pack(">BHH", 8, 16000, 16000))

    with pytest.raises(UnreadableImageError, match="larger than the header says"):
        decode_image(io.BytesIO(content), 64, max_memory=QUERY_MEMORY_BYTES)
