"""Single-photo downloads: access to each size, and the pixels and metadata of the file."""

import io
import re
from urllib.parse import unquote

import numpy as np
import pytest
from django.core.files.storage import default_storage
from PIL import ExifTags, Image, ImageCms, IptcImagePlugin

from colorsearch.delivery.files import jpeg
from colorsearch.delivery.files.watermark import FILL, apply_watermark
from colorsearch.library import edits
from extraction.metadata import read_metadata
from tests.helpers.delivery import (
    CAMERA_SERIAL,
    configure_site,
    create_lightbox,
    create_link,
    make_camera_jpeg,
    read_body,
    read_image,
    read_zip,
)
from tests.helpers.images import encode_image, make_stripes

FULL_SIZE, PREVIEW_SIZE = (1800, 1200), (1600, 1067)


def download_photo(client, photo, **parameters):
    return client.get(f"/api/v1/photos/{photo.id}/download", parameters)


def test_visitors_get_the_preview_size_and_staff_get_all_sizes(library, client, staff_client):
    large, small = library.add_photos(
        make_camera_jpeg(), make_camera_jpeg(size=(300, 200)), title="Low Tide!", credit="Ana Ruiz"
    )

    response = download_photo(client, large)
    assert read_image(response).size == PREVIEW_SIZE
    assert response["Content-Disposition"] == f'attachment; filename="low-tide-ana-ruiz-{large.id}-1600x1067.jpg"'
    error_response = download_photo(client, large, size="full")
    assert (error_response.status_code, error_response["WWW-Authenticate"]) == (401, "Bearer")
    assert read_image(download_photo(client, small, size="full")).size == (300, 200)
    assert read_image(download_photo(staff_client, large)).size == FULL_SIZE
    for http_client, sizes in {client: [PREVIEW_SIZE], staff_client: [FULL_SIZE, PREVIEW_SIZE]}.items():
        offer = http_client.get(f"/api/v1/photos/{large.id}/offer").json()
        assert [(size["width"], size["height"]) for size in offer["sizes"]] == sizes
        assert [read_image(http_client.get(size["url"])).size for size in offer["sizes"]] == sizes
        assert bool(offer["original_url"]) == (http_client is staff_client)


def test_browser_gets_an_html_error_page(library, client):
    (photo,) = library.add_photos(make_camera_jpeg())
    response = client.get(f"/api/v1/photos/{photo.id}/download?size=full", headers={"Accept": "text/html,*/*"})
    assert (response.status_code, response["Content-Type"]) == (401, "text/html; charset=utf-8")
    assert "Ask for it with an enquiry" in response.text


def test_missing_original_falls_back_to_the_thumbnail_and_cannot_be_downloaded(library, client):
    (photo,) = library.add_photos(make_stripes("red", size=(900, 450)))
    default_storage.delete(photo.file)

    preview = client.get(f"/photos/{photo.id}/preview/x")

    assert read_image(preview).width == 448 and "no-store" in preview["Cache-Control"]
    assert "cannot be read" in download_photo(client, photo).json()["message"]


def test_full_size_access_is_granted_by_license_or_to_everyone(library, client, staff_client):
    photos = [
        library.add_photos(make_camera_jpeg(), license=name)[0]
        for name in ("CC BY-NC 4.0", "House free", "Rights managed")
    ]
    staff_client.post("/admin/delivery/license/add/", {"name": "House Free", "open": "on"})

    def get_full_size_access(policy):
        configure_site(staff_client, full_size=policy)
        return [read_image(download_photo(client, photo)).size == FULL_SIZE for photo in photos]

    assert get_full_size_access("open") == [True, True, False]
    assert get_full_size_access("everyone") == [True, True, True]
    assert client.get(f"/photos/{photos[0].id}/original").status_code == 404
    assert get_full_size_access("staff") == [False, False, False]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"restart_marker_rows": 1}, {"keep_rgb": True}])
def test_plain_jpeg_keeps_its_pixels_and_drops_private_metadata_and_trailing_data(library, staff_client, options):
    original = (
        make_camera_jpeg(size=(320, 200), **options)
        + make_camera_jpeg(size=(16, 16))
        + b"video with "
        + CAMERA_SERIAL.encode()
    )
    (photo,) = library.add_photos(original)

    response = download_photo(staff_client, photo)

    assert np.array_equal(read_image(response), Image.open(io.BytesIO(original)))
    assert CAMERA_SERIAL.encode() not in read_body(response)
    assert not read_image(response).getexif().get_ifd(ExifTags.IFD.GPSInfo)


def test_jpeg_without_an_end_marker_is_rejected():
    with pytest.raises(ValueError):
        jpeg.replace_metadata(
            make_camera_jpeg(size=(64, 64))[:-2] + CAMERA_SERIAL.encode() + make_camera_jpeg(size=(16, 16)), []
        )


def test_full_size_is_upright_and_in_srgb(library, staff_client):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    swapped = srgb.replace(b"rXYZ", b"?XYZ").replace(b"bXYZ", b"rXYZ").replace(b"?XYZ", b"bXYZ")  # Red shows as blue.
    rotated, profiled = library.add_photos(
        make_camera_jpeg("red", "lime", size=(300, 200), orientation=6),
        make_camera_jpeg("red", size=(300, 200), icc_profile=swapped),
    )

    upright, converted = (read_image(download_photo(staff_client, photo)) for photo in (rotated, profiled))

    assert upright.size == (200, 300) and ExifTags.Base.Orientation not in upright.getexif()
    assert upright.getpixel((100, 20)) == pytest.approx((255, 0, 0), abs=4)
    assert converted.getpixel((100, 20)) == pytest.approx((0, 0, 255), abs=8)
    assert "sRGB" in ImageCms.getProfileDescription(io.BytesIO(converted.info["icc_profile"]))


