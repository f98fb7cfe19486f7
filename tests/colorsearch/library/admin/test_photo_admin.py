"""The photo, album and token admin. Every edit shows in searches at once."""

import re
from datetime import UTC, datetime
from html import unescape

import pytest

from colorsearch.imports import lifecycle
from colorsearch.library import edits
from colorsearch.library.models import Album, Photo
from tests.helpers.flickr_export import make_image_bytes
from tests.helpers.images import make_stripes
from tests.helpers.imports import run_worker, write_files

LIST_URL = "/admin/library/photo/"


@pytest.fixture
def photos(library):
    return library.add_photos(make_stripes("red"), title="<i>Barn</i>", tags=["Paris, France"]) + library.add_photos(
        make_stripes("blue")
    )


@pytest.fixture
def search_ids(client):
    return lambda query="": [result["id"] for result in client.get(f"/api/v1/search/color?{query}").json()["results"]]


@pytest.fixture
def post_action(staff_client):
    def send_action(action, photo, query="", **fields):
        return staff_client.post(LIST_URL + query, {"action": action, "_selected_action": photo.id, **fields})

    return send_action


def test_the_list_searches_filters_and_shows_errors(staff_client, photos, tmp_path):
    lifecycle.import_paths([write_files(tmp_path, {"IMG_0042.jpg": make_image_bytes(5, (600, 400))[:1500]})])
    run_worker()
    red, blue, truncated = Photo.objects.order_by("id")

    def list_ids(query):
        return list(
            map(int, re.findall(r'name="_selected_action" value="(\d+)"', staff_client.get(LIST_URL + query).text))
        )

    assert list_ids("") == [truncated.id, blue.id, red.id]
    assert list_ids("?q=barn+paris") == [red.id]
    assert (
        list_ids("?q=img_00")
        == list_ids("?state=failed")
        == list_ids(f"?import={truncated.origin.lines.get().part.run_id}")
    )
    assert list_ids("?state=failed") == [truncated.id]
    assert list_ids(f"?q={blue.id}") == [blue.id]
    assert list_ids("?q=%22") == list_ids("?flickr=private") == list_ids("?allows=commercial") == []
    page = staff_client.get(LIST_URL).text
    assert "cut short" in page and 'fill="#ff0000"' in page and "<i>Barn" not in page
    assert staff_client.get(f"{LIST_URL}{truncated.id}/change/").status_code == 200


def test_unpublished_photo_urls_return_404(client, photos, post_action, search_ids):
    red, _ = photos
    thumbnail = f"/photos/{red.id}/thumbnail/{red.rendition}"
    post_action("unpublish", red)
    assert (red.id in search_ids("c=red"), client.get(thumbnail).status_code) == (False, 404)
    post_action("publish", red)
    assert (search_ids("c=red")[0], client.get(thumbnail).status_code) == (red.id, 200)


def test_publishing_a_non_public_flickr_photo_requires_confirmation(library, post_action, search_ids, tmp_path):
    lifecycle.import_paths([write_files(tmp_path, {"kids_41234567890_o.jpg": make_image_bytes(1)})])
    run_worker()
    photo = Photo.objects.get()
    assert "Not recorded as public" in post_action("publish", photo).text
    assert search_ids() == []
    post_action("publish", photo, confirmed=1)
    assert search_ids() == [photo.id]


def test_tagging_all_that_match_a_search(photos, post_action, search_ids):
    red, _ = photos
    assert "Change tags: 1 photo" in post_action("tag", red, "?q=barn", select_across=1).text
    post_action("tag", red, "?q=barn", select_across=1, confirmed=1, add="farm, Rust", remove='"paris, france"')
    assert (search_ids("q=rust"), search_ids("q=paris")) == ([red.id], [])


