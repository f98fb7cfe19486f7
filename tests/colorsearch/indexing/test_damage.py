"""`verify` reports corruption, `reindex` repairs it, and an error fails only the photo that caused it."""

import errno
import os
import shutil
from dataclasses import replace

import pytest
from click import ClickException
from click.testing import CliRunner
from django.conf import settings
from django.core.files.storage import default_storage
from django.utils import timezone

from colorsearch.cli import main
from colorsearch.imports import lifecycle
from colorsearch.imports import tasks as imports_tasks
from colorsearch.indexing import completeness, pipeline, repair
from colorsearch.indexing.base import BackgroundTask
from colorsearch.library import catalog, extraction_settings, jobs
from colorsearch.library.models import Job, Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import AtomicFileSystemStorage
from colorsearch.search.color.step import STEP, build_stored_records
from colorsearch.server import worker
from colorsearch.tasks import leases
from indexfiles.store import SegmentStore
from tests.helpers import imports
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import LiveSite
from tests.helpers.stores import get_store_by_name

# Forks the workers, so that they start quickly. One photo crashes its worker; another, a FIFO, hangs it.
CRASHING_WORKERS_SCRIPT = """
import os, signal
from django.db import connection
from colorsearch.indexing import base, pipeline
from colorsearch.library import jobs
from colorsearch.tasks import leases
def extract_or_crash(photo, image):
    if photo.filename == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    return base.StepResult()
pipeline.run_steps(Photo.objects.first(), [step for step in base.get_steps() if step.stage == "color"])
base.get_steps().append(base.Step("crash", "color", 1, extract_or_crash))
leases.LEASE_SECONDS, leases.MAX_ATTEMPTS = 0.2, 3
while jobs.get_waiting().filter(stage="color").exists():
    connection.close()
    if not os.fork():
        pipeline.index_batch("color")
        os._exit(0)
    os.wait()
"""


def test_failing_background_task_does_not_block_indexing(library, monkeypatch):
    monkeypatch.setattr(worker, "get_background_tasks", lambda: [BackgroundTask("broken", lambda: 1 / 0)])
    library.add_photos(make_stripes("red"))
    retry_times = {}

    with pytest.raises(ZeroDivisionError):
        while worker.process_next_batch(retry_times):
            pass
    while worker.process_next_batch(retry_times):
        pass

    assert not Job.objects.filter(stage="features").exists()


def run_verify():
    return CliRunner().invoke(main, ["verify"])


def search_top_ids(client, color):
    """Return the id of the best match for `color`, as a list of at most one item."""
    return [photo["id"] for photo in client.get(f"/api/v1/search/color?c={color}&limit=1").json()["results"]]


