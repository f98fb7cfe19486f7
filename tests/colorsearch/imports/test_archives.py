"""Realistic photo archives: trash directories, application data, sidecars and unusual filenames."""

import os
import struct
import unicodedata
import zlib
from datetime import UTC, datetime

import inflate64
import pytest
from django.conf import settings

from colorsearch.imports.sources import directory_scanner
from colorsearch.library.models import Photo
from tests.helpers.archives import (
    IMPORTED_FILENAMES,
    SKIPPED_PATHS,
    get_skipped_paths,
    make_archive_files,
    upload_files_serially,
)
from tests.helpers.flickr_export import make_image_bytes, make_zip
from tests.helpers.imports import count_outcomes, get_failures, get_public_filenames, write_files
from tests.helpers.synthetic_images import make_dng, make_quadrants, make_xmp


def test_trash_snapshots_and_application_data_are_skipped_and_reported(ingest, tmp_path):
    run = ingest(write_files(tmp_path, make_archive_files()))

    assert (get_public_filenames(), get_skipped_paths(run, tmp_path), get_failures(run)) == (
        IMPORTED_FILENAMES,
        SKIPPED_PATHS,
        {},
    )


def test_excluded_directories_are_skipped_in_a_zip(ingest, tmp_path):
    run = ingest(write_files(tmp_path, {"all.zip": make_zip(make_archive_files())}))

    assert (get_public_filenames(), get_skipped_paths(run, tmp_path / "all.zip"), get_failures(run)) == (
        IMPORTED_FILENAMES,
        SKIPPED_PATHS,
        {},
    )


def test_uploads_from_a_trash_directory_are_skipped(staff_client):
    run = upload_files_serially(
        staff_client,
        {"nas/#recycle/old/a.jpg": make_image_bytes(1), "nas/b.jpg": make_image_bytes(2), "nas/b.AAE": b"<plist/>"},
    )

    assert (get_public_filenames(), count_outcomes(run)) == ({"b.jpg"}, {"Imported": 1, "Skipped": 2})


def test_trash_directory_is_skipped_as_an_argument_or_symlink_target(ingest, tmp_path):
    write_files(tmp_path, {"#recycle/a.jpg": make_image_bytes(1), "photos/b.jpg": make_image_bytes(2)})
    (tmp_path / "photos/shortcut").symlink_to(tmp_path / "#recycle")

    ingest(*tmp_path.iterdir())

    assert get_public_filenames() == {"b.jpg"}


def test_symlink_loops_do_not_affect_other_files(ingest, tmp_path):
    root = write_files(tmp_path, {"private/a.jpg": make_image_bytes(1), "photos/b.jpg": make_image_bytes(2)}) / "photos"
    for name, target in {"self.jpg": "self.jpg", "here": ".", "up": ".."}.items():
        (root / name).symlink_to(target)

    run = ingest(root, root / "self.jpg")

    assert (get_public_filenames(), get_skipped_paths(run, root), get_failures(run).keys()) == (
        {"b.jpg"},
        {"up"},
        {"self.jpg"},
    )


def test_walk_paths_yields_changed_images_and_no_trash_contents(tmp_path):
    names = ["a.jpg", "a.xmp", "b.jpg", "c.dng", "new/deep/d.jpg", "old/e.jpg", "#recycle/x/f.jpg", ".git/g.jpg"]
    write_files(tmp_path, dict.fromkeys(names, b"."))
    changed_paths = [
        tmp_path / name for name in ("a.xmp", "c.jpg", "new", "#recycle/x/f.jpg", ".git/g.jpg", "gone/h.jpg")
    ]

    entries = list(directory_scanner.walk_paths(tmp_path, changed_paths, settings.HOME, pytest.fail))

    assert [entry.name for entry in entries] == ["a.jpg", "c.dng", "#recycle", "d.jpg"]
    assert [sidecar.name for sidecar in entries[0].sidecars] == ["a.xmp"]


