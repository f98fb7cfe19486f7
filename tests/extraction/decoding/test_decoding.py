import io
import struct
import zlib

import numpy as np
import pillow_heif
import pytest
from PIL import ExifTags, Image, ImageOps

from extraction import decoding
from extraction.decoding import QUERY_MEMORY_BYTES, UnreadableImageError, decode_image, is_plain_jpeg, readers
from extraction.decoding.limits import RESERVED_BYTES
from tests.helpers.synthetic_images import (
    BLUE,
    GREEN,
    RED,
    assert_images_close,
    make_quadrants,
    make_swapped_profile,
    save_to_buffer,
)

pillow_heif.register_heif_opener()


def make_exif(orientation):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    return exif


def make_png(width, height, depth, color_type, rows, transparent=b""):
    def make_chunk(name, body):
        return struct.pack(">I", len(body)) + name + body + struct.pack(">I", zlib.crc32(name + body))

    header = make_chunk(b"IHDR", struct.pack(">IIBBBBB", width, height, depth, color_type, 0, 0, 0))
    transparency_chunk = make_chunk(b"tRNS", transparent) if transparent else b""
    return io.BytesIO(
        b"\x89PNG\r\n\x1a\n"
        + header
        + transparency_chunk
        + make_chunk(b"IDAT", zlib.compress(rows))
        + make_chunk(b"IEND", b"")
    )


@pytest.mark.parametrize("format", ["JPEG", "MPO", "PNG", "WEBP", "AVIF", "HEIF", "TIFF", "GIF", "BMP"])
def test_every_format_decodes_to_the_expected_colors(format):
    decoded = decode_image(save_to_buffer(make_quadrants(), format), 80)

    assert (decoded.width, decoded.height, decoded.image.mode) == (160, 80, "RGB")
    assert_images_close(decoded.image, make_quadrants((80, 40)), tolerance=6)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientation_rotation_and_crop_compose(format, orientation):
    file = save_to_buffer(make_quadrants(), format, exif=make_exif(orientation), lossless=True)
    for rotation in (0, 90, 180, 270):
        upright = ImageOps.exif_transpose(Image.open(file)).rotate(-rotation, expand=True)
        width, height = upright.size

        decoded = decode_image(file, 1000, rotation, crop=(0.25, 0, 1, 0.6))

        assert (decoded.width, decoded.height) == (width, height)
        assert_images_close(decoded.image, upright.crop((width * 0.25, 0, width, height * 0.6)), tolerance=0.01)


def test_a_small_crop_of_a_large_jpeg_keeps_its_detail():
    stripes = Image.fromarray(np.tile(np.repeat(np.uint8([0, 255]), 4), (1600, 200)))

    image = decode_image(save_to_buffer(stripes, "JPEG"), 100, crop=(0.5, 0.5, 0.625, 0.625)).image

    assert image.size == (100, 100)
    assert np.asarray(image).std() > 100


def test_output_is_never_upscaled_or_empty():
    assert decode_image(save_to_buffer(make_quadrants(), "JPEG"), 4000).image.size == (160, 80)
    assert decode_image(save_to_buffer(make_quadrants((2000, 2)), "JPEG"), 50).image.size == (50, 1)
    assert decode_image(save_to_buffer(make_quadrants(), "JPEG"), 50, crop=(0.9999, 0.9999, 1, 1)).image.size == (1, 1)


@pytest.mark.parametrize("crop", [(0.5, 0, 0.5, 1), (0, 0, 1.1, 1), (0, float("nan"), 1, 1)])
def test_invalid_crop_is_rejected(crop):
    with pytest.raises(ValueError, match="fractions"):
        decode_image(save_to_buffer(make_quadrants(), "PNG"), 50, crop=crop)


def test_icc_profile_is_applied_and_stripped():
    image = decode_image(
        save_to_buffer(Image.new("RGBA", (8, 8), (*RED, 128)), "PNG", icc_profile=make_swapped_profile()), 4
    ).image

    assert image.getpixel((0, 0)) == pytest.approx((*BLUE, 128), abs=2)
    assert image.info == {}


def test_a_damaged_profile_is_ignored():
    assert_images_close(
        decode_image(save_to_buffer(make_quadrants(), "PNG", icc_profile=b"nonsense" * 30), 160).image, make_quadrants()
    )


