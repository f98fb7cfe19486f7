"""XMP sidecars and Google Takeout JSON files, through every import method."""

import io
import json
from datetime import UTC, datetime

import pytest
from PIL import Image

from colorsearch.imports.sources import sidecars
from colorsearch.library import edits
from colorsearch.library.models import Photo
from tests.helpers.archives import upload_files_serially
from tests.helpers.flickr_export import make_image_bytes, make_zip
from tests.helpers.imports import count_outcomes, get_failures, get_public_filenames, write_files
from tests.helpers.synthetic_images import make_dng, make_quadrants, make_xmp, save_to_buffer

LONG_FILENAME = "A walk along the coast on a very foggy day 12.jpg"


def make_takeout_json(description, **extra_fields):
    return json.dumps(
        {"description": description, "photoTakenTime": {"timestamp": "1600000000"}, **extra_fields}
    ).encode()


def get_field_by_filename(field_name):
    return dict(Photo.objects.values_list("filename", field_name))


@pytest.fixture(params=["directory", "file paths", "zip", "upload"])
def import_files(request, ingest, staff_client, tmp_path):
    def run_import(files):
        if request.param == "upload":
            return upload_files_serially(staff_client, files)
        write_files(tmp_path, {"all.zip": make_zip(files)} if request.param == "zip" else files)
        return ingest(*tmp_path.iterdir()) if request.param == "file paths" else ingest(tmp_path)

    return run_import


def test_sidecars_set_metadata_and_hold_back_rejected_images(import_files):
    embedded = save_to_buffer(
        make_quadrants(), "JPEG", xmp=make_xmp(dc_title="Old", dc_creator="Ann", xmp_Rating="-1")
    ).getvalue()
    run = import_files(
        {
            "a.XMP": make_xmp(dc_title="Mill at dusk", dc_subject=["windmill"], xmp_Rating="0"),
            "b.jpg.xmp": make_xmp(dc_title="Its own", xmp_Rating="-1"),
            "b.xmp": make_xmp(dc_title="Shared", dc_subject=["gate"]),
            "c.dng.xmp": make_xmp(dc_title="From the raw file"),
            "d.xmp": b"<damaged",
            "lost.xmp": make_xmp(dc_title="Nobody's"),
            "a.jpg": embedded,
            "c.dng": make_dng(make_quadrants((640, 320))).getvalue(),
            **{f"{name}.jpg": make_image_bytes(number) for number, name in enumerate("bcd")},
        }
    )

    assert get_field_by_filename("title") == {
        "a.jpg": "Mill at dusk",
        "b.jpg": "Its own",
        "c.jpg": "From the raw file",
        "d.jpg": "",
    }
    assert (get_field_by_filename("credit")["a.jpg"], get_field_by_filename("tags")["b.jpg"]) == ("Ann", ["gate"])
    assert get_public_filenames() == {"a.jpg", "c.jpg", "d.jpg"}
    assert get_failures(run).keys() <= {"d.xmp"}


def test_image_with_an_embedded_reject_rating_is_unpublished(import_files):
    import_files({"a.jpg": save_to_buffer(make_quadrants(), "JPEG", xmp=make_xmp(xmp_Rating="-1")).getvalue()})

    assert get_field_by_filename("published") == {"a.jpg": False}


@pytest.mark.parametrize(
    ("sidecar", "name"),
    [
        ("PIC_1.jpg.json", "PIC_1.jpg"),
        ("PIC_1.JPG.supplemental-metadata.json", "PIC_1-edited.JPG"),
        ("PIC_1.jpg.supplemental-metadata(2).json", "PIC_1(2).jpg"),
        ("PIC_1.jpg(2).json", "PIC_1-bearbeitet(2).jpg"),
        ("PIC (2).jpg.supplemental-metadata.json", "PIC (2).jpg"),
        ("PXL_20240101_120000000.MP.jpg.supplemental-met.json", "PXL_20240101_120000000.MP.jpg"),
        (f"{LONG_FILENAME[:46]}.json", LONG_FILENAME),
        (f"{('x' * 50)[:46]}.json", f"{'x' * 47}.jpg"),
    ],
)
def test_every_takeout_sidecar_naming_scheme_is_matched(ingest, tmp_path, sidecar, name):
    other_files = {"PIC_1(3).jpg": make_image_bytes(2)}
    zips = {"t-001.zip": make_zip({f"Takeout/Walk/{sidecar}": make_takeout_json("Fog")})}
    zips["t-002.zip"] = make_zip(
        {f"Takeout/Walk/{name}": make_image_bytes(1), f"Takeout/Other/{name}": make_image_bytes(3), **other_files}
    )

    ingest(write_files(tmp_path, zips))

    photo = Photo.objects.exclude(description="").get()
    assert photo.origin.location.endswith(f"Walk/{name}")
    assert (photo.description, photo.taken_at) == ("Fog", datetime(2020, 9, 13, 12, 26, 40, tzinfo=UTC))
    assert sidecars.compute_group_key(sidecar) == sidecars.compute_group_key(name)


