"""Imports of complete Flickr exports, in every packaging and order."""

import random
from datetime import UTC, datetime
from importlib import import_module

import pytest
from django.apps import apps
from django.conf import settings
from django.db.migrations.loader import MigrationLoader

from colorsearch.imports import report
from colorsearch.imports.models import FlickrRecord
from colorsearch.library import edits
from colorsearch.library.models import Album, Photo
from tests.helpers.flickr_export import (
    BARNS_ALBUM_ID,
    DATA_PART,
    PRIVATE_MARKER,
    make_albums_json,
    make_edge_case_export,
    make_image_bytes,
    make_record,
    make_zip,
)
from tests.helpers.imports import count_outcomes, get_public_filenames, write_files

EXPORT = make_edge_case_export()
ALL_FILENAMES = EXPORT.public | EXPORT.private | EXPORT.without_record
EXPECTED_COUNTS = {
    "Imported": len(ALL_FILENAMES),
    "Private": len(EXPORT.private),
    "Files without a record": 2,
    "Records without a file": 2,
    "Flickr records read": 29,
    "Videos skipped": 1,
    "To check": 1,
    "Failed": 2,
}


def get_flickr_photo(flickr_id):
    return Photo.objects.get(origin__flickr_id=flickr_id)


def assert_export_imported():
    assert sorted(Photo.objects.values_list("filename", flat=True)) == sorted(ALL_FILENAMES)
    assert get_public_filenames() == EXPORT.public
    barn = get_flickr_photo("41234567890")
    assert (barn.title, barn.description) == ("Red barn!", 'A red barn & a "silo".\nSee more')
    assert (barn.tags, barn.credit, barn.license_code) == (["Old Barn", "red"], "Ann Lee", "cc-by-nc-sa")
    assert barn.link == "https://www.flickr.com/photos/annlee/41234567890/"
    assert barn.taken_at == datetime(2019, 6, 1, 14, 30, tzinfo=UTC)
    assert {album.title: album.photos.count() for album in Album.objects.all()} == {
        "Holidays 2019/20": 2,
        "Barns": 1,
        "Family only": 1,
    }
    for rotated in map(get_flickr_photo, ["42000000005", "42000000006", "42000000007"]):
        assert (rotated.width, rotated.height) == (64, 96)
    assert get_flickr_photo("41000000008").filename == "41000000008_4100000004_o.jpg"
    assert get_flickr_photo("4100000009").filename == "12345678_4100000009_o.jpg"


@pytest.mark.parametrize("form", ["zips", "directory of zips", "unzipped", "zipped again"])
def test_every_packaging_of_an_export_produces_the_same_library(ingest, tmp_path, form):
    if form == "unzipped":
        run = ingest(EXPORT.write_unzipped(tmp_path))
    elif form == "zipped again":
        run = ingest(write_files(tmp_path, {"Archive.zip": EXPORT.make_outer_zip()}) / "Archive.zip")
    else:
        zips = EXPORT.write_zips(tmp_path)
        run = ingest(*zips) if form == "zips" else ingest(tmp_path)
    assert_export_imported()
    assert count_outcomes(run) == EXPECTED_COUNTS
    assert report.find_missing_parts(run) == ["media part 3"]


@pytest.mark.parametrize("seed", range(4))
def test_parts_can_be_imported_separately_in_any_order(ingest, tmp_path, seed):
    zips = EXPORT.write_zips(tmp_path)
    for path in random.Random(seed).sample(zips, len(zips)):
        ingest(path)
        assert get_public_filenames() <= EXPORT.public
    assert_export_imported()


def test_files_are_hidden_until_their_records_arrive_and_the_report_updates(ingest, tmp_path):
    zips = EXPORT.write_zips(tmp_path)
    media_run = ingest(*zips[:3])
    assert not get_public_filenames()
    assert count_outcomes(media_run)["Files without a record"] == len(ALL_FILENAMES)
    ingest(*zips[3:])
    assert count_outcomes(media_run)["Files without a record"] == 2


def test_reimport_updates_photos_and_preserves_edits(ingest, tmp_path):
    ingest(*EXPORT.write_zips(tmp_path / "first"))
    edits.update_fields([get_flickr_photo("42000000001").id], title="Mine", published=False)
    edits.soft_delete_photos([get_flickr_photo("42000000002").id])
    counts = count_outcomes(ingest(EXPORT.write_unzipped(tmp_path / "second")))
    assert (counts["Already there"], counts["Deleted earlier"]) == (len(ALL_FILENAMES) - 1, 1)
    assert (get_flickr_photo("42000000001").title, get_flickr_photo("42000000001").published) == ("Mine", False)

    updated_files = {
        "photo_41234567890.json": make_record("41234567890", name="Blue barn", privacy="private"),
        "blue-barn_41234567890_o.jpg": make_image_bytes(999, (40, 30)),
    }
    assert (
        count_outcomes(ingest(write_files(tmp_path, {"later.zip": make_zip(updated_files)}) / "later.zip"))["Updated"]
        == 1
    )
    barn = get_flickr_photo("41234567890")
    assert (barn.title, barn.tags, barn.published, barn.width) == ("Blue barn", [], False, 40)
    assert Photo.objects.exclude_deleted().count() == len(ALL_FILENAMES) - 1


