"""Test images with editable metadata, and helpers for staff requests to the admin and the API."""

import io
import re
import shutil
from contextlib import contextmanager
from html import unescape

import numpy as np
from django.apps import apps
from django.conf import settings
from django.contrib.auth.models import Group, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import IntegrityError, connection, transaction
from django.test import Client
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageOps

from colorsearch.imports.models import Import
from colorsearch.library.groups import create_groups
from colorsearch.library.models import Photo
from tests.helpers.imports import run_worker

PHOTOS_URL, REVIEW_URL, DELETED_PHOTOS_URL = (
    f"/admin/library/{name}/" for name in ("photo", "submission", "deletedphoto")
)
IMPORTS_URL = "/admin/imports/import/"


def make_pattern_image(seed, size=(96, 64)):
    """Return a smooth random RGB image of `size` pixels, determined by `seed`."""
    noise = np.random.default_rng(seed).integers(0, 256, (8, 12, 3), np.uint8)
    return Image.fromarray(noise).resize(size, Image.Resampling.BICUBIC)


def draw_mug(color, text=""):
    """Return a product image of a mug in `color`, labelled with `text`, on a white background."""
    image = Image.new("RGB", (400, 400), "white")
    draw = ImageDraw.Draw(image)
    draw.ellipse((240, 140, 350, 270), outline=color, width=18)
    draw.rounded_rectangle((80, 90, 280, 330), 24, color)
    draw.text((180, 200), text, "white", anchor="mm", font_size=56)
    return image


def make_jpeg(seed, title="", tags=(), size=(96, 64), brightness=1, taken=None, format="JPEG", crop=0):
    """Return the pattern image of `seed`, encoded as `format`. `title`, `tags` and `taken` change only its metadata."""
    keywords = "".join(f"<rdf:li>{tag}</rdf:li>" for tag in tags)
    xmp = (
        '<x:xmpmeta xmlns:x="adobe:ns:meta/"><rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
        f'<rdf:Description xmlns:dc="http://purl.org/dc/elements/1.1/"><dc:title>{title}</dc:title>'
        f"<dc:subject><rdf:Bag>{keywords}</rdf:Bag></dc:subject></rdf:Description></rdf:RDF></x:xmpmeta>"
    )
    exif, content = Image.Exif(), io.BytesIO()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    image = ImageOps.crop(make_pattern_image(seed, size), crop)
    ImageEnhance.Brightness(image).enhance(brightness).save(content, format, xmp=xmp.encode(), exif=exif)
    return content.getvalue()


def make_group_client(group, name=None):
    """Return a client that is logged in as a new staff user in the default group `group`."""
    create_groups()  # The `library` fixture has deleted the groups that the migration created.
    user = User.objects.create(username=name or group.lower(), is_staff=True)
    user.groups.add(Group.objects.get(name=group))
    client = Client(SERVER_NAME="localhost")
    client.force_login(user)
    return client


def get_photo(filename):
    """Return the newest photo with `filename`."""
    return Photo.objects.filter(filename=filename).latest("id")


def run_action(client, action, *photos, page=PHOTOS_URL, **fields):
    """Post the confirmed admin `action` for `photos` (instances or IDs) to the changelist URL `page`."""
    ids = [getattr(photo, "id", photo) for photo in photos]
    return client.post(page, {"action": action, "_selected_action": ids, "confirmed": 1, **fields})


@contextmanager
def reject_unpublishing():
    """Raise IntegrityError for each SQL statement of the bulk edit "unpublish" that would hide photos."""

    def execute_or_reject(execute, sql, params, many, context):
        if sql.startswith('UPDATE "library_photo" SET "published"') and not params[0]:
            raise IntegrityError("The test rejects this statement.")
        return execute(sql, params, many, context)

    with connection.execute_wrapper(execute_or_reject):
        yield


def erase_library():
    """Delete every row and stored file, so that a backup can be restored."""
    with transaction.atomic(), connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            cursor.execute(f"DELETE FROM {model._meta.db_table}")
    shutil.rmtree(settings.HOME / "storage")


def post_photo(client, content, name="posted.jpg", **fields):
    return client.post("/api/v1/photos", {"image": SimpleUploadedFile(name, content), **fields})


def patch_photo(client, photo, **fields):
    return client.patch(f"/api/v1/photos/{getattr(photo, 'id', photo)}", fields, content_type="application/json")


def upload_files(client, files, **options):
    """Upload `files` (name -> bytes) as the import page does, process them, and return the Import."""
    file_specs = [{"name": name, "size": len(content)} for name, content in files.items()]
    response_data = client.post(
        f"{IMPORTS_URL}parts/", {"files": file_specs, **options}, content_type="application/json"
    ).json()
    for upload, content in zip(response_data["uploads"], files.values(), strict=True):
        if upload["received"] < len(content):
            client.put(f"{upload['url']}?offset=0", content)
    run_worker()
    return Import.objects.get(id=response_data["import_id"])


def parse_form_inputs(page):
    """Return the values that a browser would submit for the text, URL, hidden and checked inputs of response `page`."""
    fields = {}
    for tag in re.findall(r"<input [^>]*>", page.text):
        attributes = dict(re.findall(r'([\w-]+)="([^"]*)"', tag))
        if attributes["type"] in ("text", "url", "hidden") or " checked" in tag:
            fields.setdefault(attributes["name"], []).append(
                unescape(attributes.get("value", "on" * (" checked" in tag)))
            )
    return fields