@pytest.mark.parametrize("parts", [("Takeout", "Takeout 2"), ("takeout-001/Takeout", "takeout-002/Takeout")])
def test_unzipped_parts_share_their_sidecars(import_files, parts):
    first, second = (f"{part}/Google Photos" for part in parts)
    sidecar_files = {
        f"{first}/Walk/a.jpg.json": make_takeout_json("Fog", archived=True),
        f"{first}/Sail/b.jpg.json": make_takeout_json("Sea"),
    }

    import_files(
        {**sidecar_files, f"{second}/Walk/a.jpg": make_image_bytes(1), f"{second}/Walk/b.jpg": make_image_bytes(2)}
    )

    assert get_field_by_filename("description") == {"a.jpg": "Fog", "b.jpg": ""}
    assert dict(Photo.objects.values_list("filename", "hold")) == {"a.jpg": "rejected", "b.jpg": "takeout"}


def test_added_changed_and_removed_sidecars_are_detected(ingest, tmp_path):
    ingest(
        write_files(
            tmp_path, {"a.jpg": save_to_buffer(make_quadrants(), "JPEG", xmp=make_xmp(dc_title="Embedded")).getvalue()}
        )
    )
    for title in ("First", "The second"):
        ingest(write_files(tmp_path, {"a.xmp": make_xmp(dc_title=title)}))
        assert get_field_by_filename("title") == {"a.jpg": title}
    assert count_outcomes(ingest(tmp_path)) == {"Already there": 1}
    (tmp_path / "a.xmp").unlink()
    ingest(tmp_path)
    assert get_field_by_filename("title") == {"a.jpg": "Embedded"}


def test_sidecar_can_be_uploaded_after_its_image(staff_client):
    upload_files_serially(staff_client, {"day 1/a.jpg": make_image_bytes(1), "day 2/a.jpg": make_image_bytes(2)})

    upload_files_serially(staff_client, {"day 2/a.xmp": make_xmp(dc_title="Late", xmp_Rating="-1")})

    assert list(Photo.objects.order_by("id").values_list("title", "published")) == [("", True), ("Late", False)]


def test_sidecar_uploaded_before_its_image_is_applied_once(staff_client):
    sidecar_run = upload_files_serially(staff_client, {"a.xmp": make_xmp(dc_title="Early")})

    for number in (1, 2):
        upload_files_serially(staff_client, {"a.jpg": make_image_bytes(number)})

    assert list(Photo.objects.order_by("id").values_list("title", flat=True)) == ["Early", ""]
    assert count_outcomes(sidecar_run) == {}


def test_takeout_parts_can_be_imported_separately_in_any_order(ingest, staff_client, tmp_path):
    sidecar_files = {
        "Takeout/Walk/a.jpg.json": make_takeout_json("Fog"),
        "Takeout/Walk/b.jpg.json": make_takeout_json("Hid", archived=True),
    }
    image_files = {f"Takeout/Walk/{name}.jpg": make_image_bytes(number) for number, name in enumerate("abc")}
    write_files(tmp_path, {"t-001.zip": make_zip(sidecar_files), "t-002.zip": make_zip(image_files)})
    upload_files_serially(staff_client, {"Takeout/Walk/c.jpg.json": make_takeout_json("Another user's")})

    ingest(tmp_path / "t-001.zip")
    ingest(tmp_path / "t-002.zip")

    assert get_field_by_filename("description") == {"a.jpg": "Fog", "b.jpg": "Hid", "c.jpg": ""}
    assert get_public_filenames() == {"a.jpg", "c.jpg"}


