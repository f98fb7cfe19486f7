"""Directories are indexed in place, and each import detects what has changed."""

import os
import shutil

import pytest
from django.conf import settings

from colorsearch.backups import backup
from colorsearch.imports import lifecycle
from colorsearch.imports.readers import batch_writer
from colorsearch.library import edits
from colorsearch.library.models import Photo
from tests.helpers.flickr_export import make_image_bytes
from tests.helpers.imports import count_outcomes, get_failures, get_public_filenames, run_worker, write_files


@pytest.fixture
def directory(tmp_path, ingest):
    write_files(
        tmp_path,
        {"a.jpg": make_image_bytes(1), "trips/b.jpg": make_image_bytes(2), "trips/.hidden.jpg": make_image_bytes(3)},
    )
    assert count_outcomes(ingest(tmp_path)) == {"Imported": 2}
    return tmp_path


def test_directory_is_neither_copied_nor_reread(directory, ingest):
    assert set(Photo.objects.values_list("path", "file")) == {
        (f"{directory}/a.jpg", ""),
        (f"{directory}/trips/b.jpg", ""),
    }
    run = ingest(directory)
    assert count_outcomes(run) == {"Already there": 2}
    assert run.parts.get().unchanged == 2


def test_invalid_files_are_reported_on_every_run_and_the_rest_are_imported(directory, ingest):
    truncated = make_image_bytes(5, (600, 400))[:1500]
    write_files(
        directory,
        {
            "c.jpg": make_image_bytes(4),
            "cut.jpg": truncated,
            "empty.png": b"",
            "notes.txt": b"Hello",
            "x.nef": b"IIRO" * 9,
        },
    )
    os.mkfifo(directory / "pipe")
    for _ in range(2):
        reasons = get_failures(ingest(directory))
        assert reasons.keys() == {"cut.jpg", "empty.png", "notes.txt", "x.nef", "pipe"}
        assert "cut short" in reasons["cut.jpg"] and "empty" in reasons["empty.png"] and "raw" in reasons["x.nef"]
    assert get_public_filenames() == {"a.jpg", "b.jpg", "c.jpg"}


def test_a_changed_file_keeps_its_photo_and_edits(directory, ingest):
    photo = Photo.objects.get(filename="a.jpg")
    edits.update_fields([photo.id], title="Mine")
    write_files(directory, {"a.jpg": make_image_bytes(1, (50, 70))})
    assert count_outcomes(ingest(directory)) == {"Updated": 1, "Already there": 1}
    photo.refresh_from_db()
    assert (photo.title, photo.width, photo.height) == ("Mine", 50, 70)


@pytest.mark.parametrize("batch_size", [1, batch_writer.BATCH_SIZE])
def test_renamed_file_stays_unpublished_when_another_file_reuses_its_name(directory, ingest, monkeypatch, batch_size):
    monkeypatch.setattr(batch_writer, "BATCH_SIZE", batch_size)
    edits.update_fields([Photo.objects.get(filename="a.jpg").id], published=False)
    (directory / "a.jpg").rename(directory / "z.jpg")
    write_files(directory, {"a.jpg": make_image_bytes(9, (50, 70))})
    ingest(directory)
    assert get_public_filenames() == {"a.jpg", "b.jpg"}
    assert Photo.objects.get(published=False).path == str(directory / "z.jpg")


def test_photo_is_hidden_while_its_file_is_missing(directory, ingest, tmp_path_factory):
    new_directory = shutil.move(directory / "trips", tmp_path_factory.mktemp("elsewhere"))
    assert count_outcomes(ingest(directory)) == {"Already there": 1, "No longer in the folder": 1}
    assert get_public_filenames() == {"a.jpg"}
    assert count_outcomes(ingest(new_directory)) == {"Updated": 1}
    assert get_public_filenames() == {"a.jpg", "b.jpg"}
    assert Photo.objects.count() == 2


def test_identical_files_share_a_photo_that_survives_deleting_one(directory, ingest):
    shutil.copy(directory / "a.jpg", directory / "copy.jpg")
    assert count_outcomes(ingest(directory)) == {"Already there": 3}
    (directory / "a.jpg").unlink()
    ingest(directory)
    assert get_public_filenames() == {"copy.jpg", "b.jpg"}


def test_deleted_photo_is_reimported_only_on_request(directory, ingest):
    edits.soft_delete_photos(list(Photo.objects.values_list("id", flat=True)))
    ingest(directory)
    assert get_public_filenames() == set()
    assert count_outcomes(ingest(directory / "a.jpg")) == {"Imported": 1, "Held back": 1}
    assert get_public_filenames() == set()
    ingest(directory, restore=True)
    assert (get_public_filenames(), Photo.objects.exclude_deleted().count()) == ({"b.jpg"}, 2)


def test_backups_and_library_files_in_the_directory_are_not_imported(directory, ingest):
    edits.update_fields([Photo.objects.get(filename="a.jpg").id], published=False)
    backup.write_backup(directory / "backup.zip")
    shutil.unpack_archive(directory / "backup.zip", directory / "unzipped")
    write_files(
        directory / "old home",
        {"library.sqlite3": b"", "indexes/color/manifest": b"", "storage/1.jpg": make_image_bytes(7)},
    )
    shutil.copytree(settings.HOME / "storage", directory / "storage")

    reasons = get_failures(ingest(directory))

    assert get_public_filenames() == {"b.jpg"}
    assert reasons.keys() == {"backup.zip", "unzipped", "old home", "storage"}
    assert all("a library's own files" in reason for reason in reasons.values())


def test_symlink_to_the_root_directory_does_not_recurse(directory, ingest):
    (directory / "trips" / "loop").symlink_to(directory)
    assert count_outcomes(ingest(directory)) == {"Already there": 2}


def test_status_counts_an_unstarted_import_as_pending(client, tmp_path):
    lifecycle.import_paths([write_files(tmp_path, {"a.jpg": make_image_bytes(1)})])
    assert client.get("/api/v1/status").json() == {"photos": 0, "pending": 1}
    run_worker()
    assert client.get("/api/v1/status").json()["photos"] == 1
