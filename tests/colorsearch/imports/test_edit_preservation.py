"""Imports preserve stored originals and manual edits."""

import shutil

import pytest
from django.conf import settings
from django.test import override_settings

from colorsearch.library.models import Album, Photo
from tests.helpers.admin import (
    DELETED_PHOTOS_URL,
    PHOTOS_URL,
    get_photo,
    make_jpeg,
    patch_photo,
    post_photo,
    run_action,
    upload_files,
)
from tests.helpers.flickr_export import BARNS_ALBUM_ID, make_albums_json, make_record, make_tags
from tests.helpers.images import encode_image
from tests.helpers.imports import count_outcomes, get_public_filenames, run_worker, write_files
from tests.helpers.textured_images import load_sample_image


def read_stored_originals():
    return {path.read_bytes() for path in settings.HOME.glob("storage/originals/*/*")}


@pytest.fixture(params=["in place", "shared storage"])
def is_shared(request):
    with override_settings(SHARED_STORAGE=request.param == "shared storage"):
        yield settings.SHARED_STORAGE


def test_different_images_with_reused_filenames_become_new_photos(ingest, staff_client, tmp_path, is_shared):
    # The two IMG_0002.JPG files show the same scene, one minute apart.
    first_files = {"IMG_0001.JPG": make_jpeg(1), "IMG_0002.JPG": make_jpeg(2, taken="2024:05:01 10:00:01")}
    second_files = {
        "IMG_0001.JPG": make_jpeg(3),
        "IMG_0002.JPG": make_jpeg(2, brightness=0.9, taken="2024:05:01 10:01:01"),
    }
    ingest(write_files(tmp_path, first_files))
    first_photos = set(Photo.objects.filter_public())

    counts = count_outcomes(ingest(write_files(tmp_path, second_files), publish=False))
    assert counts == {"Imported": 2} | ({} if is_shared else {"No longer in the folder": 2})

    assert set(Photo.objects.filter_public()) == (first_photos if is_shared else set())
    assert read_stored_originals() == ({*first_files.values(), *second_files.values()} if is_shared else set())
    ingest(write_files(tmp_path, first_files))
    assert (set(Photo.objects.filter_public()), Photo.objects.count()) == (first_photos, 4)


def test_retouched_file_keeps_its_photo_and_the_earlier_original_until_purge(ingest, staff_client, tmp_path, is_shared):
    uncropped, cropped = (
        encode_image(load_sample_image("coffee").crop(box), "JPEG") for box in (None, (70, 30, 560, 340))
    )
    ingest(write_files(tmp_path, {"a.jpg": uncropped}))
    patch_photo(staff_client, get_photo("a.jpg"), title="Mine")

    assert count_outcomes(ingest(write_files(tmp_path, {"a.jpg": cropped}))) == {"Updated": 1}

    photo = Photo.objects.filter_public().get()
    assert (photo.title, photo.width) == ("Mine", 490)
    if is_shared:
        assert staff_client.get(f"{PHOTOS_URL}earlier/{photo.earlier_originals.get().id}").getvalue() == uncropped
        run_action(staff_client, "delete_selected", photo)
        run_worker()
        assert read_stored_originals() == {uncropped, cropped}
        run_action(staff_client, "delete_selected", photo, page=DELETED_PHOTOS_URL)
        run_worker()
    assert read_stored_originals() == set()


def test_swapping_filenames_does_not_swap_edits(ingest, staff_client, tmp_path, is_shared):
    ingest(write_files(tmp_path, {"a.jpg": make_jpeg(1), "b.jpg": make_jpeg(2)}))
    patch_photo(staff_client, get_photo("a.jpg"), title="First", published=False)
    ingest(write_files(tmp_path, {"a.jpg": make_jpeg(2, title="Second"), "b.jpg": make_jpeg(1)}))
    rows = set(Photo.objects.values_list("filename", "title", "published", "missing"))
    assert rows == {("b.jpg", "First", False, False), ("a.jpg", "Second", True, False)}


def test_photo_is_hidden_when_its_directory_is_tagged_as_a_cache(ingest, tmp_path, is_shared):
    ingest(write_files(tmp_path, {"a.jpg": make_jpeg(1), "previews/b.jpg": make_jpeg(2)}))
    ingest(write_files(tmp_path, {"previews/CACHEDIR.TAG": b""}))
    assert (get_public_filenames(), len(read_stored_originals())) == ({"a.jpg"}, 2 * is_shared)


def test_reupload_with_a_new_title_updates_the_photo(staff_client):
    post_photo(staff_client, make_jpeg(1, title="Old"))
    assert count_outcomes(upload_files(staff_client, {"posted.jpg": make_jpeg(1, title="New")})) == {"Updated": 1}
    assert count_outcomes(upload_files(staff_client, {"stripped.jpg": make_jpeg(1)})) == {"Already there": 1}
    assert (Photo.objects.get().title, len(read_stored_originals())) == ("New", 3)