def test_duplicates_share_a_file_and_reimporting_private_bytes_publishes_nothing(ingest, tmp_path):
    ingest(*EXPORT.write_zips(tmp_path / "export"))
    public, private = get_flickr_photo("43000000006"), get_flickr_photo("43000000007")
    assert public.file == private.file
    edits.soft_delete_photos([public.id])
    edits.purge_photos([public.id])
    assert (
        count_outcomes(ingest(write_files(tmp_path / "plain", {"twin.jpg": make_image_bytes(306)})))["Already there"]
        == 1
    )
    assert get_public_filenames() == EXPORT.public - {public.filename}
    assert (settings.HOME / "storage" / private.file).exists()


def test_an_unpublished_import_publishes_nothing_when_records_come_later(ingest, tmp_path):
    zips = EXPORT.write_zips(tmp_path)
    ingest(*zips[:3], publish=False)
    ingest(*zips[3:])
    assert not get_public_filenames()


def test_manually_published_photo_is_hidden_when_it_becomes_private_on_flickr(ingest, tmp_path):
    files = {"barn_55555555_o.jpg": make_image_bytes(1), "photo_55555555.json": make_record("55555555")}
    ingest(write_files(tmp_path / "first", files), publish=False)
    edits.update_fields([get_flickr_photo("55555555").id], published=True)

    ingest(write_files(tmp_path / "later", {"photo_55555555.json": make_record("55555555", privacy="private")}))

    assert not get_public_filenames()


def test_each_export_has_its_own_credit(ingest, tmp_path):
    ingest(*EXPORT.write_zips(tmp_path))
    other = {"photo_55555555.json": make_record("55555555"), "account_profile.json": b'{"screen_name": "bo"}'}
    media = {"x_55555555_o.jpg": make_image_bytes(555)}
    ingest(write_files(tmp_path / "other", {DATA_PART.format(1).replace("7215", "8215"): make_zip(other), **media}))
    assert (get_flickr_photo("55555555").credit, get_flickr_photo("41234567890").credit) == ("bo", "Ann Lee")


def test_mail_comments_and_coordinates_are_not_stored(ingest, tmp_path):
    ingest(*EXPORT.write_zips(tmp_path))
    database_dump = "\n".join(str(list(model.objects.values_list())) for model in apps.get_models())
    assert "Ann Lee" in database_dump
    assert PRIVATE_MARKER not in database_dump and "51500000" not in database_dump and "geo:lat" not in database_dump


def test_no_route_exposes_a_private_photo(ingest, client, tmp_path):
    ingest(*EXPORT.write_zips(tmp_path))
    results = client.get("/api/v1/search/color?limit=200").json()["results"]
    assert {result["filename"] for result in results} == EXPORT.public
    assert client.get("/api/v1/tags?q=secret").json() == {"tags": []}
    assert "Family only" not in client.get("/api/v1/albums").text
    for hidden in Photo.objects.exclude(filename__in=EXPORT.public):
        page = f"/photos/{hidden.id}"
        for url in (page, f"/api/v1{page}", f"/api/v1{page}/highlight?c=red", f"/api/v1{page}/memorability-map"):
            assert client.get(url).status_code == 404
        for image_path in ("original", f"thumbnail/{hidden.rendition}", f"preview/{hidden.rendition}"):
            assert client.get(f"{page}/{image_path}").status_code == 404
        for mode in ("palette", "look", "match"):
            assert client.post(f"/api/v1/search/{mode}", {"photo": hidden.id}).status_code == 400
        assert client.get(f"/api/v1/search/color?ids={hidden.id}").json()["results"] == []


def test_album_and_its_filter_follow_a_title_change_on_flickr(ingest, client, tmp_path):
    write_files(tmp_path, {"barn_55555555_o.jpg": make_image_bytes(1), "photo_55555555.json": make_record("55555555")})
    for title, expected_count in (("Barns", 0), ("Farms", 1)):
        ingest(write_files(tmp_path, {"albums.json": make_albums_json((BARNS_ALBUM_ID, title, ["55555555"]))}))
        assert len(client.get("/api/v1/search/color?album=Farms").json()["results"]) == expected_count
    assert Album.objects.get().title == "Farms"


@pytest.mark.parametrize("order", [("files", "records"), ("records", "files")])
@pytest.mark.parametrize("unpublished_part", ["files", "records"])
def test_a_photo_stays_unpublished_if_either_import_had_publishing_off(ingest, tmp_path, order, unpublished_part):
    write_files(
        tmp_path,
        {
            "files/barn_41234567890_o.jpg": make_image_bytes(1),
            "records/photo_41234567890.json": make_record("41234567890"),
        },
    )

    imports = [ingest(tmp_path / part, publish=part != unpublished_part) for part in order]

    assert get_public_filenames() == set()
    assert [count_outcomes(run).get("Public on Flickr, unpublished here") for run in imports] == [1, 1]
    ingest(tmp_path / "records")
    assert get_public_filenames() == set()


def test_the_migration_recovers_the_publish_option_of_earlier_records(ingest, tmp_path):
    for flickr_id, publish in (("41234567890", False), ("41234567891", True)):
        ingest(write_files(tmp_path / flickr_id, {f"photo_{flickr_id}.json": make_record(flickr_id)}), publish=publish)
    FlickrRecord.objects.update(may_publish=True)  # The new column's default.

    old_apps = MigrationLoader(None).project_state(("imports", "0009_record_may_publish")).apps
    import_module("colorsearch.imports.migrations.0009_record_may_publish").copy_publish_option(old_apps, None)

    assert dict(FlickrRecord.objects.values_list("id", "may_publish")) == {"41234567890": False, "41234567891": True}