@pytest.mark.parametrize("service", ["Google Photos", "Google\xa0Fotos", "Foto Google"])
def test_google_photos_image_is_held_until_its_json_arrives(ingest, tmp_path, service):
    album = f"Takeout/{service}/Walk"
    ingest(write_files(tmp_path / "earlier", {"old.jpg": make_image_bytes(4)}))
    edits.soft_delete_photos([Photo.objects.get().id])
    image_files = {f"{album}/{name}.jpg": make_image_bytes(number) for number, name in enumerate("abc")}
    image_files |= {
        f"{album}/a-edited.jpg": save_to_buffer(
            Image.open(io.BytesIO(make_image_bytes(0))), "JPEG", quality=50
        ).getvalue()
    }
    image_files |= {
        f"{album}/d.jpg": save_to_buffer(Image.open(io.BytesIO(make_image_bytes(4))), "JPEG", quality=50).getvalue()
    }
    sidecar_files = {f"{album}/{name}.jpg.json": make_takeout_json("Fog", archived=name == "b") for name in "abd"}
    write_files(
        tmp_path,
        {
            "t-001.zip": make_zip(image_files | {"Takeout/Drive/e.jpg": make_image_bytes(5)}),
            "t-002.zip": make_zip(sidecar_files),
        },
    )

    run = ingest(tmp_path / "t-001.zip")
    assert get_public_filenames() == {"e.jpg"}
    assert count_outcomes(run) == {"Imported": 6, "Held back": 1, "Without Takeout's JSON": 4}

    ingest(tmp_path / "t-002.zip")
    assert get_public_filenames() == {"a.jpg", "a-edited.jpg", "e.jpg"}
    assert count_outcomes(run) == {"Imported": 6, "Held back": 2, "Without Takeout's JSON": 1}


def test_jpeg_imported_after_its_raw_file_reuses_the_photo(ingest, tmp_path):
    ingest(write_files(tmp_path, {"a.dng": make_dng(make_quadrants((640, 320))).getvalue()}))
    first = Photo.objects.get()

    ingest(write_files(tmp_path, {"a.jpg": save_to_buffer(make_quadrants((480, 240)), "JPEG").getvalue()}))

    assert list(Photo.objects.values_list("id", "filename", "missing")) == [(first.id, "a.jpg", False)]


def test_photo_moved_into_a_trash_directory_is_hidden(ingest, tmp_path):
    ingest(
        write_files(
            tmp_path,
            {"a.jpg": make_image_bytes(1), "b.jpg": make_image_bytes(2), "previews/c.jpg": make_image_bytes(3)},
        )
    )
    write_files(tmp_path, {"#recycle/desktop.ini": b"", "previews/CACHEDIR.TAG": b""})
    (tmp_path / "b.jpg").rename(tmp_path / "#recycle/b.jpg")

    ingest(tmp_path)

    assert get_public_filenames() == {"a.jpg"}


def test_date_only_sidecar_preserves_the_capture_time(ingest, tmp_path):
    content = save_to_buffer(
        make_quadrants(), "JPEG", xmp=make_xmp(photoshop_DateCreated="2001-02-03T04:05:06")
    ).getvalue()

    ingest(write_files(tmp_path, {"a.jpg": content, "a.xmp": make_xmp(photoshop_DateCreated="2001-02-03")}))

    assert get_field_by_filename("taken_at") == {"a.jpg": datetime(2001, 2, 3, 4, 5, 6, tzinfo=UTC)}


def test_late_date_only_sidecar_preserves_the_capture_time(staff_client):
    content = save_to_buffer(
        make_quadrants(), "JPEG", xmp=make_xmp(photoshop_DateCreated="2001-02-03T04:05:06")
    ).getvalue()

    upload_files_serially(staff_client, {"a.jpg": content})
    upload_files_serially(staff_client, {"a.xmp": make_xmp(dc_title="Late", photoshop_DateCreated="2001-02-03")})

    assert list(Photo.objects.values_list("title", "taken_at")) == [("Late", datetime(2001, 2, 3, 4, 5, 6, tzinfo=UTC))]


def test_json_name_without_the_image_extension_matches_only_in_takeout(ingest, tmp_path):
    files = {"Google/a.json": make_takeout_json("Fog"), "Google/a.jpg": make_image_bytes(1)}
    other_files = {"b.json": make_takeout_json("Labels"), "b.jpg": make_image_bytes(2)}

    ingest(write_files(tmp_path, {"Takeout-1.zip": make_zip(files), **other_files}))

    assert get_field_by_filename("description") == {"a.jpg": "Fog", "b.jpg": ""}


def test_takeout_json_imported_with_publishing_off_publishes_nothing(ingest, tmp_path):
    path = "Takeout/Google Photos/Walk/a.jpg"
    write_files(
        tmp_path,
        {
            "t-001.zip": make_zip({path: make_image_bytes(1)}),
            "t-002.zip": make_zip({f"{path}.json": make_takeout_json("Fog")}),
        },
    )

    ingest(tmp_path / "t-001.zip")
    ingest(tmp_path / "t-002.zip", publish=False)

    assert (get_field_by_filename("description"), get_public_filenames()) == ({"a.jpg": "Fog"}, set())
