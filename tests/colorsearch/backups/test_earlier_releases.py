"""Home directories and backups from earlier releases open without data loss.

Each zip in releases/ has that release's `home` and `backup` of one library, and the `photos` that it indexed in place.
Their path is stored as /FIXTURE. The 0.2.0 zip also has delivery data, and queued jobs and bulk edits of teal.png.
"""

import json
import sqlite3
import zipfile
from contextlib import closing
from pathlib import Path

import pytest

from tests.helpers.images import make_stripes
from tests.helpers.live_server import LiveSite

RELEASES = sorted(Path(__file__).with_name("releases").glob("*.zip"))
PROCESS_AND_DESCRIBE_SCRIPT = """
import json, pathlib
from django.contrib.auth import authenticate
from django.test import Client
from colorsearch.imports import lifecycle
from colorsearch.indexing import repair, verify
from colorsearch.server import worker
from colorsearch import urls
visitor, staff = (Client(SERVER_NAME="localhost", headers=h) for h in ({}, {"Authorization": "Bearer cs_of_a_test"}))
def find_filenames(query):
    return [photo["filename"] for photo in visitor.get(f"/api/v1/search/color?{query}").json()["results"]]
repair.auto_repair_indexes(starting=True)
state = {"before any work": find_filenames("c=red")[:1]}
state["disabled tokens"] = Token.objects.filter(enabled=False).update(enabled=True)
lifecycle.import_paths([pathlib.Path("photos")])
while worker.process_next_batch():
    pass
red = visitor.get("/api/v1/photos/4").json()
print(json.dumps(state | {
    "public": sorted(find_filenames("")),
    "searches": [find_filenames("c=teal")[:1], find_filenames("q=harbours"), find_filenames("q=zolw")],
    "albums": list(Album.objects.values_list("title", "photos")),
    "red": [red[name] for name in ("title", "tags", "license", "credit")],
    "preview": visitor.get(red["preview_url"]).status_code,
    "hidden": [client.get("/api/v1/photos/3").status_code for client in (visitor, staff)],
    "login": bool(authenticate(username="owner", password="the password of a test")),
    "products": [[product.name, product.references.count()] for product in Product.objects.all()],
    "new id": Photo.objects.get(filename="new.png").id,
    "problems": [problem.message for problem in [*verify.check_indexes(), *verify.check_files()]],
    "jobs": list(Job.objects.exclude(stage="content").values_list("error", flat=True)),
    "bulk edits": BulkEdit.objects.count(),
    "teal": Photo.objects.values_list("tags", "place", "rotation", "width").get(filename="teal.png"),
    "delivery": [
        *LightboxItem.objects.values_list("lightbox__name", "photo", "note"),
        *ClientLink.objects.values_list("client", "secret"),
        *License.objects.values_list("name", "terms"),
        *Enquiry.objects.values_list("name", "photos"),
    ],
}))
"""


EXPECTED_BY_RELEASE = {
    "0.1.0": {"teal": [[], "", 0, 256], "delivery": []},
    "0.2.0": {
        "teal": [["queued"], "Kent", 90, 192],
        "delivery": [
            ["Pitch", 4, "Cover"],
            ["Acme", "secret-of-a-test"],
            ["House", "Editorial use only"],
            ["Kim", [4]],
        ],
    },
}
PATH_COLUMNS = {
    "library_photo": "path",
    "imports_knownfile": "path",
    "imports_knownfolder": "path",
    "imports_origin": "location",
    "imports_part": "name",
}


def relocate_paths(database, directory):
    """Replace /FIXTURE with `directory` in the path columns of the SQLite file `database`."""
    with closing(sqlite3.connect(database)) as connection, connection:
        for (table,) in connection.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall():
            if not (column := PATH_COLUMNS.get(table)):
                continue
            connection.execute(f"UPDATE {table} SET {column} = replace({column}, '/FIXTURE', ?)", [str(directory)])


@pytest.mark.parametrize("release", RELEASES, ids=lambda path: path.stem)
@pytest.mark.parametrize("kind", ["home", "backup"])
def test_earlier_release_opens_without_data_loss(kind, release, tmp_path):
    with zipfile.ZipFile(release) as archive, zipfile.ZipFile(tmp_path / "backup.zip", "w") as backup:
        archive.extractall(tmp_path, [name for name in archive.namelist() if name.startswith((kind, "photos"))])
        for name in archive.namelist():
            if name.startswith("backup/"):
                backup.writestr(name.removeprefix("backup/"), archive.read(name).replace(b"/FIXTURE", bytes(tmp_path)))
    make_stripes("lime").save(tmp_path / "photos/new.png")
    site = LiveSite(tmp_path / "home")
    if kind == "home":
        relocate_paths(site.home / "library.sqlite3", tmp_path)
    else:
        site.run_command("restore", tmp_path / "backup.zip")

    state = json.loads(site.run_command("shell", "-v0", "-c", PROCESS_AND_DESCRIBE_SCRIPT, cwd=tmp_path).stdout)

    assert state == EXPECTED_BY_RELEASE[release.stem] | {
        "before any work": ["red.png"],
        "disabled tokens": int(kind == "backup"),
        "public": ["new.png", "red.png", "teal.png"],  # Not the unpublished photo, nor the deleted one on disk.
        "searches": [["teal.png"], ["red.png"], ["red.png"]],
        "albums": [["Summer", 5]],
        "red": ["Harbour at dusk", ["żółw"], "CC BY 4.0", "A test"],
        "preview": 200,
        "hidden": [404, 200],
        "login": True,
        "products": [["Tea", 1]],
        "new id": 7,  # 6 was deleted.
        "problems": [],
        "jobs": [],
        "bulk edits": 0,
    }
