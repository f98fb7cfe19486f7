"""New pixels are withheld if they show a hidden photo, and only then."""

import io
from importlib import import_module

import pytest
from django.apps import apps
from django.db import transaction
from django.db.migrations.loader import MigrationLoader
from PIL import ExifTags, Image, ImageDraw, ImageEnhance, ImageOps

from colorsearch.imports.models import KnownFile
from colorsearch.library import identity, screening
from colorsearch.library.models import Fingerprint, Photo, TagCount
from tests.helpers.admin import DELETED_PHOTOS_URL, draw_mug, get_photo, make_jpeg, patch_photo, post_photo, run_action
from tests.helpers.images import encode_image
from tests.helpers.imports import count_outcomes, get_public_filenames, run_worker, write_files
from tests.helpers.textured_images import load_sample_image

CAPTURE_TIME = "2024:05:01 10:00:07"


def encode_jpeg(image, capture_time=None, subsecond=None):
    exif = Image.Exif()
    tags = {ExifTags.Base.DateTimeOriginal: capture_time, ExifTags.Base.SubsecTimeOriginal: subsecond}
    exif.get_ifd(ExifTags.IFD.Exif).update({tag: value for tag, value in tags.items() if value})
    return encode_image(image, "JPEG", exif=exif.tobytes())


def draw_frame(index):
    """Return a frame of a burst from a tripod, in which the subject moves."""
    frame = load_sample_image("coffee").copy()
    frame.paste(load_sample_image("chelsea").resize((110, 130)), (150 + 30 * index, 140))
    return frame


def redact_image(image):
    redacted = image.copy()
    redacted.paste(load_sample_image("astronaut").resize((90, 50)), (250, 170))
    return redacted


def brighten_image(image):
    return ImageEnhance.Brightness(image).enhance(1.2)


@pytest.mark.parametrize("edit", [brighten_image, lambda image: ImageOps.crop(image, (60, 40))], ids=["export", "crop"])
def test_a_hidden_frame_saved_over_another_of_the_same_second_stays_hidden(ingest, staff_client, tmp_path, edit):
    ingest(write_files(tmp_path, {f"{index}.jpg": encode_jpeg(draw_frame(index), CAPTURE_TIME) for index in (1, 2)}))
    run_action(staff_client, "unpublish", get_photo("2.jpg"))
    ingest(write_files(tmp_path, {"1.jpg": encode_jpeg(edit(draw_frame(2)), CAPTURE_TIME)}))
    assert get_public_filenames() == set()


def test_an_equal_capture_time_does_not_make_a_retouch(ingest, staff_client, tmp_path):
    ingest(write_files(tmp_path, {"scan.jpg": encode_jpeg(load_sample_image("astronaut"), CAPTURE_TIME)}))
    patch_photo(staff_client, first := get_photo("scan.jpg"), title="Eileen", releases="Model release signed")
    ingest(write_files(tmp_path, {"scan.jpg": encode_jpeg(load_sample_image("coffee"), CAPTURE_TIME)}))
    second = Photo.objects.filter_public().get()
    assert (second.id != first.id, second.title, second.releases) == (True, "", "")


def test_other_colourways_prints_and_frames_are_published(ingest, staff_client, tmp_path):
    mug = draw_mug("firebrick", "TEA")
    ingest(
        write_files(
            tmp_path, {"mug.jpg": encode_jpeg(mug), "frame.jpg": encode_jpeg(draw_frame(0), CAPTURE_TIME, "10")}
        )
    )
    run_action(staff_client, "unpublish", *Photo.objects.all())
    distinct = {f"{color}.jpg": encode_jpeg(draw_mug(color, "TEA")) for color in ("teal", "olive", "purple", "black")}
    distinct |= {f"{text}.jpg": encode_jpeg(draw_mug("firebrick", text)) for text in ("JOE", "MUM")}
    distinct |= {"moved.jpg": encode_jpeg(draw_frame(1), CAPTURE_TIME)}
    distinct |= {"still.jpg": encode_jpeg(brighten_image(draw_frame(0)), CAPTURE_TIME, "20")}
    exports = {"grey.jpg": encode_jpeg(ImageOps.grayscale(mug)), "bright.jpg": encode_jpeg(brighten_image(mug))}

    ingest(write_files(tmp_path, distinct | exports))

    assert get_public_filenames() == distinct.keys()


@pytest.mark.parametrize(
    ("edit", "expected"),
    [(lambda image: image, True), (redact_image, False), (lambda image: ImageOps.crop(image, (60, 40)), False)],
    ids=["copy", "redacted", "cropped"],
)
def test_a_master_is_published_only_if_a_public_copy_shows_all_of_it(ingest, staff_client, tmp_path, edit, expected):
    master = load_sample_image("coffee")
    ingest(
        write_files(
            tmp_path,
            {"public.jpg": encode_jpeg(edit(master).reduce(2)), "hidden.png": encode_image(master.reduce(2), "PNG")},
        )
    )
    run_action(staff_client, "unpublish", get_photo("hidden.png"))
    ingest(write_files(tmp_path, {"master.jpg": encode_jpeg(master)}))
    assert get_photo("master.jpg").published == expected