@pytest.mark.parametrize("encoding", ["latin-1", "utf-8"])
def test_latin_1_and_decomposed_filenames_are_imported(ingest, tmp_path, encoding):
    def to_filesystem_name(name):
        return os.fsdecode((unicodedata.normalize("NFD", name) if encoding == "utf-8" else name).encode(encoding))

    csv_content = "file,title\nMüsli.jpg,Breakfast".encode()
    try:
        write_files(
            tmp_path,
            {
                to_filesystem_name("Köln/Müsli.jpg"): make_image_bytes(1),
                to_filesystem_name("Köln/list.csv"): csv_content,
            },
        )
    except OSError:
        pytest.skip("This file system takes only UTF-8.")

    assert get_failures(ingest(tmp_path / "Köln")) == {}
    assert "Imported" not in count_outcomes(ingest(tmp_path))
    photo = Photo.objects.filter_public().get()
    assert (unicodedata.normalize("NFC", photo.filename), photo.title) == ("Müsli.jpg", "Breakfast")


def test_latin_1_member_name_is_decoded(ingest, tmp_path):
    ingest(
        write_files(tmp_path, {"a.zip": make_zip({"M?sli.jpg": make_image_bytes(1)}).replace(b"M?sli", b"M\xfcsli")})
    )

    assert get_public_filenames() == {"Müsli.jpg"}


def make_deflate64_zip(name, content, declared_size):
    """Return a zip with one Deflate64 member whose headers state `declared_size` uncompressed bytes."""
    deflater = inflate64.Deflater()
    compressed = deflater.deflate(content) + deflater.flush()
    fields = struct.pack("<5H3I2H", 21, 0, 9, 0, 33, zlib.crc32(content), len(compressed), declared_size, len(name), 0)
    member, central_directory = b"PK\3\4" + fields + name + compressed, b"PK\1\2\x15\0" + fields + bytes(14) + name
    return (
        member
        + central_directory
        + b"PK\5\6"
        + struct.pack("<4H2IH", 0, 0, 1, 1, len(central_directory), len(member), 0)
    )


def test_deflate64_is_read_only_up_to_its_declared_size(ingest, tmp_path):
    content = make_image_bytes(1) + bytes(3_000_000)
    zips = {
        "a.zip": make_deflate64_zip(b"a.jpg", content, len(content)),
        "b.zip": make_deflate64_zip(b"b.jpg", content, 900),
    }

    run = ingest(write_files(tmp_path, zips))

    assert (get_public_filenames(), get_failures(run).keys()) == ({"a.jpg"}, {"b.jpg"})


@pytest.mark.parametrize("method", ["directory", "file paths", "zip", "upload"])
def test_a_raw_file_and_its_jpeg_are_one_photo(ingest, staff_client, tmp_path, method):
    files = {
        "IMG_1.DNG": make_dng(make_quadrants((640, 320))).getvalue(),
        "IMG_1.JPG": make_image_bytes(1),
        "IMG_2.DNG": make_dng(make_quadrants((640, 480)), xmp_packet=make_xmp(dc_title="Alone")).getvalue(),
    }
    if method == "upload":
        run = upload_files_serially(staff_client, files)
    else:
        write_files(tmp_path, {"a.zip": make_zip(files)} if method == "zip" else files)
        run = ingest(*tmp_path.iterdir()) if method == "file paths" else ingest(tmp_path)

    assert (get_public_filenames(), get_failures(run)) == ({"IMG_1.JPG", "IMG_2.DNG"}, {})
    assert Photo.objects.get(title="Alone").height == 480


def test_csv_serial_dates_and_ratings_are_parsed(ingest, tmp_path):
    rows = "file;title;date;rating\na.jpg;Blue shed;45568;★★★\nb.jpg;;45568,75;4,0\nc.jpg;;2024;\nc.jpg;;;9"
    files = {f"{name}.jpg": make_image_bytes(number) for number, name in enumerate("abc")}

    run = ingest(write_files(tmp_path, files | {"list.csv": rows.encode()}))

    assert list(Photo.objects.order_by("filename").values_list("title", "taken_at", "rating")) == [
        ("Blue shed", datetime(2024, 10, 3, tzinfo=UTC), 3),
        ("", datetime(2024, 10, 3, 18, tzinfo=UTC), 4),
        ("", None, None),
    ]
    assert count_outcomes(run)["Failed"] == 2
