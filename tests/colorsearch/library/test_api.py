"""Adding, editing and deleting photos with a token."""

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission, User
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from colorsearch.library import edits
from colorsearch.library.models import Album, Photo, Token
from tests.helpers.flickr_export import make_image_bytes
from tests.helpers.imports import run_worker

PHOTOS_API_URL = "/api/v1/photos"


def make_token_client(*permissions):
    user = User.objects.create(username="-".join(permissions), is_staff=True)
    user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
    headers = {"Authorization": f"Bearer {Token(user=user).issue_secret()}"}
    return Client(SERVER_NAME="localhost", enforce_csrf_checks=True, headers=headers)


@pytest.fixture
def editor(library):
    return make_token_client("add_photo", "change_photo", "delete_photo")


def add_photo(client, content, **fields):
    return client.post(PHOTOS_API_URL, {"image": SimpleUploadedFile("barn.jpg", content), **fields})


def edit_photo(client, photo_id, **fields):
    return client.patch(f"{PHOTOS_API_URL}/{photo_id}", fields, content_type="application/json")


def test_photo_can_be_added_edited_deleted_and_purged(editor, client):
    response = add_photo(editor, make_image_bytes(1), title="Barn", tags="red, old")
    assert (response.status_code, response.json()["state"], response.json()["tags"]) == (201, "waiting", ["red", "old"])
    photo_id = response.json()["id"]
    run_worker()
    assert client.get(f"{PHOTOS_API_URL}/{photo_id}").json()["title"] == "Barn"

    album = Album.objects.create(title="Farms", published=True)
    assert edit_photo(editor, photo_id, tags=["silo"], rotation=90, albums=[album.id]).json()["title"] == "Barn"
    run_worker()
    (result,) = client.get("/api/v1/search/color?q=silo&album=farms").json()["results"]
    assert (result["width"], result["height"]) == (64, 96)

    assert editor.delete(f"{PHOTOS_API_URL}/{photo_id}").status_code == 204
    run_worker()
    assert (
        client.get(f"{PHOTOS_API_URL}/{photo_id}").status_code
        == editor.delete(f"{PHOTOS_API_URL}/{photo_id}").status_code
        == 404
    )
    edits.purge_photos([photo_id])
    run_worker()
    assert not list(settings.HOME.glob("storage/originals/*/*"))
    assert add_photo(editor, make_image_bytes(1)).status_code == 201


def test_upload_accepts_taken_at(editor):
    response = add_photo(editor, make_image_bytes(1), taken_at="2024-10-03T14:30:00+02:00")
    assert (response.status_code, response.json()["taken_at"]) == (201, "2024-10-03T14:30:00+00:00")


def test_duplicate_upload_returns_the_existing_photo_unchanged(editor):
    first, second = (
        add_photo(editor, make_image_bytes(1), published=False),
        add_photo(editor, make_image_bytes(1), title="Again"),
    )
    assert (second.status_code, second.json()) == (200, first.json())
    assert not second.json()["published"]


def test_corrupt_image_is_rejected_and_creates_no_photo(editor):
    response = add_photo(editor, make_image_bytes(5, (600, 400))[:1500])
    assert (response.status_code, response.json()["parameter"]) == (400, "image")
    assert not Photo.objects.exists()


@pytest.mark.parametrize(
    "fields", [{"link": "javascript:alert(1)"}, {"rotation": 45}, {"titel": "x"}, {"albums": [7]}, {"title": None}]
)
def test_error_message_names_the_invalid_field(editor, fields):
    response = edit_photo(editor, add_photo(editor, make_image_bytes(1)).json()["id"], **fields)
    assert response.status_code == 400
    assert next(iter(fields)) in response.json()["message"]


def test_writes_require_a_token_with_the_permission(editor, client):
    photo_id = add_photo(editor, make_image_bytes(1)).json()["id"]
    for api_client, expected_status in ((client, 401), (make_token_client("view_photo"), 403)):
        responses = (
            add_photo(api_client, make_image_bytes(2)),
            edit_photo(api_client, photo_id, title="x"),
            api_client.delete(f"{PHOTOS_API_URL}/{photo_id}"),
        )
        assert {response.status_code for response in responses} == {expected_status}