def test_transparency_is_preserved_in_a_single_download_and_white_in_a_zip(library, client):
    cutout = Image.new("RGBA", (60, 40))
    cutout.paste("red", (0, 0, 30, 40))
    (photo,) = library.add_photos(cutout, title="Cut-out")

    response = download_photo(client, photo)
    (zip_image,) = read_zip(client.get(f"/api/v1/download?ids={photo.id}").getvalue())[0].values()

    assert response["Content-Type"] == "image/png" and read_image(response).getpixel((55, 5))[3] == 0
    assert read_metadata(io.BytesIO(read_body(response))).title == "Cut-out"
    assert zip_image.format == "JPEG" and min(zip_image.getpixel((55, 5))) > 250


@pytest.mark.parametrize("parameters", [{}, {"size": "preview"}, {"shape": "1:1"}])
def test_download_has_escaped_rights_metadata_and_no_location(library, staff_client, parameters):
    title = '=1+1 </rdf:li>&amp; "日本"; ../../x \\ हिन्दी'
    fields = {"credit": "Zoë <b>", "license": "CC BY 4.0", "usage_terms": "Editorial use only", "tags": ["a&b", "c"]}
    (photo,) = library.add_photos(make_camera_jpeg(size=(90, 60)))
    edits.update_fields([photo.id], title=f"{title}\x01\uffff", place="Hushville", description="&" * 100_000, **fields)

    response = download_photo(staff_client, photo, **parameters)

    metadata = read_metadata(io.BytesIO(read_body(response)))
    assert (metadata.title, metadata.credit, metadata.rights, metadata.usage_terms, list(metadata.tags)) == (
        title,
        *fields.values(),
    )
    assert metadata.license_url == "https://creativecommons.org/licenses/by/4.0/"
    assert IptcImagePlugin.getiptcinfo(read_image(response))[2, 110].decode() == "Zoë <b>"
    assert CAMERA_SERIAL.encode() not in read_body(response) and b"Hushville" not in read_body(response)
    header_pattern = r"""attachment; filename="([a-z0-9.-]+)"; filename\*=utf-8''([\w%.-]+)"""
    ascii_name, utf8_name = re.fullmatch(header_pattern, response["Content-Disposition"]).groups()
    assert ascii_name.startswith("1-1-rdf-li-amp-riben-x-") and f"-zoe-b-{photo.id}-" in ascii_name
    assert unquote(utf8_name).startswith(f"1-1-rdf-li-amp-日本-x-हिन्दी-zoë-b-{photo.id}-")


def test_crop_follows_position_and_never_exceeds_the_allowed_resolution(library, client, staff_client):
    (photo,) = library.add_photos(make_camera_jpeg("red", "lime", "blue"))

    left, right = (read_image(download_photo(client, photo, shape="9:16", position=position)) for position in (0, 1))

    assert left.size == right.size == (600, 1067)
    assert left.getpixel((200, 500)) == pytest.approx((255, 0, 0), abs=4)
    assert right.getpixel((400, 500)) == pytest.approx((0, 0, 255), abs=4)
    assert read_image(download_photo(staff_client, photo, shape="16:9")).size == (1800, 1012)
    assert download_photo(client, photo, shape="0:1").json()["parameter"] == "shape"


def test_large_images_are_watermarked_unless_full_size_is_allowed(library, client, staff_client):
    grey = encode_image(make_stripes("grey", size=FULL_SIZE), "JPEG")
    (restricted_photo,), (open_photo,) = library.add_photos(grey), library.add_photos(grey, license="CC0")
    lightbox_id = create_lightbox(staff_client, [restricted_photo])
    preview_secret, full_size_secret = (
        create_link(staff_client, lightbox_id, full_size=full_size)[1] for full_size in (False, True)
    )

    def get_watermark_states(http_client, photo, **link):
        offer = http_client.get(f"/api/v1/photos/{photo.id}/offer", link).json()
        crops = [{"shape": "1:4", "position": 0}, {"shape": "6:1", "position": 1}]
        images = [
            read_image(http_client.get(offer["preview_url"])),
            *(
                read_image(download_photo(http_client, photo, **link | parameters))
                for parameters in [{}, {"size": "preview"}, *crops]
            ),
            *read_zip(http_client.get("/api/v1/download", {"ids": photo.id} | link).getvalue())[0].values(),
        ]
        return {offer["watermarked"], *((np.asarray(image) > 150).mean() > 0.01 for image in images)}

    assert get_watermark_states(client, restricted_photo) == {False}
    configure_site(staff_client, full_size="open", watermark="on", name="港 Pictures")
    assert (
        get_watermark_states(client, restricted_photo)
        == get_watermark_states(client, restricted_photo, link=preview_secret)
        == {True}
    )
    assert (
        get_watermark_states(client, open_photo)
        == get_watermark_states(staff_client, restricted_photo)
        == get_watermark_states(client, restricted_photo, link=full_size_secret)
        == {False}
    )
    (small,) = library.add_photos(make_stripes("grey"))
    assert download_photo(client, small, size="full").status_code == 401


@pytest.mark.parametrize("name", ["Io", "Harbour Pictures", "Harbour Pictures of the North Atlantic", "W" * 60])
def test_watermark_covers_every_region_without_overlapping_itself(name):
    opacity = np.asarray(apply_watermark(Image.new("RGBA", (800, 600)), name))[..., 3]

    assert opacity.reshape(3, 200, 4, 200).any(axis=(1, 3)).all()
    assert opacity.max() < 1.4 * FILL[3]
