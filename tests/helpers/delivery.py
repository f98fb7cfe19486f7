"""Shared helpers for the tests of downloads, lightboxes and client links."""

import csv
import io
import zipfile
from functools import lru_cache

from django.test import Client
from PIL import ExifTags, Image

from tests.helpers.images import encode_image, make_stripes

CAMERA_SERIAL = "SN-4471-HUSH"
SITE_SETTINGS_URL = "/admin/delivery/sitesettings/1/change/"


def make_camera_jpeg(*colors, size=(1800, 1200), orientation=1, **options):
    """Return a striped JPEG whose metadata has a GPS position and a camera serial number."""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.BodySerialNumber] = CAMERA_SERIAL
    exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 7.0)
    return encode_image(
        make_stripes(*colors or ("teal", "gold"), size=size), "JPEG", exif=exif, comment=CAMERA_SERIAL, **options
    )


def make_anonymous_client():
    return Client(SERVER_NAME="localhost")


def call_api(client, method, path, /, **body):
    """Send `body` as JSON to `path` under /api/v1, and return the response."""
    return getattr(client, method)(f"/api/v1{path}", body, content_type="application/json")


def create_lightbox(client, photos, name="Spring"):
    """Create a lightbox with `photos`, and return its ID."""
    return call_api(client, "post", "/lightboxes", name=name, photos=[photo.id for photo in photos]).json()["id"]


def create_link(staff_client, lightbox, **options):
    """Create a client link for the lightbox ID `lightbox`, and return the link's ID and secret."""
    link = call_api(staff_client, "post", f"/lightboxes/{lightbox}/links", client="Acme", **options).json()
    return link["id"], link["url"].rpartition("/")[2]


def configure_site(staff_client, **fields):
    assert (
        staff_client.post(SITE_SETTINGS_URL, {"name": "Harbour Pictures", "full_size": "staff"} | fields).status_code
        == 302
    )


@lru_cache(maxsize=8)
def read_body(response):
    """Return the content of any response. A streamed one can be read only once."""
    return response.getvalue()


def read_image(response):
    """Assert that `response` has status 200, and return its body as an image."""
    assert response.status_code == 200, read_body(response)
    return Image.open(io.BytesIO(read_body(response)))


def read_zip(content):
    """Return the images in the zip `content` by name, in order, and the rows of its credits.csv."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}
    rows = list(csv.DictReader(io.StringIO(files.pop("credits.csv").decode("utf-8-sig"), newline="")))
    return {name: Image.open(io.BytesIO(content)) for name, content in files.items()}, rows
