"""Watching a served directory. The watcher is the real one, and this process runs the worker code."""

import sys
from contextlib import ExitStack

import pytest

from colorsearch.imports.models import ImportLogEntry, ImportPart
from colorsearch.library import edits
from colorsearch.library.models import Photo
from colorsearch.server import directory_state, watcher
from tests.helpers import imports
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import wait_until


def make_png(color):
    return encode_image(make_stripes((color, 0.7), ("white", 0.3)))


def wait_for_public_names(*names):
    wait_until(lambda: imports.run_worker() or imports.get_public_filenames() == set(names), 60)


def is_idle():
    return not ImportPart.objects.filter(state__in=ImportPart.UNFINISHED).exists()


def select_future_parts():
    """Return a lazy queryset of the parts that are queued after this call."""
    return ImportPart.objects.filter(id__gt=max(ImportPart.objects.values_list("id", flat=True), default=0))


@pytest.fixture
def start_watcher(library, tmp_path):
    """Provide a function that writes files, given as `name=color`, to a directory, watches it and returns its path."""
    with ExitStack() as stack:

        def watch_directory(**files):
            (directory := tmp_path / "photos").mkdir(exist_ok=True)
            imports.write_files(directory, {f"{name}.png": make_png(color) for name, color in files.items()})
            stack.enter_context(watcher.watch_directories([directory], albums=True))
            wait_for_public_names(*(f"{name}.png" for name in files))
            wait_until(lambda: imports.run_worker() or is_idle(), 60)  # Later changes must miss the first import.
            return directory

        yield watch_directory


def test_added_renamed_and_removed_files_and_subdirectories_are_detected(start_watcher, tmp_path):
    directory = start_watcher(a="red", b="teal", c="gold")
    hidden_id, renamed_id = (Photo.objects.get(filename=name).id for name in ("a.png", "b.png"))
    edits.unpublish_photos([hidden_id])
    imports.write_files(tmp_path / "trip", {"day 1/d.png": make_png("navy"), "#recycle/e.png": make_png("olive")})

    (directory / "a.png").rename(directory / "still hidden.png")
    (directory / "b.png").rename(directory / "renamed.png")
    (directory / "c.png").unlink()
    (tmp_path / "trip").rename(directory / "trip")
    wait_for_public_names("renamed.png", "d.png")

    assert Photo.objects.get(id=renamed_id).filename == "renamed.png"
    assert Photo.objects.get(id=hidden_id).filename == "still hidden.png"
    assert "day 1" in Photo.objects.get(filename="d.png").albums.get().title
    (directory / "trip").rename(tmp_path / "trip")
    wait_for_public_names("renamed.png")


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux reports that a file is still open.")
def test_stalled_copy_is_read_only_when_it_is_complete(start_watcher, monkeypatch):
    monkeypatch.setattr(directory_state, "BATCH_WINDOW_SECONDS", 0)
    directory, content = start_watcher(a="red"), make_png("teal")

    with (directory / "slow.png").open("wb", buffering=0) as slow_file:
        slow_file.write(content[: len(content) // 2])
        (directory / "later.png").write_bytes(make_png("gold"))
        wait_for_public_names("a.png", "later.png")
        assert not ImportLogEntry.objects.filter(location__endswith="slow.png")
        slow_file.write(content[len(content) // 2 :])

    wait_for_public_names("a.png", "later.png", "slow.png")
    assert not ImportLogEntry.objects.filter(outcome=ImportLogEntry.Outcome.FAILED)


def test_unmounted_directory_hides_no_photo_and_is_watched_again_when_remounted(start_watcher, tmp_path, caplog):
    directory = start_watcher(a="red", b="teal")
    original_photo = Photo.objects.get(filename="a.png")
    new_parts = select_future_parts()

    directory.rename(tmp_path / "drive")
    directory.mkdir()  # The mount point.
    wait_until(lambda: "has gone" in caplog.text)
    wait_until(new_parts.filter(paths__isnull=True).exists)  # The watcher has queued a scan of the empty mount point.
    imports.run_worker()
    assert imports.get_public_filenames() == {"a.png", "b.png"}
    (tmp_path / "drive/b.png").unlink()
    (tmp_path / "drive").replace(directory)
    (directory / "c.png").write_bytes(make_png("gold"))

    wait_for_public_names("a.png", "c.png")
    assert Photo.objects.get(filename="a.png") == original_photo


def test_rescan_finds_changes_without_notifications_and_queues_only_changed_files(start_watcher, tmp_path, monkeypatch):
    monkeypatch.setattr(watcher, "RESCAN_SECONDS", 0)
    monkeypatch.setattr(watcher, "RESCAN_TIME_FRACTION", 0.5)
    for name in ("photos", "elsewhere"):
        (tmp_path / name).mkdir()
    (tmp_path / "photos/linked").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "photos/loop").symlink_to(tmp_path / "photos")
    start_watcher()

    (tmp_path / "elsewhere/a.png").write_bytes(make_png("red"))
    wait_for_public_names("a.png")

    # a.png may be queued once more, if the first import found it. That happens no later than b.png is queued.
    (tmp_path / "elsewhere/b.png").write_bytes(make_png("teal"))
    wait_for_public_names("a.png", "b.png")
    new_parts = select_future_parts()

    (tmp_path / "elsewhere/c.png").write_bytes(make_png("gold"))

    wait_until(new_parts.exists)
    assert [path.rpartition("/")[2] for part in new_parts for path in part.paths] == ["c.png"]
