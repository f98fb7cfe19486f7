"""Chunked uploads and the import admin pages."""

import csv
import io

import pytest
from django.conf import settings
from django.contrib.auth.models import Permission, User

from colorsearch.imports.models import Import
from tests.helpers.flickr_export import make_image_bytes, make_zip
from tests.helpers.imports import count_outcomes, get_failures, get_public_filenames, run_worker, write_files

IMPORT_ADMIN_URL = "/admin/imports/import/"
ZIP_BYTES = make_zip({"a.jpg": make_image_bytes(1), "=1+1<b>.txt": b"Hello"})


def start_uploads(client, sizes, **options):
    """Request upload sessions for `sizes` (filename -> size in bytes)."""
    files = [{"name": name, "size": size, "modified": 5} for name, size in sizes.items()]
    return client.post(f"{IMPORT_ADMIN_URL}parts/", {"files": files, **options}, content_type="application/json")


def send_chunk(client, upload, offset, content):
    return client.put(f"{upload['url']}?offset={offset}", content).json()


def test_upload_resumes_at_its_offset_and_leaves_no_temporary_file(staff_client):
    first = start_uploads(staff_client, {"p.zip": len(ZIP_BYTES)}).json()
    assert send_chunk(staff_client, first["uploads"][0], 0, ZIP_BYTES[:100]) == {"received": 100}
    second = start_uploads(staff_client, {"p.zip": len(ZIP_BYTES)}).json()
    (upload,) = second["uploads"]
    assert (second["import_id"], upload["received"]) == (first["import_id"], 100)
    assert (
        send_chunk(staff_client, upload, 0, ZIP_BYTES[:100])
        == send_chunk(staff_client, upload, 200, ZIP_BYTES[200:])
        == {"received": 100}
    )
    assert "grown" in send_chunk(staff_client, upload, 100, ZIP_BYTES)["message"]
    assert send_chunk(staff_client, upload, 100, ZIP_BYTES[100:]) == {"received": len(ZIP_BYTES)}
    run_worker()
    assert get_public_filenames() == {"a.jpg"}
    assert not list(settings.HOME.glob("storage/uploads/*"))


def test_a_cancelled_upload_can_be_retried(staff_client):
    response_data = start_uploads(staff_client, {"p.zip": len(ZIP_BYTES)}).json()
    (upload,) = response_data["uploads"]
    send_chunk(staff_client, upload, 0, ZIP_BYTES[:100])
    assert "Cancelled." in staff_client.post(f"{IMPORT_ADMIN_URL}{response_data['import_id']}/cancel", follow=True).text
    assert "cancelled" in send_chunk(staff_client, upload, 100, ZIP_BYTES[100:])["message"]
    staff_client.post(f"{IMPORT_ADMIN_URL}{response_data['import_id']}/retry")
    send_chunk(staff_client, upload, 100, ZIP_BYTES[100:])
    run_worker()
    assert get_public_filenames() == {"a.jpg"}


def test_skipped_and_rejected_files_are_not_transferred(staff_client):
    sizes = {"x/film.mov": 10**10, "x/sent_flickrmail_part001.json": 50, "x/big.tif": 3 * 1024**3, "x/none.jpg": 0}
    assert [upload["received"] for upload in start_uploads(staff_client, sizes).json()["uploads"]] == list(
        sizes.values()
    )
    run_worker()
    assert count_outcomes(Import.objects.get()) == {"Videos skipped": 1, "Failed": 2}
    assert "limit of 2 GB" in get_failures(Import.objects.get())["big.tif"]
    write_files(settings.HOME / "storage", {"a file": b""})
    assert "GB free" in start_uploads(staff_client, {f"{n}.zip": 10**12 for n in range(900)}).json()["message"]
    assert "files.0.size" in start_uploads(staff_client, {"a.jpg": -1}).json()["message"]


def test_server_path_import_produces_an_escaped_report(staff_client, tmp_path):
    assert "No such file" in staff_client.post(f"{IMPORT_ADMIN_URL}add/", {"path": tmp_path / "none"}).text
    report_url = staff_client.post(
        f"{IMPORT_ADMIN_URL}add/", {"path": write_files(tmp_path, {"p.zip": ZIP_BYTES}), "publish": "on"}
    ).url
    assert "Reading" in staff_client.get(report_url).text
    run_worker()
    assert get_public_filenames() == {"a.jpg"}
    assert "=1+1&lt;b&gt;.txt" in staff_client.get(report_url).text
    report_csv = b"".join(staff_client.get(report_url.replace("change/", "report.csv")).streaming_content).decode(
        "utf-8-sig"
    )
    assert [row["outcome"] for row in csv.DictReader(io.StringIO(report_csv))] == ["Imported", "Failed"]
    assert staff_client.post(report_url.replace("change/", "delete/"), {"post": "yes"}).status_code == 302
    assert (Import.objects.count(), get_public_filenames()) == (0, {"a.jpg"})


@pytest.mark.parametrize(
    ("permissions", "statuses"), [(None, [302, 302]), ([], [403, 403]), (["add_photo"], [200, 403])]
)
def test_upload_requires_permission_and_server_path_requires_superuser(client, tmp_path, permissions, statuses):
    if permissions is not None:
        user = User.objects.create(username="editor", is_staff=True)
        user.user_permissions.set(Permission.objects.filter(codename__in=permissions))
        client.force_login(user)
    responses = start_uploads(client, {"a.jpg": 5}), client.post(f"{IMPORT_ADMIN_URL}add/", {"path": tmp_path})
    assert [response.status_code for response in responses] == statuses