@pytest.mark.parametrize(
    ("image", "format", "expected"),
    [
        (Image.fromarray(np.full((8, 8), 0x8000, np.uint16)), "PNG", (128, 128, 128)),
        (Image.fromarray(np.full((8, 8), 0x8000, ">u2")), "TIFF", (128, 128, 128)),
        (Image.fromarray(np.full((8, 8), 0.5, np.float32)), "TIFF", (128, 128, 128)),
        (Image.new("1", (8, 8), 1), "PNG", (255, 255, 255)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGB", (8, 8), (200, 120, 90)).convert("LAB"), "TIFF", (200, 120, 90)),
    ],
)
def test_other_depths_and_modes_become_rgb(image, format, expected):
    assert decode_image(save_to_buffer(image, format), 4).image.getpixel((1, 1)) == pytest.approx(expected, abs=5)


@pytest.mark.parametrize(
    "file",
    [
        make_png(2, 1, 2, 0, b"\0\x60", transparent=b"\0\x01"),
        make_png(2, 1, 4, 0, b"\0\xf3", transparent=b"\0\x0f"),
        make_png(2, 1, 4, 0, b"\0\x73", transparent=b"\0\x07"),
        make_png(2, 1, 16, 0, b"\0\x12\x34\x80\0", transparent=b"\x12\x34"),
        make_png(2, 1, 16, 2, b"\0" + b"\x12\x34" * 3 + b"\x80\0" * 3, transparent=b"\x12\x34" * 3),
    ],
)
def test_a_transparent_color_is_honoured_at_every_depth(file):
    assert np.asarray(decode_image(file, 8).image)[0, :, 3].tolist() == [0, 255]


def test_transparent_colors_do_not_bleed_and_opaque_images_drop_alpha():
    half = Image.fromarray(np.uint8([[(*RED, 255), (*GREEN, 0)]]))

    assert decode_image(save_to_buffer(half, "PNG"), 1).image.getpixel((0, 0)) == pytest.approx((*RED, 128), abs=2)
    assert decode_image(save_to_buffer(make_quadrants().convert("RGBA"), "PNG"), 40).image.mode == "RGB"


def test_animation_decodes_to_its_first_frame():
    file = save_to_buffer(
        Image.new("RGB", (8, 8), RED), "GIF", save_all=True, append_images=[Image.new("RGB", (8, 8), BLUE)]
    )

    assert decode_image(file, 8).image.getpixel((0, 0)) == RED


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"", "empty"),
        (b"%!PS-Adobe-3.0 EPSF-3.0", "not a picture"),
        (b"\xff\xd8\xff\xe0 and nothing", "damaged"),
        (save_to_buffer(make_quadrants((800, 400)), "JPEG").getvalue()[:-900], "cut short"),
        (make_png(20_000, 20_000, 8, 0, b"").getvalue(), "limit of 300 megapixels"),
        (make_png(90_000, 90_000, 8, 0, b"").getvalue(), "limit of 300 megapixels"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_invalid_files_are_rejected_with_a_specific_message(content, message):
    with pytest.raises(UnreadableImageError, match=message):
        decode_image(io.BytesIO(content), 64)


def test_missing_and_oversized_files_are_rejected(tmp_path):
    with pytest.raises(UnreadableImageError, match="No such file"):
        decode_image(tmp_path / "photo.jpg", 64)
    with (tmp_path / "photo.jpg").open("wb") as file:
        file.truncate(decoding.MAX_BYTES + 1)
    with pytest.raises(UnreadableImageError, match="limit of 2 GB"):
        decode_image(tmp_path / "photo.jpg", 64)


def test_heic_error_names_the_missing_extra(monkeypatch):
    file = save_to_buffer(make_quadrants(), "HEIF")
    monkeypatch.setattr(readers, "HAS_HEIC", False)

    with pytest.raises(UnreadableImageError, match=r"stock-colorsearch\[heic\]"):
        decode_image(file, 64)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "WEBP", "TIFF", "GIF", "BMP"])
def test_random_corruption_decodes_or_raises_unreadable_image_error(format):
    rng = np.random.default_rng(0)
    content = np.frombuffer(save_to_buffer(make_quadrants((24, 16)), format, exif=make_exif(6)).getvalue(), np.uint8)
    outcomes = set()
    for _ in range(60):
        damaged = content.copy()
        damaged[rng.integers(0, min(len(content), 200), 2)] = rng.integers(0, 256, 2)
        try:
            outcomes.add(decode_image(io.BytesIO(damaged.tobytes()), 16, max_pixels=10_000).image.mode)
        except UnreadableImageError:
            outcomes.add("refused")
    assert {"refused"} <= outcomes <= {"refused", "RGB", "RGBA"}


