"""Backing up a library that is in use, restoring it, and moving it to PostgreSQL."""

import json
import signal
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from click.testing import CliRunner
from django.core.files.storage import default_storage

from colorsearch.backups import FORMAT_VERSION, restore
from colorsearch.backups import backup as backups_backup
from colorsearch.cli import main
from colorsearch.indexing import cleanup, pipeline
from colorsearch.library import catalog
from colorsearch.library.models import Album, Photo
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import LiveSite

# Prints the state of a restored library as JSON, and adds one photo to report the next id.
DESCRIBE_SCRIPT = """
import json
from colorsearch.library import catalog
from colorsearch.indexing import verify
from colorsearch.library.models import Album, Photo
from colorsearch.search.color.service import ColorSearch, run_color_search
find_filenames = lambda **query: [photo["filename"] for photo in run_color_search(ColorSearch(**query))["results"]]
problems = [problem.message for problem in [*verify.check_indexes(), *verify.check_files()]]
photos = list(Photo.objects.order_by("id").values("id", "title", "tags", "published", "added_at", "palette"))
catalog.add_photos([new := Photo(filename="new")])
searches = {
    "red": find_filenames(c=["red"])[:1],
    "harbour": find_filenames(q="harbours"),
    "album": find_filenames(album="Summer"),
}
print(json.dumps({"photos": photos, "problems": problems, "new": new.id, **searches}, default=str))
"""
KILLED_RESTORE_SCRIPT = """
import os, sys
from colorsearch import bootstrap, cli
bootstrap.apply_migrations = lambda: os.kill(os.getpid(), 9)
cli.main(["restore", sys.argv[1]])
"""


def describe_library(site):
    return json.loads(site.run_command("shell", "-v0", "-c", DESCRIBE_SCRIPT).stdout)


def fetch_photo_rows():
    values = Photo.objects.order_by("id").values("id", "title", "tags", "published", "added_at", "palette")
    return json.loads(json.dumps(list(values), default=str))


@pytest.fixture
def photos(library):
    photos = library.add_photos(make_stripes("red"), make_stripes("teal"), title="Harbour “at” dusk", tags=["żółw"])
    photos += library.add_photos(make_stripes("gold"), published=False, filename="private.png")
    Album.objects.create(title="Summer", published=True).photos.add(photos[1])
    return photos


@pytest.fixture
def backup(photos, tmp_path):
    backups_backup.write_backup(tmp_path / "library.zip")
    return tmp_path / "library.zip"


def test_library_moves_to_postgresql_and_back(backup, tmp_path, postgresql):
    postgresql_site = LiveSite(
        tmp_path / "moved", **postgresql.create_database(), COLORSEARCH_STORAGE=str(tmp_path / "shared")
    )
    sqlite_site = LiveSite(tmp_path / "back")

    postgresql_site.run_command("restore", backup)
    postgresql_site.run_command("backup", tmp_path / "again.zip")
    sqlite_site.run_command("restore", tmp_path / "again.zip")

    for site in (LiveSite(tmp_path / "another machine", **postgresql_site.settings), sqlite_site):
        state = describe_library(site)
        assert state["photos"] == fetch_photo_rows()
        assert (state["red"], state["harbour"], state["album"]) == (["0.png"], ["1.png", "0.png"], ["1.png"])
        assert state["problems"] == []
        assert state["new"] > state["photos"][-1]["id"]
    assert "not empty" in sqlite_site.run_command("restore", backup, check=False).stderr


def test_changes_during_a_backup_are_not_included(library, photos, tmp_path, monkeypatch):
    expected_rows, write_tables = fetch_photo_rows(), backups_backup._write_tables

    def edit_library():
        catalog.delete_photos([photos[0].id])
        library.add_photos(make_stripes("blue"))
        assert not cleanup.process_removals()
        pipeline.index_batch("color")

    def write_after_edits(archive):
        with ThreadPoolExecutor() as pool:
            pool.submit(edit_library).result()
        write_tables(archive)

    monkeypatch.setattr(backups_backup, "_write_tables", write_after_edits)
    backups_backup.write_backup(tmp_path / "library.zip")
    site = LiveSite(tmp_path / "restored")
    site.run_command("restore", tmp_path / "library.zip")

    state = describe_library(site)
    assert (state["photos"], state["red"], state["problems"]) == (expected_rows, ["0.png"], [])
    assert cleanup.process_removals()
    assert not default_storage.exists(photos[0].file)