def test_rotating_and_extracting_again(photos, post_action, search_ids):
    red, blue = photos
    post_action("rotate_left", red)
    Photo.objects.filter(id=blue.id).update(palette=[])
    post_action("reextract", blue)
    run_worker()
    assert search_ids("orientation=portrait") == [red.id]
    assert Photo.objects.get(id=blue.id).palette == blue.palette


def test_deleting_requires_confirmation(photos, post_action, search_ids):
    red, blue = photos
    assert "for 30 days" in post_action("delete_selected", red).text
    assert red.id in search_ids()
    post_action("delete_selected", red, confirmed=1)
    assert search_ids() == [blue.id]


def test_editing_a_photo_and_its_albums(staff_client, photos, post_action, search_ids):
    red, blue = photos
    album = Album.objects.create(title="Farms", published=True)
    assert 'value="&quot;Paris, France&quot;"' in staff_client.get(f"{LIST_URL}{red.id}/change/").text
    fields = {"published": "on", "title": "Silo", "tags": '"Paris, France"', "albums": album.id}
    assert staff_client.post(f"{LIST_URL}{red.id}/change/", fields).status_code == 302
    assert search_ids("q=silo&album=farms") == [red.id]
    assert Photo.objects.get(id=red.id).tags == ["Paris, France"]
    post_action("add_to_album", blue, confirmed=1, album=album.id)
    post_action("remove_from_album", red, confirmed=1, album=album.id)
    assert search_ids("album=farms") == [blue.id]
    staff_client.post(f"/admin/library/album/{album.id}/change/", {"title": "Fields", "published": "on"})
    assert (search_ids("album=farms"), search_ids("album=fields")) == ([], [blue.id])
    staff_client.post(f"/admin/library/album/{album.id}/delete/", {"post": "yes"})
    assert search_ids("album=fields") == []


def test_a_stale_form_saves_only_what_its_editor_changed(staff_client, photos):
    red, _ = photos
    unchanged, removed_concurrently, removed, added_concurrently, added = (
        Album.objects.create(title=title) for title in "abcde"
    )
    red.albums.set([unchanged, removed_concurrently, removed])
    edits.update_fields([red.id], description="Two\nlines", taken_at=datetime(2020, 5, 3, 10, 0, 0, 500, UTC))
    url = f"{LIST_URL}{red.id}/change/"

    def read_form():
        page, fields = staff_client.get(url).text, {"description": "Two\nlines"}
        for name, value in re.findall(r'<input type="(?:text|url|hidden)" name="([^"]+)" value="([^"]*)"', page):
            fields.setdefault(name, []).append(unescape(value))
        return fields

    stale = read_form() | {
        "published": "on",
        "title": "Silo",
        "albums": [unchanged.id, removed_concurrently.id, added.id],
    }
    concurrent_edit = {"published": False, "tags": ["farm"], "description": "New", "credit": "Ann", "taken_at": None}
    edits.update_fields([red.id], **concurrent_edit)
    red.albums.set([unchanged, removed, added_concurrently])

    assert 'name="initial-published" value="True"' in staff_client.post(url, stale | {"link": "no link"}).text
    assert staff_client.post(url, stale).status_code == 302
    assert Photo.objects.values("title", *concurrent_edit).get(id=red.id) == concurrent_edit | {"title": "Silo"}
    assert set(red.albums.all()) == {unchanged, added_concurrently, added}
    for checkbox in ({"published": "on"}, {}):
        staff_client.post(url, read_form() | checkbox)
        assert Photo.objects.get(id=red.id).published == bool(checkbox)


def test_a_token_is_shown_once_and_works(staff_client, client, photos):
    user = staff_client.session["_auth_user_id"]
    (secret,) = re.findall(
        r"cs_[\w-]{40,}", staff_client.post("/admin/library/token/add/", {"name": "CI", "user": user}).text
    )
    assert secret not in staff_client.get("/admin/library/token/").text
    assert (
        client.delete(f"/api/v1/photos/{photos[0].id}", headers={"Authorization": f"Bearer {secret}"}).status_code
        == 204
    )
