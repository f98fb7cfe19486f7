"""Incremental imports of a watched directory, and directories that disappear and reappear."""

import shutil

import pytest

from colorsearch.imports import lifecycle
from colorsearch.imports import tasks as imports_tasks
from colorsearch.imports.models import Import
from colorsearch.imports.sources import directories
from colorsearch.library.models import Photo
from colorsearch.server import worker
from tests.helpers.admin import get_photo, make_jpeg, run_action
from tests.helpers.imports import count_outcomes, get_public_filenames, run_worker, write_files


@pytest.fixture
def directory(tmp_path, ingest, monkeypatch):
    monkeypatch.setattr(directories, "STABLE_SECONDS", 0)
    monkeypatch.setattr(directories, "POLL_SECONDS", 0)
    monkeypatch.setattr(directories, "_next_poll_time", 0)
    ingest(
        write_files(
            tmp_path / "photos", {"a.jpg": make_jpeg(1), "disk/b.jpg": make_jpeg(2), "disk/c.jpg": make_jpeg(3)}
        )
    )
    return tmp_path / "photos"


def import_changes(directory, *names):
    """Import the changed paths `names` in `directory`, or all of it if there are none, and return the Import."""
    run = lifecycle.import_changes(directory, [directory / name for name in names] or None)
    run_worker()
    return run


def test_changes_on_one_day_share_a_report_and_no_change_creates_none(directory):
    import_changes(directory)
    assert not Import.objects.filter(watched=True).exists()
    (directory / "a.jpg").rename(directory / "disk/z.jpg")
    write_files(directory, {"new.jpg": make_jpeg(4)[:20], "not told.jpg": make_jpeg(5)})
    import_changes(directory, "a.jpg", "disk/z.jpg", "new.jpg")
    (directory / "disk/b.jpg").unlink()

    run = import_changes(write_files(directory, {"new.jpg": make_jpeg(4)}), "new.jpg", "disk/b.jpg")

    assert count_outcomes(run) == {"Imported": 1, "Updated": 1, "No longer in the folder": 1}
    assert (get_public_filenames(), Photo.objects.count()) == ({"z.jpg", "c.jpg", "new.jpg"}, 4)


def test_file_being_written_is_read_after_the_settling_time(directory, monkeypatch):
    monkeypatch.setattr(directories, "STABLE_SECONDS", 3600)
    run = import_changes(write_files(directory, {"new.jpg": make_jpeg(4)[:900]}), "new.jpg")
    assert (count_outcomes(run), lifecycle.count_pending_files()) == ({}, 1)

    monkeypatch.setattr(directories, "STABLE_SECONDS", 0)
    write_files(directory, {"new.jpg": make_jpeg(4)})
    lifecycle.resume_parts(run.parts.all())
    run_worker()
    assert count_outcomes(run) == {"Imported": 1}


def test_command_needs_workers_only_for_new_files(directory, library):
    library.run_pending_tasks()
    imports_tasks.read_until_jobs_exist(
        run := lifecycle.import_paths([write_files(directory, {"list.csv": b"file,title\na.jpg,Barn"})])
    )
    assert (count_outcomes(run), worker.count_pending(), get_photo("a.jpg").title) == (
        {"Already there": 3, "Notes": 1},
        0,
        "Barn",
    )

    imports_tasks.read_until_jobs_exist(
        run := lifecycle.import_paths([write_files(directory, {"new.jpg": make_jpeg(4)})])
    )
    assert worker.count_pending()
    run_worker()
    assert count_outcomes(run) == {"Imported": 1, "Already there": 3, "Notes": 1}


def test_empty_mount_point_hides_no_photos_but_an_emptied_directory_does(directory, ingest, tmp_path):
    directory.rename(tmp_path / "unmounted")
    directory.mkdir()
    assert (count_outcomes(ingest(directory)), len(get_public_filenames())) == ({"Notes": 1}, 3)

    directory.rmdir()
    (tmp_path / "unmounted").rename(directory)
    (directory / "a.jpg").unlink()
    shutil.rmtree(directory / "disk")
    assert (count_outcomes(ingest(directory)), get_public_filenames()) == ({"No longer in the folder": 3}, set())


def test_reappearing_files_restore_their_photos_with_their_visibility(
    directory, ingest, library, staff_client, tmp_path
):
    run_action(staff_client, "unpublish", get_photo("c.jpg"))
    (directory / "disk").rename(tmp_path / "unmounted")
    run = ingest(directory)
    assert (directories.restore_reappeared_files(), get_public_filenames()) == (False, {"a.jpg"})

    (tmp_path / "unmounted").rename(directory / "disk")
    assert directories.restore_reappeared_files()

    assert (get_public_filenames(), count_outcomes(run)) == ({"a.jpg", "b.jpg"}, {"Already there": 1})
