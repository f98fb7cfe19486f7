"""An image that the owner has hidden stays hidden when it is imported again, by any method."""

import io
import shutil

import numpy as np
import pytest
from PIL import ExifTags, Image

from colorsearch.imports import report
from colorsearch.library.models import Photo
from tests.helpers.admin import (
    DELETED_PHOTOS_URL,
    PHOTOS_URL,
    get_photo,
    make_jpeg,
    make_pattern_image,
    post_photo,
    run_action,
    upload_files,
)
from tests.helpers.flickr_export import make_record, make_zip
from tests.helpers.images import encode_image
from tests.helpers.imports import count_outcomes, get_public_filenames, run_worker, write_files
from tests.helpers.textured_images import load_sample_image


@pytest.fixture
def directory(tmp_path, ingest):
    ingest(write_files(tmp_path / "photos", {"00.jpg": make_jpeg(0), "01.jpg": make_jpeg(1)}))
    return tmp_path / "photos"


@pytest.fixture(params=["unpublished", "deleted", "purged"])
def hide_photo(request, staff_client):
    def apply_hide_action(photo):
        run_action(staff_client, "unpublish" if request.param == "unpublished" else "delete_selected", photo)
        if request.param == "purged":
            run_action(staff_client, "delete_selected", photo, page=DELETED_PHOTOS_URL)
        run_worker()

    return apply_hide_action


def get_hold_reasons(run):
    return {location.rpartition("/")[2]: reason for location, reason, _ in report.iter_files(run, report.HELD_BACK)}


def test_renamed_file_with_new_metadata_creates_no_photo(directory, ingest, hide_photo):
    hide_photo(get_photo("01.jpg"))
    photo_count = Photo.objects.count()
    (directory / "01.jpg").unlink()

    ingest(write_files(directory, {"renamed.jpg": make_jpeg(1, title="Touched")}))

    assert (get_public_filenames(), Photo.objects.count()) == ({"00.jpg"}, photo_count)


def make_cropped_jpeg(name, *box, taken=None):
    """Return sample image `name` as a JPEG, cropped to `box` (left, top, right, bottom, as fractions of its size)."""
    image, exif = load_sample_image(name), Image.Exif()
    if taken:
        exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = taken
    return encode_image(
        image.crop(tuple(np.multiply(box or (0, 0, 1, 1), image.size * 2))), "JPEG", exif=exif.tobytes()
    )


def test_crop_of_a_hidden_image_and_original_of_a_hidden_crop_are_held_back(ingest, hide_photo, staff_client, tmp_path):
    ingest(
        write_files(
            tmp_path,
            {"whole.jpg": make_cropped_jpeg("astronaut"), "part.jpg": make_cropped_jpeg("coffee", 0.1, 0.3, 0.8, 0.9)},
        )
    )
    hide_photo(get_photo("whole.jpg"))
    hide_photo(get_photo("part.jpg"))
    files = {
        "crop.jpg": make_cropped_jpeg("astronaut", 0.2, 0, 0.8, 0.7),
        "uncut.jpg": make_cropped_jpeg("coffee"),
        "cat.jpg": make_cropped_jpeg("chelsea"),
    }

    run = ingest(write_files(tmp_path, files))
    response_data = post_photo(staff_client, make_cropped_jpeg("astronaut", 0, 0.1, 0.9, 0.65)).json()
    run_worker()

    assert (set(get_hold_reasons(run)), response_data["published"]) == ({"crop.jpg", "uncut.jpg"}, False)
    assert get_public_filenames() == {"cat.jpg"}


def test_capture_time_distinguishes_a_close_up_from_a_crop_of_a_hidden_image(ingest, staff_client, tmp_path):
    ingest(write_files(tmp_path, {"first.jpg": make_cropped_jpeg("coffee", taken="2024:05:01 10:00:00")}))
    run_action(staff_client, "unpublish", get_photo("first.jpg"))
    crop = make_cropped_jpeg("coffee", 0.1, 0.1, 0.8, 0.9, taken="2024:05:01 10:00:00")
    close_up = make_cropped_jpeg("coffee", 0.3, 0.2, 0.9, 0.8, taken="2024:05:01 10:00:09")

    ingest(write_files(tmp_path, {"crop.jpg": crop, "nearer.jpg": close_up}))

    assert get_public_filenames() == {"nearer.jpg"}


