"""Lightboxes: ownership, photo counts and limits."""

from datetime import timedelta

import pytest
from django.contrib.auth.models import User
from django.test import override_settings
from django.utils import timezone

from colorsearch.core import rate_limit
from colorsearch.delivery import rate_limits
from colorsearch.delivery.api import lightboxes
from colorsearch.delivery.models import Lightbox
from colorsearch.delivery.selections import combine_palettes
from colorsearch.library import catalog, edits
from tests.helpers.delivery import call_api, create_lightbox, make_anonymous_client
from tests.helpers.images import make_stripes


@pytest.fixture
def photos(library):
    return library.add_photos(make_stripes("red"), make_stripes("blue"), make_stripes("lime"))


def list_lightboxes(client):
    """Return the photo IDs of each lightbox of `client`, by lightbox name."""
    return {lightbox["name"]: lightbox["photos"] for lightbox in client.get("/api/v1/lightboxes").json()["lightboxes"]}


def test_a_lightbox_keeps_its_order_and_notes(client, photos):
    red, blue, lime = (photo.id for photo in photos)
    path = f"/lightboxes/{create_lightbox(client, [photos[2], photos[0]])}"
    call_api(client, "put", f"{path}/photos/{blue}", note="Cover?")
    assert call_api(client, "put", f"{path}/photos/{blue}").json()["notes"] == {str(blue): "Cover?"}
    assert list_lightboxes(client) == {"Spring": [lime, red, blue]}

    call_api(client, "patch", path, name=" Summer ", order=[blue, 999_999])
    assert list_lightboxes(client) == {"Summer": [blue, lime, red]}
    assert call_api(client, "patch", path, name=" ").json()["parameter"] == "name"
    assert call_api(client, "delete", f"{path}/photos/{lime}").json()["photos"] == [blue, red]
    assert call_api(client, "delete", f"{path}/photos").json()["photos"] == []
    call_api(client, "delete", path)
    assert list_lightboxes(client) == {}


def test_hidden_photo_is_neither_listed_nor_counted_until_republished(client, photos):
    red, blue, lime = (photo.id for photo in photos)
    lightbox_id = create_lightbox(client, photos)
    edits.update_fields([red], published=False)
    edits.soft_delete_photos([blue])

    assert list_lightboxes(client) == {"Spring": [lime]}
    assert "1 photo." in client.get(f"/lightboxes/{lightbox_id}").text
    edits.update_fields([red], published=True)
    catalog.delete_photos([blue])
    assert list_lightboxes(client) == {"Spring": [red, lime]}


def test_other_users_cannot_access_a_lightbox(client, staff_client, photos):
    path = f"/lightboxes/{create_lightbox(client, photos)}"
    other_visitor = make_anonymous_client()
    create_lightbox(other_visitor, [])
    item = f"{path}/photos/{photos[0].id}"
    for other_client in (make_anonymous_client(), other_visitor, staff_client):
        requests = [("patch", path), ("delete", path), ("put", item), ("delete", item), ("delete", f"{path}/photos")]
        assert {call_api(other_client, *request).status_code for request in requests} == {404}
        assert other_client.get(path).status_code == 404
        assert other_client.get(f"/api/v1/download?lightbox={path.rpartition('/')[2]}").status_code == 404
    assert len(list_lightboxes(client)["Spring"]) == 3


def test_cross_site_form_post_is_rejected(client):
    for path in ("lightboxes", "enquiries"):
        body = '{"name": "x", "email": "a@example.org", "message": "x"}' if path == "enquiries" else "{}"
        assert "application/json" in client.post(f"/api/v1/{path}", body, "text/plain").json()["message"]


def test_login_moves_lightboxes_from_the_cookie_to_the_user(client, photos):
    create_lightbox(client, photos)
    User.objects.create_superuser("owner", password="a long password")
    old_cookie_client = make_anonymous_client()
    old_cookie_client.cookies["lightboxes"] = client.cookies["lightboxes"].value

    client.post("/admin/login/", {"username": "owner", "password": "a long password"})

    assert list(list_lightboxes(client)) == ["Spring"]
    assert list_lightboxes(old_cookie_client) == {}