def corrupt_file(path):
    content = bytearray(path.read_bytes())
    content[len(content) // 2] ^= 1
    path.write_bytes(content)


def get_storage_path(name):
    return settings.HOME / "storage" / name


def get_segment_path(index_name):
    return next((settings.INDEX_DIRECTORY / index_name).glob("*.segment"))


def get_thumbnail_path(photo):
    return get_storage_path(renditions.get_storage_name(photo.rendition, "thumbnail"))


def swap_colors(red, teal):
    _, records = build_stored_records([teal.id])
    get_store_by_name("color").commit([red.id], records)


CORRUPTIONS = {
    "does not match its checksum": lambda *_: corrupt_file(get_segment_path("color")),
    "In the match index, segment": lambda *_: get_segment_path("match").unlink(),
    "the manifest does not match": lambda *_: corrupt_file(settings.INDEX_DIRECTORY / "color/manifest"),
    "photos are lacking: 2": lambda *_: (settings.INDEX_DIRECTORY / "color/manifest").unlink(),
    "are not in the database: 1, such as 999999": lambda *_: get_store_by_name("look").commit(rowless=[999_999]),
    "have other colours: 1": swap_colors,
    "png') has changed": lambda red, _: corrupt_file(get_thumbnail_path(red)),
    "png') is missing": lambda red, _: get_thumbnail_path(red).unlink(),
}


@pytest.fixture
def photos(library):
    return library.add_photos(make_stripes("red", size=(32, 32)), make_stripes("teal", size=(32, 32)), index="all")


@pytest.mark.parametrize("message", CORRUPTIONS)
def test_verify_reports_corruption_and_reindex_repairs_it(message, photos, library, client):
    assert run_verify().exit_code == 0
    CORRUPTIONS[message](*photos)

    result = run_verify()
    assert result.exit_code == 1
    assert message in result.output
    assert "reindex --repair" in result.output
    assert client.get("/api/v1/search/color?c=red").status_code == 200

    repair.rebuild_indexes(everything=False)
    library.run_pending_tasks()
    assert run_verify().exit_code == 0
    assert search_top_ids(client, "red") == [photos[0].id]


def test_verify_names_a_changed_or_missing_original(photos):
    corrupt_file(get_storage_path(photos[0].file))
    default_storage.delete(photos[1].file)

    output = run_verify().output

    assert f"'{photos[0].file}', has changed" in output
    assert f"'{photos[1].file}', is missing" in output
    assert "backup" in output


def test_searches_stay_complete_throughout_a_reindex(photos, client):
    old_segments = set(settings.INDEX_DIRECTORY.glob("*/*.segment"))

    repair.rebuild_indexes(everything=True)

    assert search_top_ids(client, "teal") == [photos[1].id]
    while worker.process_next_batch():
        assert search_top_ids(client, "teal") == [photos[1].id]
        assert len(get_store_by_name("match").get_snapshot().get_photo_ids()) == 2
    assert not old_segments & set(settings.INDEX_DIRECTORY.glob("*/*.segment"))


def test_outdated_or_new_index_is_rebuilt_only_at_worker_startup(photos, library):
    color_store = get_store_by_name("color")
    outdated_store = SegmentStore(color_store.directory, replace(color_store.layout, fingerprint="an earlier release"))
    outdated_store.drop_invalid_segments()
    outdated_store.commit(*build_stored_records([photo.id for photo in photos]))
    (settings.INDEX_DIRECTORY / "look/manifest").unlink()

    repair.auto_repair_indexes(starting=False)
    assert "other settings" in run_verify().output
    repair.auto_repair_indexes(starting=True)
    library.run_pending_tasks()
    assert run_verify().exit_code == 0


def test_full_disk_is_reported_and_fails_no_photo(photos, library, client, monkeypatch):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (gold,) = library.add_photos(make_stripes("gold"), index=None)
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", raise_disk_full)
        assert not pipeline.index_batch("color")
        with pytest.raises(ClickException, match="No space left on device"):
            worker.wait_until_done()

    assert search_top_ids(client, "red") == [photos[0].id]
    assert run_verify().exit_code == 0
    Job.objects.update(due_at=timezone.now())
    library.run_pending_tasks()
    assert search_top_ids(client, "gold") == [gold.id]


def test_preview_is_served_even_if_it_cannot_be_stored(photos, client, monkeypatch):
    def raise_disk_full(*_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(AtomicFileSystemStorage, "_write", raise_disk_full)

    assert client.get(f"/photos/{photos[0].id}/preview/{photos[0].rendition}").status_code == 200


def test_many_jobs_can_exhaust_their_attempts_at_once(library):
    catalog.add_photos([Photo(filename="bad") for _ in range(1100)])
    Job.objects.update(attempts=leases.MAX_ATTEMPTS, error="MemoryError")

    (good,) = library.add_photos(make_stripes(("red", 1)))

    assert good.width
    assert Job.objects.filter(stage="color", failed=True, error="MemoryError").count() == 1100


def test_photo_that_kills_or_hangs_its_worker_fails_alone(library, tmp_path):
    os.mkfifo(tmp_path / "pipe")
    valid_photos = library.add_photos(make_stripes("red"), index=None)
    library.add_photos(make_stripes("gold"), index=None, filename="crash")
    catalog.add_photos([Photo(filename="hang", path=str(tmp_path / "pipe"))])
    valid_photos += library.add_photos(make_stripes("teal"), index=None)

    LiveSite(settings.HOME, COLORSEARCH_PHOTO_TIMEOUT="2").run_command("shell", "-c", CRASHING_WORKERS_SCRIPT)

    failed = Job.objects.filter(failed=True, error__contains="crashed or hung")
    assert sorted(failed.values_list("photo__filename", flat=True)) == ["crash", "hang"]
    assert list(Photo.objects.filter_public().order_by("id")) == valid_photos


def test_file_that_becomes_a_symlink_loop_fails_alone(library, tmp_path):
    imports.write_files(tmp_path, {f"{color}.png": encode_image(make_stripes(color)) for color in ("red", "teal")})
    lifecycle.import_paths([tmp_path])
    imports_tasks.process_parts()
    (tmp_path / "red.png").unlink()
    (tmp_path / "red.png").symlink_to("red.png")

    imports.run_worker()

    assert imports.get_public_filenames() == {"teal.png"}
    assert "symbolic links" in Job.objects.get(stage="color", failed=True).error


def test_unexpected_commit_error_is_stored_and_fails_only_its_photo(library, monkeypatch):
    bad, good = library.add_photos(make_stripes("red"), make_stripes("teal"), index=None)
    commit = pipeline._commit_results

    def commit_or_raise(owner, steps, results):
        if bad.id in results:
            raise OverflowError("too large")
        commit(owner, steps, results)

    monkeypatch.setattr(pipeline, "_commit_results", commit_or_raise)
    monkeypatch.setattr(jobs, "RETRY_SECONDS", 0)
    imports.run_worker()

    assert list(Photo.objects.filter_public()) == [good]
    assert Job.objects.get(stage="color", failed=True).error == "OverflowError: too large"


@pytest.mark.parametrize(
    "corrupt_index", [lambda: shutil.rmtree(settings.INDEX_DIRECTORY), lambda: corrupt_file(get_segment_path("color"))]
)
def test_lost_index_is_reported_until_a_running_worker_repairs_it(corrupt_index, photos, library, client):
    def get_unready_components():
        return set(client.get("/readyz").json()["waiting_for"]) - {"warm-up"}

    assert (completeness.find_incomplete_steps(), get_unready_components()) == ([], set())
    corrupt_index()
    assert (STEP in completeness.find_incomplete_steps(), get_unready_components()) == (True, {"indexes"})

    repair.auto_repair_indexes(starting=False)
    library.run_pending_tasks()

    assert (completeness.find_incomplete_steps(), get_unready_components()) == ([], set())
    assert run_verify().exit_code == 0


def test_command_without_the_setting_keeps_the_stored_feature_method(library, tmp_path):
    for color in ("red", "teal"):
        make_stripes(color).save(tmp_path / f"{color}.png")
    LiveSite(settings.HOME, COLORSEARCH_FEATURES="rootsift").run_command("ingest", tmp_path / "red.png")

    result = LiveSite(settings.HOME).run_command("ingest", tmp_path / "teal.png")

    assert (extraction_settings.load_settings().features, "Repairing" in result.stderr) == ("rootsift", False)
    assert len(get_store_by_name("match").get_snapshot().get_photo_ids()) == 2


def test_requeued_photos_are_searchable_as_soon_as_a_worker_starts(photos, client):
    catalog.reindex_photos([photo.id for photo in photos])
    shutil.rmtree(settings.INDEX_DIRECTORY)

    repair.auto_repair_indexes(starting=True)

    assert search_top_ids(client, "teal") == [photos[1].id]


def test_os_error_in_one_photos_step_fails_only_that_photo(library, monkeypatch):
    def extract_or_raise(photo, image):
        if photo.filename == "1.png":
            raise OSError("broken data stream")
        return STEP.extract(photo, image)

    steps = [replace(step, extract=extract_or_raise) if step is STEP else step for step in pipeline.get_steps()]
    monkeypatch.setattr(pipeline, "get_steps", lambda: steps)
    monkeypatch.setattr(jobs, "RETRY_SECONDS", 0)

    photos = library.add_photos(make_stripes("red"), make_stripes("gold"), make_stripes("teal"))

    assert [photo.width > 0 for photo in photos] == [True, False, True]
    failed_job = Job.objects.values_list("failed", "attempts", "error").get(stage="color")
    assert failed_job == (True, leases.MAX_ATTEMPTS, "OSError: broken data stream")


def test_unwritable_index_consumes_no_attempt(library, monkeypatch):
    def raise_io_error(_):
        raise OSError(errno.EIO, os.strerror(errno.EIO))

    library.add_photos(make_stripes("gold"), index=None)
    monkeypatch.setattr(os, "fsync", raise_io_error)

    assert not pipeline.index_batch("color")
    assert Job.objects.values_list("failed", "attempts").get(stage="color") == (False, 0)
