"""Actions on many photos, the bin, and the photo form."""

from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from colorsearch.indexing import tasks as indexing_tasks
from colorsearch.library import bulk_edits
from colorsearch.library.models import Album, Photo
from tests.helpers.admin import (
    DELETED_PHOTOS_URL,
    PHOTOS_URL,
    get_photo,
    make_jpeg,
    parse_form_inputs,
    patch_photo,
    post_photo,
    run_action,
    upload_files,
)
from tests.helpers.imports import get_public_filenames, run_worker


@pytest.fixture
def photos(staff_client):
    upload_files(staff_client, {f"{name}.jpg": make_jpeg(seed, tags=["barn"]) for seed, name in enumerate("abc")})
    return list(Photo.objects.order_by("filename"))


def build_select_all_form(staff_client, action):
    return parse_form_inputs(staff_client.get(PHOTOS_URL)) | {
        "action": action,
        "select_across": 1,
        "_selected_action": 1,
        "index": 0,
    }


@pytest.mark.parametrize(("action", "extra_fields"), [("delete_selected", {}), ("tag", {"remove": "barn"})])
def test_select_all_leaves_out_photos_that_arrive_before_the_confirmation(staff_client, photos, action, extra_fields):
    confirmation_page = staff_client.post(PHOTOS_URL, build_select_all_form(staff_client, action))
    upload_files(staff_client, {"late.jpg": make_jpeg(9, tags=["barn"])})

    staff_client.post(PHOTOS_URL, parse_form_inputs(confirmation_page) | extra_fields | {"confirmed": 1})

    assert [photo.filename for photo in Photo.objects.exclude_deleted() if photo.tags] == ["late.jpg"]


def test_select_all_leaves_out_photos_that_arrived_after_the_list_was_shown(staff_client, photos):
    selection = build_select_all_form(staff_client, "publish")
    post_photo(staff_client, make_jpeg(9), published=False)
    staff_client.post(PHOTOS_URL, selection)
    assert Photo.objects.filter(published=False).count() == 1


def test_action_reports_the_changed_photo_count(staff_client, photos):
    album = Album.objects.create(title="Farms")
    run_action(staff_client, "remove_from_album", *photos[:2], album=album.id)
    assert "Removed 0 of 2 photos." in staff_client.get(PHOTOS_URL).text


def test_a_large_selection_is_queued_and_undoes_no_later_edit(staff_client, photos, monkeypatch):
    monkeypatch.setattr(bulk_edits, "BATCH_SIZE", 1)
    run_action(staff_client, "set_rights", *photos, credit="Ann", license="CC BY 4.0")
    patch_photo(staff_client, photos[2], credit="Bo")
    assert "1 of 3 photos" in staff_client.get(PHOTOS_URL).text

    while bulk_edits.process_batch():
        pass

    assert list(Photo.objects.order_by("filename").values_list("credit", flat=True)) == ["Ann", "Ann", "Bo"]
    assert set(Photo.objects.values_list("license_code", flat=True)) == {"cc-by"}
    assert "of 3 photos" not in staff_client.get(PHOTOS_URL).text


def test_a_deleted_photo_can_be_restored_whole_for_30_days(staff_client, client, photos, monkeypatch):
    restored, expiring, _ = photos
    album = Album.objects.create(title="Farms", published=True)
    run_action(staff_client, "add_to_album", restored, album=album.id)
    assert "Album_photos" not in staff_client.get(f"{PHOTOS_URL}{restored.id}/delete/").text
    staff_client.post(f"{PHOTOS_URL}{restored.id}/delete/", {"post": "yes"}, follow=True)
    staff_client.delete(f"/api/v1/photos/{expiring.id}")
    assert (get_public_filenames(), staff_client.get(PHOTOS_URL).context_data["cl"].result_count) == ({"c.jpg"}, 1)
    assert "a.jpg" in staff_client.get(DELETED_PHOTOS_URL).text
    assert [
        http_client.get(f"{DELETED_PHOTOS_URL}{restored.id}/thumbnail").status_code
        for http_client in (staff_client, client)
    ] == [200, 302]

    run_action(staff_client, "restore", restored, page=DELETED_PHOTOS_URL)
    assert [result["id"] for result in client.get("/api/v1/search/color?q=barn&album=farms").json()["results"]] == [
        restored.id
    ]

    now = timezone.now()
    for days, expected_count in ((29, 3), (31, 2)):
        monkeypatch.setattr(timezone, "now", lambda days=days: now + timedelta(days))
        indexing_tasks.purge_expired()
        run_worker()
        assert Photo.objects.count() == len(list(settings.HOME.glob("storage/originals/*/*"))) == expected_count


def test_tags_typed_after_others_are_several_and_keep_what_arrived_meanwhile(staff_client, photos):
    form = f"{PHOTOS_URL}{photos[0].id}/change/"
    fields = parse_form_inputs(staff_client.get(form))
    run_action(staff_client, "tag", photos[0], add="meanwhile")
    staff_client.post(form, fields | {"tags": fields["tags"][0] + ', red, summer; "Paris, France"'})
    assert get_photo("a.jpg").tags == ["barn", "red", "summer", "Paris, France", "meanwhile"]


def test_changes_survive_a_validation_error_in_another_field(staff_client, photos):
    form, album = f"{PHOTOS_URL}{photos[0].id}/change/", Album.objects.create(title="Farms")
    selected_fields = {"albums": album.id, "turn": 90, "rating": 4}
    changes = {"taken_at_0": "2020-05-03", "taken_at_1": "10:00", "place": "Kent", "license_url": "example.org/terms"}

    invalid_response = staff_client.post(
        form, parse_form_inputs(staff_client.get(form)) | changes | selected_fields | {"link": "no link"}
    )
    assert (
        staff_client.post(form, parse_form_inputs(invalid_response) | selected_fields | {"link": ""}).status_code == 302
    )

    run_worker()
    photo = album.photos.filter_public().get()
    assert (f"{photo.taken_at:%F %R}", photo.width, photo.rating) == ("2020-05-03 10:00", 64, 4)
    assert (photo.place, photo.license_url) == ("Kent", "https://example.org/terms")


def test_a_selection_opens_as_a_lightbox(staff_client, photos):
    assert run_action(staff_client, "lightbox", *photos[:2]).url == f"/lightbox?ids={photos[0].id},{photos[1].id}"
