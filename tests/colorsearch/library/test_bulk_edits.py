"""Queued bulk edits: their priority, their stored form, and their failure."""

import numpy as np
import pytest

from colorsearch.imports import lifecycle
from colorsearch.imports import tasks as imports_tasks
from colorsearch.imports.readers import batch_writer
from colorsearch.library import bulk_edits, edits
from colorsearch.library.models import Album, BulkEdit, Photo
from colorsearch.server import worker
from colorsearch.tasks import leases
from tests.helpers.admin import PHOTOS_URL, make_group_client, make_jpeg, patch_photo, reject_unpublishing, run_action
from tests.helpers.images import make_stripes
from tests.helpers.imports import get_public_filenames, write_files


@pytest.fixture
def photos(library, monkeypatch):
    """Return three public photos. An admin action on more than one is queued."""
    monkeypatch.setattr(bulk_edits, "BATCH_SIZE", 1)
    return library.add_photos(make_stripes("red"), make_stripes("gold"), make_stripes("teal"), tags=["barn"])


@pytest.fixture
def failed_edit_url(library, staff_client, photos):
    """Return the admin URL of a failed edit that unpublishes all of `photos`."""
    run_action(staff_client, "unpublish", *photos)
    with reject_unpublishing():
        library.run_pending_tasks()
    return f"{PHOTOS_URL}bulk-edits/{BulkEdit.objects.get().id}"


def test_unpublishing_runs_between_the_batches_of_an_import(staff_client, photos, tmp_path, monkeypatch):
    monkeypatch.setattr(batch_writer, "BATCH_SECONDS", 0)
    lifecycle.import_paths([write_files(tmp_path, {f"new{seed}.jpg": make_jpeg(seed) for seed in range(4)})])
    steps = imports_tasks.process_part(imports_tasks.claim_part())
    next(steps)

    run_action(staff_client, "unpublish", *photos)
    while worker.process_urgent_batch():
        pass

    assert not get_public_filenames() & {photo.filename for photo in photos}
    assert lifecycle.get_active_parts().exists()
    steps.close()


def test_unpublishing_precedes_indexing_and_older_edits_of_other_photos(library, staff_client, photos):
    tagged = library.add_photos(make_stripes("navy"), make_stripes("pink"), index=None)
    run_action(staff_client, "tag", *tagged, add="new")
    run_action(staff_client, "unpublish", *photos)

    for _ in photos:
        worker.process_next_batch()

    assert get_public_filenames() == set()
    assert BulkEdit.objects.get().done == 0


def test_a_failed_edit_blocks_no_other_work(library, staff_client, photos):
    run_action(staff_client, "unpublish", *photos)
    run_action(staff_client, "tag", *photos, add="silo")
    (unindexed,) = library.add_photos(make_stripes("navy"), index=None, filename="new.png")

    with reject_unpublishing():
        assert patch_photo(staff_client, photos[0], title="Barn").status_code == 200
        library.run_pending_tasks()

    assert [photo.tags for photo in Photo.objects.exclude(id=unindexed.id)] == [["barn", "silo"]] * 3
    assert "new.png" in get_public_filenames()
    assert BulkEdit.objects.values_list("failed", "attempts").get() == (True, leases.MAX_ATTEMPTS)
    assert "“Unpublish” failed after 0 of 3 photos: IntegrityError" in staff_client.get(PHOTOS_URL).text


@pytest.mark.parametrize("published_count", [1, 2, 3])  # 1 runs in the request; more are queued.
def test_a_retry_skips_photos_with_a_newer_conflicting_edit(
    library, staff_client, photos, failed_edit_url, published_count
):
    run_action(staff_client, "publish", *photos[:published_count])
    run_action(staff_client, "tag", *photos, add="unrelated")
    library.run_pending_tasks()
    assert f"because they have a newer edit: {published_count}." in staff_client.get(PHOTOS_URL).text

    for _ in range(2):
        staff_client.post(failed_edit_url, {"retry": ""})
    library.run_pending_tasks()

    assert get_public_filenames() == {photo.filename for photo in photos[:published_count]}
    assert not BulkEdit.objects.exists()


def test_only_an_editor_can_dismiss_a_failed_edit(staff_client, failed_edit_url):
    assert make_group_client("Contributor").post(failed_edit_url, {"dismiss": ""}).status_code == 403
    assert staff_client.get(failed_edit_url, {"dismiss": ""}).status_code == 405
    assert BulkEdit.objects.exists()

    staff_client.post(failed_edit_url, {"dismiss": ""})

    assert (BulkEdit.objects.count(), len(get_public_filenames())) == (0, 3)


def test_an_unknown_key_fails_only_its_own_edit(library, photos):
    ids = np.array([photo.id for photo in photos])
    BulkEdit.objects.create(label="Unknown", edit="unknown", arguments={}, photos=bulk_edits.pack_ids(ids), total=3)
    bulk_edits.enqueue_edit("Unpublish", edits.unpublish_photos, ids, {})

    library.run_pending_tasks()

    assert (get_public_filenames(), BulkEdit.objects.get().error) == (set(), "KeyError: 'unknown'")


def test_the_keys_and_argument_names_of_release_0_2_are_valid(library, photos):
    album_id, packed_ids = Album.objects.create(title="Farms").id, bulk_edits.pack_ids(np.array([photos[0].id]))
    stored_edits = [
        ("retag", {"add": ["silo"], "remove": ["barn"]}, {"tags": ["silo"]}),
        ("update", {"credit": "Ann", "license": "CC0"}, {"credit": "Ann", "license": "CC0"}),
        ("add_to_album", {"album": album_id}, {"albums": album_id}),
        ("remove_from_album", {"album": album_id}, {"albums": None}),
        ("rotate", {"degrees": 90}, {"rotation": 90}),
        ("unpublish", {}, {"published": False}),
        ("publish", {}, {"published": True}),
        ("extract_again", {}, {}),
        ("delete", {}, {"deleted_at__isnull": False}),
        ("restore", {}, {"deleted_at": None}),
        ("delete", {}, {}),
    ]
    for key, arguments, expected in stored_edits:
        BulkEdit.objects.create(label=key, edit=key, arguments=arguments, photos=packed_ids, total=1)
        while bulk_edits.process_batch():
            pass
        assert Photo.objects.filter(id=photos[0].id, **expected).exists(), key

    BulkEdit.objects.create(label="purge", edit="purge", arguments={}, photos=packed_ids, total=1)
    bulk_edits.process_batch()
    assert (Photo.objects.count(), BulkEdit.objects.count()) == (2, 0)
