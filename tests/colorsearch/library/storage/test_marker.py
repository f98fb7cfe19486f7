"""A database and its storage belong together, and neither is used without the other."""

import io
import shutil

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from colorsearch.imports import lifecycle
from colorsearch.indexing import pipeline
from colorsearch.library.models import Job, Photo
from colorsearch.library.storage import marker, originals
from tests.helpers import imports
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import LiveSite

STORAGE = settings.HOME / "storage"


@pytest.fixture
def unmount(library, tmp_path):
    """Return a function that leaves an empty mount point, and returns the function that mounts the storage again."""

    def mount():
        STORAGE.rmdir()  # It fails if any file was written there.
        shutil.move(tmp_path / "drive", STORAGE)

    def unmount():
        shutil.move(STORAGE, tmp_path / "drive")
        STORAGE.mkdir()
        return mount

    return unmount


def test_a_copy_of_the_default_storage_is_not_imported(library, tmp_path):
    library.add_photos(make_stripes("gold"), published=False)
    shutil.copytree(STORAGE, tmp_path / "photos/old")

    for directory in (STORAGE, tmp_path / "photos"):
        lifecycle.import_paths([directory])
    imports.run_worker()

    assert (Photo.objects.count(), imports.get_public_filenames()) == (1, set())


def test_a_storage_may_move_but_a_new_database_may_not_start_beside_it(library, tmp_path):
    library.add_photos(make_stripes("gold"), published=False)
    LiveSite(settings.HOME).run_command("backup", tmp_path / "library.zip")
    shutil.copytree(STORAGE, tmp_path / "home/storage")
    (tmp_path / "home/library.sqlite3").touch()
    empty_site = LiveSite(tmp_path / "home", DATABASE_URL="", COLORSEARCH_STORAGE="")

    result = empty_site.run_command("serve", tmp_path, check=False)

    assert (result.returncode, "colorsearch restore" in result.stderr) == (1, True)
    assert "Photos: 1" in empty_site.run_command("restore", tmp_path / "library.zip").stdout
    (tmp_path / "home/storage").rename(tmp_path / "moved")
    assert (
        "sound"
        in LiveSite(empty_site.home, DATABASE_URL="", COLORSEARCH_STORAGE=f"{tmp_path}/moved")
        .run_command("verify")
        .stdout
    )


def test_an_empty_mount_point_is_refused_at_the_start(library, unmount):
    library.add_photos(make_stripes("gold"))
    mount = unmount()

    with pytest.raises(ImproperlyConfigured, match="Is it mounted"):
        marker.claim_storage()
    mount()
    marker.claim_storage()


def test_nothing_is_written_or_marked_failed_while_the_storage_is_unmounted(
    library, unmount, staff_client, monkeypatch
):
    def upload_image():
        image = io.BytesIO(encode_image(make_stripes("teal")))
        return staff_client.post("/api/v1/photos", {"image": image}).status_code

    monkeypatch.setattr(pipeline, "OUTAGE_DELAY_SECONDS", 0)
    (red,) = library.add_photos(make_stripes("red"))
    library.add_photos(make_stripes("gold"), index=None)
    mount = unmount()

    assert upload_image() == 503
    assert staff_client.get(f"/photos/{red.id}/preview/{red.rendition}").status_code == 503
    assert not pipeline.index_batch("color")
    assert originals.MARKER in Job.objects.get(stage="color").error
    mount()
    assert upload_image() == 201
    imports.run_worker()
    assert Photo.objects.filter_public().count() == 3
