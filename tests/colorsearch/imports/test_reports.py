"""Import reports reflect the current state of the library."""

from colorsearch.imports import report
from tests.helpers.admin import get_photo, make_jpeg, run_action, upload_files
from tests.helpers.flickr_export import DATA_PART, make_record, make_zip
from tests.helpers.imports import count_outcomes, get_public_filenames


def test_missing_parts_are_reported_per_export(staff_client):
    def upload_export_parts(account, *numbers):
        ids = {number: f"{account}000000{number}" for number in numbers}
        media = {f"data-download-{n}.zip": make_zip({f"a_{id}_o.jpg": make_jpeg(int(id))}) for n, id in ids.items()}
        records = make_zip({f"photo_{id}.json": make_record(id) for id in ids.values()})
        return upload_files(staff_client, media | {DATA_PART.format(1).replace("7215", f"{account}215"): records})

    runs = upload_export_parts(7, 1, 4), upload_export_parts(8, 1, 2)
    assert list(map(report.find_missing_parts, runs)) == [["media parts 2 to 3"], []]
    upload_export_parts(7, 3)
    assert list(map(report.find_missing_parts, runs)) == [["media part 2"], []]


def test_deleted_photo_is_reevaluated_when_uploaded_to_its_original_import(staff_client):
    files = {"a.jpg": make_jpeg(1), "folder/b.jpg": make_jpeg(2)}
    run = upload_files(staff_client, files)
    run_action(staff_client, "delete_selected", get_photo("a.jpg"), get_photo("b.jpg"))

    upload_files(staff_client, files, import_id=run.id)

    assert (count_outcomes(run), get_public_filenames()) == (
        {"Imported": 1, "Held back": 1, "Deleted earlier": 1},
        set(),
    )


def test_failure_is_cleared_when_a_valid_zip_is_uploaded(staff_client):
    valid_zip = make_zip({"a.jpg": make_jpeg(1)})
    run = upload_files(staff_client, {"photos.zip": valid_zip[:-30], "other.zip": valid_zip[:-30]})
    assert count_outcomes(run) == {"Failed": 2}
    assert count_outcomes(upload_files(staff_client, {"photos (1).zip": valid_zip}, import_id=run.id)) == {
        "Imported": 1,
        "Failed": 1,
    }
