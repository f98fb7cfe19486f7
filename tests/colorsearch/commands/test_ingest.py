"""`colorsearch ingest`, with real workers."""

import json

from tests.helpers.flickr_export import make_edge_case_export, make_image_bytes
from tests.helpers.imports import write_files
from tests.helpers.live_server import LiveSite


def test_two_workers_import_an_export_and_a_directory_into_shared_storage(tmp_path, postgresql):
    export, storage = make_edge_case_export(), tmp_path / "storage"
    site = LiveSite(
        tmp_path / "home", **postgresql.create_database(), COLORSEARCH_STORAGE=str(storage), COLORSEARCH_WORKERS="2"
    )
    files = {
        "plain.jpg": make_image_bytes(900),
        "notes\x1b[2J.txt": b"Hello",
        "list.csv": b"file,title\nplain.jpg,Plain",
    }
    paths = [write_files(tmp_path / "photos", files), *export.write_zips(tmp_path / "export")]

    output = site.run_command("ingest", *paths, "--report", tmp_path / "report.csv").stdout

    assert "notes?[2J.txt: The file is not a picture" in output
    assert "Missing from the export: media part 3." in output
    assert "orphan_41000000011_o.jpg" in (tmp_path / "report.csv").read_text(encoding="utf-8")
    assert make_image_bytes(900) in [original.read_bytes() for original in storage.glob("originals/*/*")]
    results = json.loads(site.run_command("search", "--json", "--limit", 100).stdout)["results"]
    assert {photo["filename"] for photo in results} == export.public | {"plain.jpg"}
    assert "Plain" in [photo["title"] for photo in results]