@pytest.mark.parametrize("number", ["0001", "20240501"])
def test_camera_file_numbers_are_not_flickr_ids(staff_client, number):
    camera_files = {f"holiday/IMG_{number}.jpg": make_jpeg(1), f"wedding/DSC_{number}.jpg": make_jpeg(2)}
    flickr_like_files = {"a_66666666_o.jpg": make_jpeg(3), "b_66666666_o.jpg": make_jpeg(4)}
    export = {"barn_55555555_o.jpg": make_jpeg(5), "photo_55555555.json": make_record("55555555")}

    upload_files(staff_client, camera_files | flickr_like_files | export, with_records=True)

    assert (Photo.objects.count(), get_public_filenames()) == (5, {"barn_55555555_o.jpg"})
    assert read_stored_originals() == {make_jpeg(seed) for seed in range(1, 6)}


def test_late_flickr_record_sets_only_unedited_fields(staff_client):
    upload_files(staff_client, {"barn_55555555_o.jpg": make_jpeg(1)})
    photo = Photo.objects.get()
    patch_photo(staff_client, photo, title="Mine", tags=["mine"], rotation=180, description="")
    record_fields = {"name": "Theirs", "description": "Theirs", "tags": make_tags("barn"), "rotation": 90}

    upload_files(staff_client, {"photo_55555555.json": make_record("55555555", **record_fields)})

    photo = Photo.objects.filter_public().get()
    assert (photo.title, photo.description, photo.tags, photo.rotation) == ("Mine", "", ["barn", "mine"], 180)
    assert photo.license == "All Rights Reserved"


def test_flickr_record_does_not_publish_a_manually_unpublished_photo(staff_client):
    upload_files(staff_client, {"barn_55555555_o.jpg": make_jpeg(1)})
    run_action(staff_client, "unpublish", Photo.objects.get())
    for privacy in ("public", "private", "public"):
        upload_files(staff_client, {"photo_55555555.json": make_record("55555555", privacy=privacy)})
        assert not get_public_filenames()


def test_reimport_preserves_an_edited_album_title(staff_client):
    upload_files(staff_client, {"albums.json": make_albums_json((BARNS_ALBUM_ID, "Barns", []))})
    staff_client.post(f"/admin/library/album/{Album.objects.get().id}/change/", {"title": "Mine"})
    upload_files(staff_client, {"albums.json": make_albums_json((BARNS_ALBUM_ID, "Farms", []))})
    assert Album.objects.values_list("title", "published").get() == ("Mine", False)


def test_embedded_keywords_still_update_after_a_bulk_tag_edit(ingest, staff_client, tmp_path):
    ingest(write_files(tmp_path, {"a.jpg": make_jpeg(1, tags=["barn", "draft"])}))
    run_action(staff_client, "tag", get_photo("a.jpg"), add="pick", remove="draft")
    for embedded_tags, expected in [(["barn", "red"], ["barn", "red", "pick"]), (["Draft", "red"], ["red", "pick"])]:
        ingest(write_files(tmp_path, {"a.jpg": make_jpeg(1, tags=embedded_tags)}))
        assert Photo.objects.get().tags == expected


def test_edit_is_preserved_even_if_the_file_once_had_the_same_value(ingest, staff_client, tmp_path):
    ingest(write_files(tmp_path, {"a.jpg": make_jpeg(1, title="One")}))
    patch_photo(staff_client, get_photo("a.jpg"), title="Two")
    for title in ("Two", "Three"):
        ingest(write_files(tmp_path, {"a.jpg": make_jpeg(1, title=title)}))
    assert Photo.objects.get().title == "Two"


def test_subdirectories_become_albums_and_manual_removals_persist(ingest, staff_client, tmp_path):
    ingest(
        write_files(
            tmp_path, {"top.jpg": make_jpeg(0), "2024/Coast/a.jpg": make_jpeg(1), "2024/Coast/b.jpg": make_jpeg(2)}
        )
    )
    ingest(tmp_path, albums=True)
    album = Album.objects.filter_public().get(title="2024 / Coast")
    run_action(staff_client, "remove_from_album", get_photo("a.jpg"), album=album.id)
    shutil.move(tmp_path / "top.jpg", tmp_path / "2024" / "Coast")

    ingest(tmp_path, albums=True)
    upload_files(staff_client, {"Pitch/c.jpg": make_jpeg(3), "loose.jpg": make_jpeg(4)}, albums=True, publish=False)

    assert {photo.filename for photo in album.photos.all()} == {"b.jpg", "top.jpg"}
    assert list(Album.objects.exclude(id=album.id).values_list("title", "published")) == [("Pitch", False)]
