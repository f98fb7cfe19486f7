"""Directory uploads: which files the browser skips, and which it sends first."""

import pytest
from playwright.sync_api import expect

from colorsearch.imports.models import Import, ImportPart
from tests.helpers.archives import IMPORTED_FILENAMES, SKIPPED_PATHS, get_skipped_paths, make_archive_files
from tests.helpers.imports import get_failures, get_public_filenames, run_worker, write_files
from tests.helpers.synthetic_images import make_xmp


def drop_directory(page, directory):
    session, data = (
        page.context.new_cdp_session(page),
        {"items": [], "files": [str(directory)], "dragOperationsMask": 1},
    )
    for event in ("dragEnter", "dragOver", "drop"):
        session.send("Input.dispatchDragEvent", {"type": event, "x": 400, "y": 300, "data": data})


def select_directory(page, directory):
    page.locator("input[webkitdirectory]").set_input_files(directory)


@pytest.mark.parametrize("upload_directory", [drop_directory, select_directory])
def test_skipped_directories_are_reported_but_never_sent(staff_page, tmp_path, upload_directory):
    page, upload_urls = staff_page, []
    page.goto("/admin/imports/import/add/")
    page.on("request", lambda request: request.method == "PUT" and upload_urls.append(request.url))

    upload_directory(
        page, write_files(tmp_path / "nas", make_archive_files() | {"subjects/Bin/kept2.xmp": make_xmp(dc_title="Bin")})
    )
    expect(page.get_by_role("status")).to_contain_text("Uploaded.")
    run_worker()

    run = Import.objects.get()
    assert (get_public_filenames(), get_skipped_paths(run, "nas"), get_failures(run)) == (
        IMPORTED_FILENAMES,
        SKIPPED_PATHS,
        {},
    )
    assert len(upload_urls) == len(IMPORTED_FILENAMES) + 2
    # Sidecar files are uploaded first.
    assert f"/{ImportPart.objects.get(name__endswith='.xmp').id}?" in "".join(upload_urls[:2])