def make_webp_header(width, height):
    body = b"\x2f" + struct.pack("<I", width - 1 | height - 1 << 14) + b"\x28\x42\x11\x0a\0\0\0"
    return io.BytesIO(b"RIFF" + struct.pack("<I", len(body) + 12) + b"WEBPVP8L" + struct.pack("<I", len(body)) + body)


def make_oversized_jpeg(side, **options):
    """Return a 16x16 JPEG whose header declares `side` x `side` pixels."""
    content = save_to_buffer(make_quadrants((16, 16)), "JPEG", **options).getvalue()
    return io.BytesIO(content.replace(struct.pack(">BHH", 8, 16, 16), struct.pack(">BHH", 8, side, side), 1))


@pytest.mark.parametrize(
    ("file", "message"),
    [
        (make_webp_header(14400, 14400), "500 MB of memory"),
        (make_png(14400, 14400, 1, 0, b"", transparent=b"\0\0"), "500 MB of memory"),
        (make_png(1, 200_000_000, 1, 0, b""), "100,000 pixels"),
        (make_oversized_jpeg(14400, progressive=True), "500 MB of memory"),
    ],
    ids=["webp", "png", "column", "progressive"],
)
def test_query_over_the_memory_limit_is_rejected_from_its_header(file, message):
    with pytest.raises(UnreadableImageError, match=message):
        decode_image(file, 1024, max_memory=QUERY_MEMORY_BYTES)


@pytest.mark.parametrize("frame_count", [1, 2])
def test_avif_memory_limit_uses_the_coded_frame_size(frame_count):
    flat = Image.new("RGB", (1000, 600))
    content = save_to_buffer(flat, "AVIF", speed=10, save_all=True, append_images=[flat] * (frame_count - 1)).getvalue()
    for shift in (0, 16):  # An item's size is an integer, and a track's is 16.16 fixed point.
        content = content.replace(
            struct.pack(">II", 1000 << shift, 600 << shift), struct.pack(">II", *[8 << shift] * 2)
        )

    assert decode_image(io.BytesIO(content), 8, max_memory=RESERVED_BYTES + 20_000_000).width == 8
    with pytest.raises(UnreadableImageError, match="memory"):
        decode_image(io.BytesIO(content), 8, max_memory=RESERVED_BYTES + 7_000_000)


def test_200_megapixel_jpeg_fits_the_query_memory_limit():
    file = make_oversized_jpeg(14400)

    assert decode_image(file, 64, max_memory=QUERY_MEMORY_BYTES).width == 14400
    assert decode_image(file, 1024, crop=(0, 0, 0.01, 0.01), max_memory=QUERY_MEMORY_BYTES // 5).image.size == (
        144,
        144,
    )


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_blocks": 1}], ids=str)
@pytest.mark.parametrize("max_side", [20, 160])
def test_jpeg_without_end_marker_decodes_unless_truncated(options, max_side):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (80, 160, 3), np.uint8))
    content = save_to_buffer(noise, "JPEG", **options).getvalue()

    assert_images_close(
        decode_image(io.BytesIO(content[:-2]), max_side).image, decode_image(io.BytesIO(content), max_side).image
    )
    for end in [*range(1000, len(content) - 300, 499), content.find(b"\xff\xd3", 1000) % 5000]:
        with pytest.raises(UnreadableImageError, match="cut short"):
            decode_image(io.BytesIO(content[:end]), max_side)


def test_jpeg_with_vendor_trailer_instead_of_end_marker_decodes():
    content = save_to_buffer(make_quadrants(), "JPEG").getvalue()

    assert_images_close(
        decode_image(io.BytesIO(content[:-2] + b"Panorama\xff\xc0\0\2SEFT"), 160).image, make_quadrants()
    )


def test_is_plain_jpeg_requires_upright_srgb_pixels():
    non_plain_files = [
        save_to_buffer(make_quadrants(), "PNG"),
        save_to_buffer(make_quadrants().convert("CMYK"), "JPEG"),
        save_to_buffer(make_quadrants(), "JPEG", exif=make_exif(6)),
        save_to_buffer(make_quadrants(), "JPEG", icc_profile=make_swapped_profile()),
    ]

    assert is_plain_jpeg(save_to_buffer(make_quadrants(), "JPEG")) and not any(map(is_plain_jpeg, non_plain_files))