def test_lightbox_is_deleted_after_its_cookie_expires(client, staff_client):
    create_lightbox(client, [], "Abandoned")
    create_lightbox(staff_client, [], "Staff's")
    active_client = make_anonymous_client()
    *_, active_id = (create_lightbox(active_client, [], name) for name in ("Old", "In use"))
    Lightbox.objects.exclude(id=active_id).update(changed_at=timezone.now() - timedelta(days=401))
    create_lightbox(make_anonymous_client(), [], "New")
    assert {lightbox.name for lightbox in Lightbox.objects.all()} == {"Staff's", "Old", "In use", "New"}


def test_lightbox_count_and_photo_count_are_limited(client, photos, monkeypatch):
    monkeypatch.setattr(lightboxes, "MAX_LIGHTBOXES", 1)
    monkeypatch.setattr(lightboxes, "MAX_PHOTOS", 2)
    path = f"/lightboxes/{create_lightbox(client, photos[:2])}/photos"

    assert "Delete one first" in call_api(client, "post", "/lightboxes").json()["message"]
    assert "is full" in call_api(client, "put", f"{path}/{photos[2].id}").json()["message"]
    assert call_api(client, "put", f"{path}/{photos[0].id}", note="Still editable").status_code == 200


@pytest.mark.parametrize("name", ["DOWNLOADS", "ZIPS", "LIGHTBOXES", "EDITS", "ENQUIRIES"])
def test_public_site_rate_limits_only_visitors(client, staff_client, photos, monkeypatch, name):
    monkeypatch.setattr(rate_limit, "time", lambda: 7200)
    monkeypatch.setattr(rate_limits, name, getattr(rate_limits, name)._replace(max_count=2))
    lightbox_ids = {http_client: create_lightbox(http_client, []) for http_client in (client, staff_client)}
    send_request = {
        "DOWNLOADS": lambda http_client: http_client.get(f"/api/v1/photos/{photos[0].id}/download"),
        "ZIPS": lambda http_client: http_client.get(f"/api/v1/download?ids={photos[0].id}"),
        "LIGHTBOXES": lambda http_client: call_api(http_client, "post", "/lightboxes"),
        "EDITS": lambda http_client: call_api(http_client, "patch", f"/lightboxes/{lightbox_ids[http_client]}"),
        "ENQUIRIES": lambda http_client: call_api(
            http_client, "post", "/enquiries", name="A", email="a@example.org", message="?"
        ),
    }[name]

    with override_settings(EXPOSED=True):
        responses = [send_request(http_client) for http_client in [client] * 3 + [staff_client] * 3]

    assert [response.status_code == 429 for response in responses] == [False, False, True, False, False, False]
    assert b"The limit is 2 " in [response.getvalue() for response in responses][2] and responses[2]["Retry-After"]


def test_joint_palette_weights_photos_equally():
    red, blue = "#cc2200", "#0033cc"
    palette = combine_palettes(
        [[{"hex": red, "share": 1}], [], [{"hex": red, "share": 0.5}, {"hex": blue, "share": 0.5}]]
    )
    assert {swatch["hex"]: swatch["share"] for swatch in palette} == pytest.approx({red: 0.75, blue: 0.25}, abs=0.02)


def test_id_list_page_preserves_the_order(client, photos):
    page = client.get(f"/lightbox?ids={photos[2].id},{photos[0].id}&name=<b>")
    assert page.text.index(f'data-id="{photos[2].id}"') < page.text.index(f'data-id="{photos[0].id}"')
    assert "<b>" not in page.text
    assert "damaged" in client.get("/lightbox?ids=1,,x").text


def test_move_from_removes_the_photo_only_from_the_callers_lightbox(library, client, staff_client):
    (photo,) = library.add_photos(make_stripes("red"))
    foreign_id = create_lightbox(staff_client, [photo])
    source_id, target_id = create_lightbox(client, [photo], "Source"), create_lightbox(client, [], "Target")

    for move_from in (source_id, source_id, target_id, foreign_id):
        assert (
            call_api(client, "put", f"/lightboxes/{target_id}/photos/{photo.id}", move_from=move_from).status_code
            == 200
        )

    photos_by_name = {
        lightbox["name"]: lightbox["photos"] for lightbox in client.get("/api/v1/lightboxes").json()["lightboxes"]
    }
    assert photos_by_name == {"Source": [], "Target": [photo.id]}
    assert staff_client.get("/api/v1/lightboxes").json()["lightboxes"][0]["photos"] == [photo.id]