def test_backup_file_is_owner_only_and_counts_missing_originals(photos, tmp_path):
    default_storage.delete(photos[0].file)

    assert backups_backup.write_backup(tmp_path / "library.zip") == backups_backup.BackupSummary(
        photo_count=3, in_place_count=0, lost_count=1
    )
    assert (tmp_path / "library.zip").stat().st_mode & 0o077 == 0


def test_corrupt_backup_restores_nothing_and_a_valid_one_still_restores(backup, tmp_path):
    content, original = backup.read_bytes(), encode_image(make_stripes("teal"))
    (tmp_path / "damaged.zip").write_bytes(content.replace(original, original[:-1] + b"!"))
    site = LiveSite(tmp_path / "restored")

    result = site.run_command("restore", tmp_path / "damaged.zip", check=False)

    assert "is damaged" in result.stderr
    assert "Traceback" not in result.stderr
    assert "Photos: 3" in site.run_command("restore", backup).stdout


@pytest.mark.parametrize(
    ("name", "content", "reason"),
    [
        ("indexes/../../outside", "", "other files"),
        ("backup.json", '{"format": 99}', "Upgrade"),
        ("backup.json", '{"format": 1, "migrations": [["library", "9999_later"]]}', "Upgrade"),
    ],
)
def test_backup_with_unexpected_files_or_a_newer_format_is_rejected(tmp_path, name, content, reason):
    with zipfile.ZipFile(tmp_path / "foreign.zip", "w") as archive:
        for member, text in {"backup.json": "{}", name: content}.items():
            archive.writestr(member, text)

    with pytest.raises(restore.RestoreError, match=reason):
        restore.restore_backup(tmp_path / "foreign.zip")


@pytest.mark.parametrize("version", range(1, FORMAT_VERSION + 1))
def test_backup_in_each_stored_format_is_restored(version, tmp_path):
    """Each file is the `backup` fixture as an earlier release wrote it, so later migrations run on its rows."""
    site = LiveSite(tmp_path)

    site.run_command("restore", Path(__file__).with_name("formats") / f"{version}.zip")

    state = describe_library(site)
    assert (state["red"], state["harbour"], state["problems"]) == (["0.png"], ["1.png", "0.png"], [])


def test_backup_and_verify_reject_a_nonexistent_home_directory(backup, tmp_path):
    backup_bytes, mistyped_site = backup.read_bytes(), LiveSite(tmp_path / "mistyped")

    for command in (["backup", backup, "--overwrite"], ["verify"]):
        assert "There is no library" in mistyped_site.run_command(*command, check=False).stderr
    assert not mistyped_site.home.exists()
    mistyped_site.run_command("check")  # Any other command creates an empty library.
    assert "another library" in mistyped_site.run_command("backup", backup, "--overwrite", check=False).stderr
    assert backup.read_bytes() == backup_bytes


@pytest.mark.parametrize("corrupt_file", [Path.unlink, lambda path: path.write_bytes(b"rot")])
def test_incomplete_backup_does_not_overwrite_a_complete_one(photos, backup, corrupt_file):
    def overwrite_backup():
        return CliRunner().invoke(main, ["backup", str(backup), "--overwrite"])

    assert overwrite_backup().exit_code == 0
    backup_bytes = backup.read_bytes()
    corrupt_file(Path(default_storage.path(photos[0].file)))

    result = overwrite_backup()

    assert (result.exit_code, "missing or damaged: 1" in result.output) == (1, True)
    assert backup.read_bytes() == backup_bytes
    assert zipfile.is_zipfile(backup.with_name("library.incomplete.zip"))


def test_killed_restore_can_be_rerun_and_reuses_no_id(library, photos, tmp_path):
    (deleted,) = library.add_photos(make_stripes("blue"))
    catalog.delete_photos([deleted.id])
    backups_backup.write_backup(backup := tmp_path / "library.zip")
    site = LiveSite(tmp_path / "restored")

    killed_process = subprocess.run([sys.executable, "-c", KILLED_RESTORE_SCRIPT, backup], env=site.environment)

    assert killed_process.returncode == -signal.SIGKILL
    assert "cut short" in site.run_command("verify", check=False).stderr
    site.run_command("restore", backup)
    state = describe_library(site)
    assert (state["harbour"], state["problems"]) == (["1.png", "0.png"], [])
    assert state["new"] > deleted.id
