"""An import runs with its user's permissions, and a contributor's photos require review."""

import pytest
from django.contrib.auth.models import Group, User

from colorsearch.library.models import Album, Photo
from tests.helpers.admin import (
    DELETED_PHOTOS_URL,
    IMPORTS_URL,
    PHOTOS_URL,
    REVIEW_URL,
    get_photo,
    make_group_client,
    make_jpeg,
    parse_form_inputs,
    patch_photo,
    post_photo,
    run_action,
    upload_files,
)
from tests.helpers.flickr_export import BARNS_ALBUM_ID, make_albums_json, make_record, make_zip
from tests.helpers.imports import count_outcomes, get_failures, get_public_filenames, run_worker

SECRET = "hushhush"


@pytest.fixture
def contributor(library):
    return make_group_client("Contributor")


@pytest.fixture
def owner_import(staff_client):
    run = upload_files(
        staff_client,
        {
            "public.jpg": make_jpeg(1, title="Public"),
            "deleted.jpg": make_jpeg(2, title=SECRET),
            "kids_55555555_o.jpg": make_jpeg(3),
            "photo_55555555.json": make_record("55555555", name=SECRET, privacy="private"),
            "albums.json": make_albums_json((BARNS_ALBUM_ID, SECRET, ["55555555"])),
        },
        publish=False,
    )
    run_action(staff_client, "publish", get_photo("public.jpg"))
    run_action(staff_client, "add_to_album", get_photo("public.jpg"), album=Album.objects.get().id)
    run_action(staff_client, "delete_selected", get_photo("deleted.jpg"))
    return run


def snapshot_owner_data():
    photos = Photo.objects.exclude(added_by__username="contributor").order_by("id")
    return list(photos.values()), list(Album.objects.values())


FORBIDDEN_UPLOADS = {
    "a CSV": {"list.csv": b"file,title,licence\npublic.jpg,Mine,CC0\nkids_55555555_o.jpg,Mine,CC0"},
    "a sidecar": {"public.jpg.json": b'{"description": "Mine", "photoTakenTime": {"timestamp": "1600000000"}}'},
    "a Flickr record": {"photo_55555555.json": make_record("55555555")},
    "a Flickr file": {"kids_55555555_o.jpg": make_jpeg(9)},
    "new metadata": {"public.jpg": make_jpeg(1, title="Mine")},
    "a deleted image": {"deleted.jpg": make_jpeg(2, title=SECRET)},
    "an album": {"albums.json": make_albums_json((BARNS_ALBUM_ID, "Mine", ["55555555"]))},
    "a zip": {"a.zip": make_zip({"sub/new.jpg": make_jpeg(8), "photo_55555555.json": make_record("55555555")})},
}


@pytest.mark.parametrize("attempt", FORBIDDEN_UPLOADS)
def test_contributor_upload_changes_no_other_users_photo(owner_import, contributor, attempt):
    before = snapshot_owner_data()
    run = upload_files(contributor, FORBIDDEN_UPLOADS[attempt], restore=True, albums=True)
    assert (snapshot_owner_data(), get_public_filenames()) == (before, {"public.jpg"})
    assert SECRET not in contributor.get(f"{IMPORTS_URL}{run.id}/change/").text


def test_upload_of_a_private_photos_bytes_gets_the_same_response_as_a_new_image(
    owner_import, contributor, staff_client
):
    private, new, public = (
        post_photo(contributor, make_jpeg(seed, title="Public" * (seed == 1))) for seed in (3, 4, 1)
    )
    run_worker()

    assert (private.status_code, private.json() | {"id": 0}) == (201, new.json() | {"id": 0})
    assert (public.status_code, public.json()["albums"]) == (200, [])
    assert "unpublished" not in contributor.get(f"{PHOTOS_URL}{private.json()['id']}/change/").text
    assert "which is unpublished" in staff_client.get(REVIEW_URL).text


