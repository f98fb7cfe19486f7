"""Metadata from a CSV file that is imported with its images or after them."""

import pytest

from colorsearch.imports import report
from colorsearch.library import edits
from colorsearch.library.models import Photo
from tests.helpers.flickr_export import make_image_bytes, make_zip
from tests.helpers.imports import count_outcomes, write_files

EXCEL_CSV = 'My photos;;\r\n;;\r\nFile name;Title;Keywords;Date\r\nCAFÉ.jpg;Süd;"red; old barn";2020-05-01\r\n'


def get_titles_by_location():
    return dict(Photo.objects.values_list("origin__location", "title"))


def test_csv_in_a_zip_applies_to_later_members(ingest, client, tmp_path):
    members = {"all.csv": EXCEL_CSV.encode("cp1252"), "sub/cafe\u0301.jpg": make_image_bytes(1)}
    ingest(write_files(tmp_path, {"photos.zip": make_zip(members)}))
    (result,) = client.get("/api/v1/search/color?q=barn").json()["results"]
    assert (result["title"], result["tags"], result["taken_at"][:10]) == ("Süd", ["red", "old barn"], "2020-05-01")


def test_later_csv_matches_photos_by_name_and_reports_invalid_rows(ingest, tmp_path):
    ingest(
        write_files(
            tmp_path / "photos",
            {"x/a.jpg": make_image_bytes(1), "y/a.jpg": make_image_bytes(2), "b.jpg": make_image_bytes(3)},
        )
    )
    rows = "file,title,date\nx\\a.jpg,One,\na.jpg,Which,\nb,Two,\nc.jpg,None,\ny/a.jpg,Dated,01/02/2020\n"
    run = ingest(write_files(tmp_path, {"list.csv": rows.encode()}) / "list.csv")
    assert sorted(get_titles_by_location().values()) == ["", "One", "Two"]
    assert get_titles_by_location()[f"{tmp_path}/photos/x/a.jpg"] == "One"
    assert [reason for _, reason, _ in report.iter_files(run, report.FAILED)] == [
        "Line 3: 2 photos are named 'a.jpg'. Add the folder.",
        "Line 5: No photos are named 'c.jpg'.",
        "Line 6: Write the date '01/02/2020' as year-month-day.",
    ]


def test_only_a_changed_cell_overwrites_an_edit(ingest, tmp_path):
    ingest(write_files(tmp_path, {"a.jpg": make_image_bytes(1), "list.csv": b"file,title,credit\na.jpg,Old,Ann"}))
    edits.update_fields([Photo.objects.get().id], title="Mine", credit="Me")
    ingest(write_files(tmp_path, {"list.csv": b"file,title,credit\na.jpg,Old,Bo"}))
    assert Photo.objects.values_list("title", "credit").get() == ("Mine", "Bo")


def test_unrelated_csv_produces_only_a_note(ingest, tmp_path):
    assert count_outcomes(ingest(write_files(tmp_path, {"costs.csv": b"item,price\nfilm,9"}))) == {"Notes": 1}


@pytest.mark.parametrize(
    "dates",
    [
        ("03/05/2020", "21/05/2020"),
        ("5/3/2020 9:30", "5/21/2020"),
        ("03.05.2020", "2020/05/21"),
        ("3 May 2020", "May 21 2020"),
    ],
)
def test_spreadsheet_date_formats_are_parsed(ingest, tmp_path, dates):
    rows = "file,date\na.jpg,{}\nb.jpg,{}".format(*dates)
    ingest(
        write_files(tmp_path, {"a.jpg": make_image_bytes(1), "b.jpg": make_image_bytes(2), "list.csv": rows.encode()})
    )
    assert [f"{photo.taken_at:%F}" for photo in Photo.objects.order_by("filename")] == ["2020-05-03", "2020-05-21"]


def test_an_assumed_encoding_is_reported_and_a_utf8_copy_corrects_the_values(ingest, tmp_path):
    rows = "file,title,keywords\na.jpg,Café à Zürich,été;sea\n"

    run = ingest(write_files(tmp_path, {"a.jpg": make_image_bytes(1), "list.csv": rows.encode("mac_roman")}))

    (warning,) = [detail for _, _, detail, _ in report.iter_rows(run) if "Windows-1252" in detail]
    assert "Line 2 then reads 'CafŽ ˆ ZŸrich'" in warning
    assert "save the file as CSV UTF-8 and import it again" in warning

    run = ingest(write_files(tmp_path, {"list.csv": rows.encode("utf-8-sig")}))

    assert Photo.objects.values_list("title", "tags").get() == ("Café à Zürich", ["été", "sea"])
    assert not [row for row in report.iter_rows(run) if "Windows-1252" in row[2]]
