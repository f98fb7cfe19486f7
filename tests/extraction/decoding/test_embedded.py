import io

import numpy as np
import pytest
from PIL import Image, PngImagePlugin
from psd_tools import PSDImage
from psd_tools.constants import Resource
from psd_tools.psd.image_resources import ImageResource

from extraction.decoding import UnreadableImageError, decode_image
from extraction.metadata import Metadata, read_metadata
from tests.helpers.synthetic_images import (
    assert_images_close,
    make_dng,
    make_iptc_records,
    make_quadrants,
    make_swapped_profile,
    make_tiff,
    make_xmp,
    save_to_buffer,
)


def make_psd(image, resources=()):
    document, buffer = PSDImage.frompil(image), io.BytesIO()
    for key, content in dict(resources).items():
        document.image_resources[key] = ImageResource(key=key, data=content)
    document.save(buffer)
    return buffer


def test_raw_file_decodes_to_its_upright_preview_and_keeps_its_metadata():
    file = make_dng(make_quadrants((640, 320)), orientation=6, xmp_packet=make_xmp(dc_title="Barn"))

    assert_images_close(decode_image(file, 160).image, make_quadrants().rotate(-90, expand=True))
    assert read_metadata(file).title == "Barn"


@pytest.mark.parametrize("preview", [None, make_quadrants((32, 16))])
def test_raw_file_without_a_large_preview_is_developed(preview):
    decoded = decode_image(make_dng(preview, sensor_size=(256, 128)), 1000)

    assert decoded.image.size == (decoded.width, decoded.height) == (128, 64)
    assert np.asarray(decoded.image).mean() > 50


def test_tiff_with_a_camera_make_tag_is_not_treated_as_raw():
    pixels = np.asarray(make_quadrants())
    file = make_tiff(
        (pixels, {"subifds": 1, "extratags": [(271, "s", 0, "Canon")]}), (pixels[::2, ::2], {"subfiletype": 1})
    )

    assert_images_close(decode_image(file, 160).image, make_quadrants())


def test_damaged_raw_file_error_suggests_exporting_a_jpeg():
    with pytest.raises(UnreadableImageError, match="Export a JPEG"):
        decode_image(io.BytesIO(b"FUJIFILMCCD-RAW " + bytes(500)), 64)


@pytest.mark.parametrize("mode", ["RGB", "CMYK"])
def test_psd_decodes_to_its_merged_image(mode):
    assert_images_close(decode_image(make_psd(make_quadrants().convert(mode)), 160).image, make_quadrants())


def test_truncated_psd_is_rejected():
    with pytest.raises(UnreadableImageError, match="cut short"):
        decode_image(io.BytesIO(make_psd(make_quadrants()).getvalue()[:-50]), 64)


def test_psd_profile_and_metadata_are_read():
    swapped = Image.merge("RGB", make_quadrants().split()[::-1])
    file = make_psd(
        swapped, {Resource.ICC_PROFILE: make_swapped_profile(), Resource.XMP_METADATA: make_xmp(dc_title="Barn")}
    )

    assert_images_close(decode_image(file, 160).image, make_quadrants())
    assert read_metadata(file).title == "Barn"


def test_png_metadata_after_idat_and_in_raw_profiles_is_read():
    chunks, records = PngImagePlugin.PngInfo(), make_iptc_records((25, b"red"))
    chunks.add_itxt("XML:com.adobe.xmp", make_xmp(dc_title="Barn").decode())
    chunks.add_text("Raw profile type iptc", f"\niptc\n{len(records):8}\n{records.hex()}\n", zip=True)
    content = save_to_buffer(make_quadrants(), "PNG", pnginfo=chunks).getvalue()
    idat_offset = content.index(b"IDAT") - 4
    reordered = content[:33] + content[idat_offset:-12] + content[33:idat_offset] + content[-12:]

    assert read_metadata(io.BytesIO(reordered)) == Metadata(title="Barn", tags=("red",))