@pytest.mark.parametrize("method", ["directory", "zip", "browser"])
def test_reencoded_hidden_image_is_held_back_and_reported(
    directory, ingest, hide_photo, staff_client, tmp_path, method
):
    hide_photo(get_photo("01.jpg"))
    files = {"small.webp": make_jpeg(1, size=(60, 40), brightness=1.2, format="WEBP"), "other.jpg": make_jpeg(2)}

    if method == "browser":
        run = upload_files(staff_client, files)
    else:
        run = ingest(write_files(tmp_path / "export", {"all.zip": make_zip(files)} if method == "zip" else files))

    assert get_public_filenames() == {"00.jpg", "other.jpg"}
    assert get_hold_reasons(run).keys() == {"small.webp"}
    assert "hidden, deleted or rejected" in staff_client.post(PHOTOS_URL, build_publish_form("small.webp")).text
    run_action(staff_client, "publish", get_photo("small.webp"))
    run_action(staff_client, "reextract", get_photo("small.webp"))
    run_worker()
    assert "small.webp" in get_public_filenames() and not get_hold_reasons(run)


def build_publish_form(filename):
    return {"action": "publish", "_selected_action": get_photo(filename).id}


@pytest.mark.parametrize("content", [make_jpeg(1), make_jpeg(1, size=(120, 80))], ids=["same", "resized"])
def test_api_response_reports_a_hidden_image_as_unpublished(directory, hide_photo, staff_client, content):
    hide_photo(get_photo("01.jpg"))
    response_data = post_photo(staff_client, content).json()
    run_worker()
    assert (response_data["published"], get_public_filenames()) == (False, {"00.jpg"})


@pytest.mark.parametrize(
    "content", [make_jpeg(1, title="Touched"), make_jpeg(7)], ids=["recaptioned", "different image"]
)
def test_copy_in_the_directory_does_not_republish_a_hidden_photo(directory, ingest, hide_photo, content):
    ingest(write_files(directory, {"copy.jpg": make_jpeg(1)}))
    hide_photo(get_photo("01.jpg"))
    ingest(write_files(directory, {"01.jpg": content}))
    assert get_public_filenames() == {"00.jpg"}


def test_file_at_a_hidden_photos_path_is_held_back_even_after_the_path_was_empty(directory, ingest, hide_photo):
    hide_photo(get_photo("01.jpg"))
    (directory / "01.jpg").unlink()
    ingest(directory)
    assert "taken the place" in get_hold_reasons(ingest(write_files(directory, {"01.jpg": make_jpeg(7)})))["01.jpg"]
    assert get_public_filenames() == {"00.jpg"}


def test_photo_never_serves_a_file_that_overwrote_its_original(directory, ingest, staff_client, client):
    public = get_photo("00.jpg")
    run_action(staff_client, "unpublish", get_photo("01.jpg"))
    shutil.move(directory / "01.jpg", directory / "00.jpg")
    run_action(staff_client, "reextract", public)
    run_worker()

    routes = ["/photos/{}/preview/x", "/photos/{}/thumbnail/x", "/api/v1/photos/{}/download"]
    contents = [
        response.getvalue() for route in routes if (response := client.get(route.format(public.id))).status_code == 200
    ]
    assert contents and all(
        np.abs(np.asarray(Image.open(io.BytesIO(content)), int) - make_pattern_image(0)).mean() < 15
        for content in contents
    )
    assert staff_client.get(f"/photos/{public.id}/original").status_code == 404
    ingest(directory)
    assert get_public_filenames() == set()


