"""Importing through the admin."""

import csv
import shutil

import numpy as np
import pytest
from django.conf import settings
from playwright.sync_api import expect

from colorsearch.imports.models import Import
from colorsearch.library.models import Photo
from tests.helpers.flickr_export import make_edge_case_export, make_image_bytes
from tests.helpers.imports import get_failures, get_public_filenames, run_worker, write_files

ADD_URL = "/admin/imports/import/add/"
CHUNK_BYTES = 8 * 1024**2


def select_files(page, paths):
    page.get_by_label("Choose files").set_input_files(paths)


def locate_count(page, heading):
    return page.get_by_role("row").filter(has=page.get_by_role("rowheader", name=heading, exact=True)).locator("strong")


def test_export_parts_import_out_of_order_after_an_interrupted_upload(staff_page, check_accessible, tmp_path):
    page, export = staff_page, make_edge_case_export()
    first_part = export.parts["data-download-1.zip"]
    export.parts["data-download-1.zip"] = first_part | {
        "waves_41234567891.mov": np.random.default_rng(0).bytes(9_000_000)
    }
    media_1, media_2, media_4, data_1, data_2 = export.write_zips(tmp_path)

    page.goto("/admin/")
    page.get_by_role("link", name="Add photos").click()
    page.wait_for_load_state()
    page.route(f"**/parts/*?offset={CHUNK_BYTES}", lambda route: route.fulfill(status=429))
    select_files(page, [media_4, media_1])
    expect(page.get_by_role("status")).to_contain_text("Trying again")
    expect(page.get_by_text("Uploading: 8.0 MB of 8.6 MB")).to_be_visible()
    run_worker()
    expect(locate_count(page, "Files without a record")).to_be_visible()
    assert Photo.objects.exists() and not get_public_filenames()

    page.on("dialog", lambda dialog: dialog.accept())
    page.goto(ADD_URL)  # Simulate a later visit.
    page.unroute_all()
    offsets = []
    page.on("request", lambda request: request.method == "PUT" and offsets.append(int(request.url.rpartition("=")[2])))
    select_files(page, [data_2, media_4, media_1])
    expect(page.get_by_role("status")).to_contain_text("Uploaded.")
    assert sorted(offsets) == [0, CHUNK_BYTES]
    run_worker()
    assert get_public_filenames() < export.public

    select_files(page, [media_2, data_1])
    expect(page.get_by_text(data_1.name).locator("..")).to_contain_text("Waiting")
    expect(page.get_by_text(media_2.name).locator("..")).to_contain_text("Waiting")
    run_worker()
    expected_counts = {
        "Imported": len(export.public | export.private | export.without_record),
        "Private": len(export.private),
        "Files without a record": 2,
        "Records without a file": 2,
        "Videos skipped": 1,
        "Failed": 2,
    }
    for heading, count in expected_counts.items():
        expect(locate_count(page, heading)).to_have_text(str(count))
    expect(page.get_by_text("Media part 3")).to_be_visible()
    assert get_public_filenames() == export.public
    check_accessible(page)

    with page.expect_download() as download:
        page.get_by_role("link", name="Download the report").click()
    with download.value.path().open(encoding="utf-8-sig") as report_file:
        unmatched_paths = {
            row["file"] for row in csv.DictReader(report_file) if row["outcome"] == "Files without a record"
        }
    assert {location.rpartition("/")[2] for location in unmatched_paths} == export.without_record

    page.get_by_role("link", name="See its photos").click()
    expect(page.locator("img.photo-thumbnail")).to_have_count(expected_counts["Imported"])


def test_directory_upload_applies_its_csv_metadata(staff_page, tmp_path):
    staff_page.goto(ADD_URL)
    directory = write_files(
        tmp_path, {"list.csv": b"file;keywords\r\na.jpg;red, barn", "x/a.jpg": make_image_bytes(1), ".DS_Store": b"x"}
    )
    staff_page.get_by_label("Publish the new photos").uncheck()
    staff_page.get_by_label("Choose a folder").set_input_files(directory)
    expect(staff_page.get_by_role("status")).to_contain_text("Uploaded.")
    run_worker()
    assert Photo.objects.values_list("filename", "tags", "published").get() == ("a.jpg", ["red", "barn"], False)


def test_library_and_backup_directories_are_reported_and_not_uploaded(staff_page, tmp_path):
    thumbnails = {f"renditions/{index}.jpg": b"Private" for index in range(1001)}  # Exceeds one batch of names.
    write_files(tmp_path / "home", {"library.sqlite3": b"x", "indexes/color/manifest": b"x"})
    write_files(shutil.copytree(settings.HOME / "storage", tmp_path / "home/storage"), {"1.jpg": make_image_bytes(2)})
    write_files(shutil.copytree(settings.HOME / "storage", tmp_path / "storage"), thumbnails)
    write_files(
        tmp_path / "backup", {"backup.json": b"{}", "tables/a.jsonl": b"[]", "storage/1.jpg": make_image_bytes(3)}
    )
    write_files(tmp_path, {"home town/tables/a.jpg": make_image_bytes(1)})

    staff_page.goto(ADD_URL)
    staff_page.get_by_label("Choose a folder").set_input_files(tmp_path)
    expect(staff_page.get_by_role("status")).to_contain_text("Uploaded.")
    run_worker()

    reasons = get_failures(run := Import.objects.get())
    assert (get_public_filenames(), run.parts.count()) == ({"a.jpg"}, 4)
    assert reasons.keys() == {"home", "storage", "backup"}
    assert all("a library's own files" in reason for reason in reasons.values())


@pytest.mark.parametrize("open_page", [["500"]], indirect=True)
def test_server_error_stops_the_upload_and_reselecting_the_files_resumes_it(staff_page, tmp_path):
    page, offsets = staff_page, []
    write_files(tmp_path, {"a.jpg": make_image_bytes(1) + bytes(CHUNK_BYTES), "b.jpg": make_image_bytes(2)})
    paths = [tmp_path / "a.jpg", tmp_path / "b.jpg"]
    page.goto(ADD_URL)
    page.on("request", lambda request: request.method == "PUT" and offsets.append(int(request.url.rpartition("=")[2])))
    page.route(f"**/parts/*?offset={CHUNK_BYTES}", lambda route: route.fulfill(status=500, body="<h1>Error</h1>"))

    select_files(page, paths)

    expect(page.get_by_role("status")).to_contain_text("(HTTP 500). The upload stopped after 3 attempts.")
    assert sorted(offsets) == [0, 0, *[CHUNK_BYTES] * 3]

    page.unroute_all()
    offsets.clear()
    select_files(page, paths)

    expect(page.get_by_role("status")).to_contain_text("Uploaded.")
    run_worker()
    assert (offsets, get_public_filenames()) == ([CHUNK_BYTES], {"a.jpg", "b.jpg"})
