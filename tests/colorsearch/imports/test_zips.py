"""Zips that are corrupt, malicious or over a limit, and interrupted imports."""

import struct
import zipfile
from datetime import timedelta

import pytest
from django.conf import settings
from django.utils import timezone

from colorsearch.imports import lifecycle
from colorsearch.imports import tasks as imports_tasks
from colorsearch.imports.models import ImportPart
from colorsearch.imports.readers import batch_writer
from colorsearch.library.models import Photo
from colorsearch.library.storage.originals import StorageError
from tests.helpers.flickr_export import make_image_bytes, make_zip
from tests.helpers.imports import count_outcomes, get_failures, get_public_filenames, run_worker, write_files

TWO_IMAGES = {"a.jpg": make_image_bytes(1), "b.jpg": make_image_bytes(2)}


def patch_header(content, signature, offset, struct_format, value):
    """Return `content` with `value` packed at `offset` bytes into the first header that starts with `signature`."""
    buffer = bytearray(content)
    struct.pack_into(struct_format, buffer, content.index(signature) + offset, value)
    return bytes(buffer)


def make_nested_zip(depth):
    return make_zip({"inner.zip": make_nested_zip(depth - 1)}) if depth else make_zip(TWO_IMAGES)


@pytest.fixture
def ingest_zip(ingest, tmp_path):
    return lambda content: ingest(write_files(tmp_path, {"photos.zip": content}) / "photos.zip")


def test_member_names_are_not_used_as_paths(ingest_zip, tmp_path):
    ingest_zip(
        make_zip(
            {
                "../up.jpg": make_image_bytes(1),
                f"{tmp_path}/whole.jpg": make_image_bytes(2),
                "..\\back.jpg": make_image_bytes(3),
            }
        )
    )
    assert get_public_filenames() == {"up.jpg", "whole.jpg", "back.jpg"}
    assert not [*tmp_path.parent.glob("*.jpg"), *tmp_path.glob("*.jpg"), *settings.HOME.rglob("up.jpg")]


def test_the_same_bytes_are_stored_once(ingest_zip):
    assert count_outcomes(ingest_zip(make_zip({"a.jpg": make_image_bytes(1), "b.jpeg": make_image_bytes(1)}))) == {
        "Imported": 1,
        "Already there": 1,
    }
    assert len(list(settings.HOME.glob("storage/originals/*/*"))) == 1


def convert_to_zip64(content, member_count):
    """Return `content` with a ZIP64 end record that declares `member_count`, and with a comment."""
    body = content[:-22]
    size, offset = struct.unpack("<II", content[-10:-2])
    record = struct.pack("<4sQHHIIQQQQ", b"PK\6\6", 44, 45, 45, 0, 0, member_count, member_count, size, offset)
    locator = struct.pack("<4sIQI", b"PK\6\7", 0, len(body), 1)
    return body + record + locator + b"PK\5\6" + bytes(4) + b"\xff" * 12 + b"\2\0hi"


def test_a_zip64_with_a_comment_is_read(ingest_zip):
    assert count_outcomes(ingest_zip(convert_to_zip64(make_zip(TWO_IMAGES), 2))) == {"Imported": 2}


@pytest.mark.parametrize(
    ("content", "reason"),
    [
        (make_zip(TWO_IMAGES)[:-30], "cut short"),
        (patch_header(make_zip(TWO_IMAGES), b"PK\1\2", 24, "<I", 4_000_000_000), "100 times its size"),
        (patch_header(make_zip(TWO_IMAGES), b"PK\5\6", 12, "<I", 2**31), "500,000 files"),
        (convert_to_zip64(make_zip(TWO_IMAGES), 500_001), "500,000 files"),
        (make_nested_zip(3), "nested deeper"),
    ],
    ids=["truncated", "bomb", "members", "zip64 members", "nested"],
)
def test_zip_over_a_limit_is_rejected_with_the_reason(ingest_zip, content, reason):
    (message,) = get_failures(ingest_zip(content)).values()
    assert reason in message
    assert not Photo.objects.exists()


@pytest.mark.parametrize(
    ("offset", "struct_format", "value", "reason"),
    [(10, "<H", 12, "unusual"), (8, "<H", 1, "password"), (16, "<I", 0, "CRC")],
)
def test_unreadable_member_does_not_affect_other_members(ingest_zip, offset, struct_format, value, reason):
    assert (
        reason
        in get_failures(ingest_zip(patch_header(make_zip(TWO_IMAGES), b"PK\1\2", offset, struct_format, value)))[
            "a.jpg"
        ]
    )
    assert get_public_filenames() == {"b.jpg"}


def test_image_with_too_many_pixels_is_rejected_by_its_header(ingest_zip):
    huge = patch_header(make_image_bytes(1), b"\xff\xc0", 5, ">I", 0xF000F000)
    assert "300 megapixels" in get_failures(ingest_zip(make_zip({"huge.jpg": huge}, zipfile.ZIP_STORED)))["huge.jpg"]


@pytest.fixture
def partial_import(library, tmp_path, monkeypatch):
    """Return an import of 6 photos with 2 committed, and the generator that reads the rest."""
    monkeypatch.setattr(batch_writer, "BATCH_SIZE", 2)
    monkeypatch.setattr(batch_writer, "BATCH_SECONDS", 600)
    write_files(tmp_path, {"six.zip": make_zip({f"{number}.jpg": make_image_bytes(number) for number in range(6)})})
    run = lifecycle.import_paths([tmp_path / "six.zip"])
    steps = imports_tasks.process_part(imports_tasks.claim_part())
    next(steps)
    assert (Photo.objects.count(), lifecycle.count_pending_files()) == (2, 4)
    return run, steps


def test_a_cancelled_import_stops_and_a_retry_finishes_it(partial_import):
    run, steps = partial_import
    lifecycle.cancel_import(run)
    assert list(steps) == []
    run_worker()
    assert (Photo.objects.count(), lifecycle.count_pending_files()) == (2, 0)
    assert len(list(settings.HOME.glob("storage/originals/*/*"))) == 2
    lifecycle.retry_import(run)
    run_worker()
    assert count_outcomes(run) == {"Imported": 6}


def test_another_worker_resumes_an_import_after_its_lease_expires(partial_import):
    run, _ = partial_import
    assert imports_tasks.claim_part() is None
    ImportPart.objects.update(due_at=timezone.now() - timedelta(minutes=1))
    run_worker()
    assert count_outcomes(run) == {"Imported": 6}


def test_unwritable_storage_blocks_the_import_and_fails_no_file(library, tmp_path):
    blocking_file = (
        write_files(settings.HOME / "storage", {"originals": b"A file, where a folder must be."}) / "originals"
    )
    run = lifecycle.import_paths([write_files(tmp_path, {"photos.zip": make_zip(TWO_IMAGES)}) / "photos.zip"])
    with pytest.raises(StorageError):
        run_worker()
    assert "storage cannot be written" in lifecycle.get_blocking_error(run)
    blocking_file.unlink()
    ImportPart.objects.update(due_at=timezone.now() - timedelta(minutes=1))
    run_worker()
    assert count_outcomes(run) == {"Imported": 2}