def test_flickr_file_replaced_by_a_hidden_image_is_held_back(directory, ingest, staff_client):
    run_action(staff_client, "unpublish", get_photo("01.jpg"))
    export = directory / "export"
    ingest(write_files(export, {"a_55555555_o.jpg": make_jpeg(5), "photo_55555555.json": make_record("55555555")}))
    assert get_hold_reasons(ingest(write_files(export, {"a_55555555_o.jpg": make_jpeg(1)}))).keys() == {
        "a_55555555_o.jpg"
    }
    assert get_public_filenames() == {"00.jpg"}


def test_public_flickr_record_publishes_a_copy_of_a_hidden_image(directory, ingest, hide_photo, tmp_path):
    hide_photo(get_photo("01.jpg"))
    ingest(
        write_files(
            tmp_path / "export", {"a_55555555_o.jpg": make_jpeg(1), "photo_55555555.json": make_record("55555555")}
        )
    )
    assert get_public_filenames() == {"00.jpg", "a_55555555_o.jpg"}


def test_hidden_smaller_copy_does_not_hold_back_a_retouch_of_the_public_photo(directory, ingest, staff_client):
    ingest(write_files(directory, {"small.jpg": make_jpeg(0, size=(48, 32))}))
    run_action(staff_client, "unpublish", get_photo("small.jpg"))
    assert count_outcomes(ingest(write_files(directory, {"00.jpg": make_jpeg(0, brightness=1.2)})))["Updated"] == 1
    assert get_public_filenames() == {"00.jpg", "01.jpg"}


def test_next_frame_of_a_burst_is_published_as_a_separate_photo(ingest, hide_photo, tmp_path):
    first, second = (
        encode_image(load_sample_image("coffee").crop((left, 0, left + 500, 380)), "JPEG") for left in (0, 25)
    )
    ingest(write_files(tmp_path, {"1.jpg": first}))
    hide_photo(get_photo("1.jpg"))
    ingest(write_files(tmp_path, {"2.jpg": second}))
    assert get_public_filenames() == {"2.jpg"}


def test_restore_publishes_only_previously_published_photos(directory, ingest, staff_client):
    run_action(staff_client, "unpublish", get_photo("01.jpg"))
    run_action(staff_client, "delete_selected", *Photo.objects.all())
    run_action(staff_client, "delete_selected", *Photo.objects.all(), page=DELETED_PHOTOS_URL)
    ingest(directory, restore=True)
    assert (get_public_filenames(), Photo.objects.count()) == ({"00.jpg"}, 2)


def test_a_misspelt_field_publishes_nothing(staff_client):
    response = post_photo(staff_client, make_jpeg(1), publish="false")
    assert (response.status_code, response.json()["parameter"], Photo.objects.count()) == (400, "publish", 0)


def test_unpublished_upload_of_a_directory_image_hides_it_and_stores_its_original(directory, ingest, staff_client):
    response = post_photo(staff_client, make_jpeg(1), published="false")
    (directory / "01.jpg").unlink()
    ingest(directory)

    assert (response.status_code, response.json()["published"], get_public_filenames()) == (200, False, {"00.jpg"})
    assert staff_client.get(f"/photos/{response.json()['id']}/original").getvalue() == make_jpeg(1)


def test_manually_created_album_is_hidden_until_published(directory, staff_client, client):
    staff_client.post("/admin/library/album/add/", {"title": "Confidential pitch"})
    (album,) = staff_client.get("/admin/library/album/").context_data["cl"].result_list
    run_action(staff_client, "add_to_album", photo := get_photo("00.jpg"), album=album.id)
    pages = ["/api/v1/albums", "/albums", f"/albums/{album.id}", f"/photos/{photo.id}", f"/api/v1/photos/{photo.id}"]

    assert not any("Confidential" in client.get(page).text for page in pages)
    assert client.get(f"/api/v1/search/color?album={album.id}").json()["results"] == []
    staff_client.post(f"/admin/library/album/{album.id}/change/", {"title": album.title, "published": "on"})
    assert all("Confidential" in client.get(page).text for page in pages)