def test_contributor_cannot_access_other_users_imports_and_photos(owner_import, contributor, staff_client):
    payload = {"files": [{"name": "late.jpg", "size": 5}], "import_id": owner_import.id}
    (upload,) = staff_client.post(f"{IMPORTS_URL}parts/", payload, content_type="application/json").json()["uploads"]
    import_url, private = f"{IMPORTS_URL}{owner_import.id}", get_photo("kids_55555555_o.jpg")

    responses = [
        *(contributor.get(f"{import_url}/{view}") for view in ("change/", "report.csv")),
        *(contributor.post(f"{import_url}/{view}") for view in ("cancel", "retry")),
        contributor.post(f"{IMPORTS_URL}parts/", payload, content_type="application/json"),
        contributor.put(f"{upload['url']}?offset=0", b"12345"),
        *map(
            contributor.get,
            [
                REVIEW_URL,
                DELETED_PHOTOS_URL,
                f"{DELETED_PHOTOS_URL}{get_photo('deleted.jpg').id}/thumbnail",
                f"/photos/{private.id}",
            ],
        ),
        patch_photo(contributor, private, published=True),
    ]

    assert all(400 <= response.status_code <= 404 for response in responses)
    assert owner_import.parts.get(name="late.jpg").state == "uploading"
    for url in (IMPORTS_URL, PHOTOS_URL, f"{PHOTOS_URL}?q={private.id}", f"{PHOTOS_URL}{private.id}/change/"):
        text = contributor.get(url, follow=True).text
        assert SECRET not in text and "public.jpg" not in text


def test_contributor_can_edit_a_photo_until_an_editor_publishes_it(contributor, client):
    editor, csv_files = make_group_client("Editor"), {"list.csv": b"file,credit\na.jpg,Ann"}
    run = upload_files(contributor, {"a.jpg": make_jpeg(1), **csv_files})
    photo = Photo.objects.get()
    form_url, thumbnail_url = f"{PHOTOS_URL}{photo.id}/change/", f"/photos/{photo.id}/thumbnail/{photo.rendition}"
    contributor.post(form_url, parse_form_inputs(contributor.get(form_url)) | {"title": "Barn", "published": "on"})
    run_action(contributor, "publish", photo)

    assert count_outcomes(run)["Waiting for review"] == 1
    assert [http_client.get(thumbnail_url).status_code for http_client in (client, contributor)] == [404, 200]
    assert "To review: 1" in editor.get(PHOTOS_URL).text and "contributor" in editor.get(REVIEW_URL).text
    editor.post(REVIEW_URL, {"action": "publish", "_selected_action": photo.id})
    assert Photo.objects.filter_public().values_list("title", "credit").get() == ("Barn", "Ann")
    assert "To review" not in editor.get(PHOTOS_URL).text

    assert contributor.get(form_url).status_code == 200
    assert contributor.post(form_url, {"title": "Spam"}).status_code == 403
    assert (
        "No photos are named"
        in get_failures(upload_files(contributor, {"list.csv": b"file,title\na.jpg,Spam"}))["list.csv"]
    )


def test_import_uses_its_users_permissions_at_processing_time(library):
    editor = make_group_client("Editor")
    payload = {"files": [{"name": "a.jpg", "size": len(make_jpeg(1))}]}
    (upload,) = editor.post(f"{IMPORTS_URL}parts/", payload, content_type="application/json").json()["uploads"]
    editor.put(f"{upload['url']}?offset=0", make_jpeg(1))
    User.objects.get().delete()
    run_worker()
    assert (get_public_filenames(), Photo.objects.get().hold) == (set(), "review")


def test_admin_lists_only_relevant_permissions(contributor, staff_client):
    editors = Group.objects.get(name="Editor")
    for page in (f"group/{editors.id}/change/", f"user/{User.objects.get(username='contributor').id}/change/"):
        text = staff_client.get(f"/admin/auth/{page}").text
        assert "Can change photo" in text and "Can view import" in text
        assert not any(
            f"Can change {internal_model}" in text for internal_model in ("job", "origin", "session", "content type")
        )
    assert not editors.permissions.filter(content_type__app_label="auth").exists()