def test_the_transaction_sees_what_was_hidden_or_published_after_the_search(ingest, staff_client, tmp_path):
    ingest(write_files(tmp_path, {f"{seed}.jpg": make_jpeg(seed) for seed in range(3)}))
    run_action(staff_client, "unpublish", get_photo("0.jpg"))
    images = [identity.inspect_image(io.BytesIO(make_jpeg(seed, brightness=1.1))) for seed in range(3)]
    screening.prescreen_images(images)
    Photo.objects.filter(filename="0.jpg").update(published=True)
    Photo.objects.filter(filename="1.jpg").update(published=False)
    Photo.objects.filter(filename="2.jpg").delete()
    with transaction.atomic():
        matches = screening.find_hidden_matches([(Photo(id=0), inspected) for inspected in images])
    assert list(map(bool, matches)) == [False, True, True]


def test_fingerprints_without_miniatures_still_screen(ingest, staff_client, tmp_path):
    purged, mug = load_sample_image("astronaut"), draw_mug("firebrick", "TEA")
    ingest(write_files(tmp_path, {"purged.jpg": encode_jpeg(purged), "mug.jpg": encode_jpeg(mug, CAPTURE_TIME)}))
    Fingerprint.objects.update(miniature=b"", capture_time="")  # As release 0.2.0 stored them.
    import_module("colorsearch.library.migrations.0011_fingerprint_miniatures").copy_capture_times(apps, None)
    run_action(staff_client, "unpublish", get_photo("mug.jpg"))
    run_action(staff_client, "delete_selected", get_photo("purged.jpg"))
    run_action(staff_client, "delete_selected", get_photo("purged.jpg"), page=DELETED_PHOTOS_URL)
    run_worker()
    images = {"crop": ImageOps.crop(purged, 50), "bright": brighten_image(mug), "print": draw_mug("firebrick", "JOE")}
    files = {f"{name}.jpg": encode_jpeg(image) for name, image in images.items()}

    ingest(write_files(tmp_path, files | {"later.jpg": encode_jpeg(mug.reduce(2), "2024:05:02 10:00:07")}))

    assert get_public_filenames() == {"print.jpg", "later.jpg"}


def test_a_purge_retains_only_the_cells_which_still_screen(ingest, staff_client, tmp_path):
    mug = draw_mug("firebrick", "TEA")
    ingest(write_files(tmp_path, {"mug.jpg": encode_jpeg(mug)}))
    run_action(staff_client, "delete_selected", get_photo("mug.jpg"))
    run_action(staff_client, "delete_selected", get_photo("mug.jpg"), page=DELETED_PHOTOS_URL)
    run_worker()
    assert [(len(row.cells), len(row.miniature)) for row in Fingerprint.objects.all()] == [(32 * 32 + 4 * 4 * 3, 0)]

    images = {"bright.jpg": brighten_image(mug), "teal.jpg": draw_mug("teal", "TEA")}
    ingest(write_files(tmp_path, {name: encode_jpeg(image) for name, image in images.items()}))

    assert get_public_filenames() == {"teal.jpg"}


def test_an_editors_backup_is_skipped_and_the_retouch_keeps_the_photo(ingest, staff_client, tmp_path):
    original, retouched = encode_jpeg(load_sample_image("coffee")), load_sample_image("coffee").copy()
    ImageDraw.Draw(retouched).rectangle((250, 170, 340, 220), "grey")
    ingest(write_files(tmp_path, {"street.jpg": original}))
    patch_photo(staff_client, photo := get_photo("street.jpg"), title="Mine")
    suffixes = (".jpg~", ".jpg.~1~", ".bak", ".JPG.BAK", ".jpg.orig", ".jpg_original", ".jpg.old", ".bak.jpg")

    ingest(
        write_files(
            tmp_path, {"street.jpg": encode_jpeg(retouched)} | {f"street{suffix}": original for suffix in suffixes}
        )
    )

    assert list(Photo.objects.filter_public().values_list("id", "title", "filename")) == [
        (photo.id, "Mine", "street.jpg")
    ]
    assert post_photo(staff_client, make_jpeg(1), name="street.jpg~").status_code == 400
    assert count_outcomes(
        ingest(write_files(tmp_path / "new", {"old.jpg": make_jpeg(2), "barn_original.jpg": make_jpeg(3)}))
    ) == {"Imported": 2}


def test_the_upgrade_unpublishes_a_photo_that_follows_a_backup(ingest, tmp_path):
    ingest(
        write_files(
            tmp_path, {"street.jpg": make_jpeg(0, tags=["car", "road"]), "other.jpg": make_jpeg(1, tags=["road"])}
        )
    )
    KnownFile.objects.filter(path__endswith="street.jpg").update(path=f"{tmp_path}/street.jpg~")
    Photo.objects.filter(filename="street.jpg").update(filename="street.jpg~", path=f"{tmp_path}/street.jpg~")

    historical_apps = MigrationLoader(None).project_state().apps
    import_module("colorsearch.imports.migrations.0010_hide_editor_backups").hide_editor_backups(historical_apps, None)

    assert list(Photo.objects.filter_public().values_list("filename", flat=True)) == ["other.jpg"]
    assert dict(TagCount.objects.values_list("name", "photos")) == {"road": 1}
