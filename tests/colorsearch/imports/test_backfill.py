"""Backfill of photos that were imported before image digests and fingerprints existed."""

from django.conf import settings

from colorsearch.imports import backfill
from colorsearch.imports.models import Origin
from colorsearch.library.models import Fingerprint
from tests.helpers.admin import DELETED_PHOTOS_URL, get_photo, make_jpeg, run_action
from tests.helpers.imports import count_outcomes, get_public_filenames, run_worker, write_files


def test_hidden_and_deleted_photos_are_fingerprinted_before_the_next_import(ingest, staff_client, client, tmp_path):
    ingest(
        write_files(tmp_path, {"shown.jpg": make_jpeg(0), "unpublished.jpg": make_jpeg(1), "deleted.jpg": make_jpeg(2)})
    )
    client.get(f"/photos/{get_photo('shown.jpg').id}/preview/x")
    run_action(staff_client, "unpublish", get_photo("unpublished.jpg"))
    run_action(staff_client, "delete_selected", get_photo("deleted.jpg"))
    run_action(staff_client, "delete_selected", get_photo("deleted.jpg"), page=DELETED_PHOTOS_URL)
    run_worker()
    Origin.objects.update(picture_digest=None)  # The state after the migrations.
    Fingerprint.objects.all().delete()
    (tmp_path / "unpublished.jpg").unlink()

    run = ingest(write_files(tmp_path, {f"{seed}.jpg": make_jpeg(seed, size=(60, 40)) for seed in (1, 2, 3)}))

    assert (count_outcomes(run)["Held back"], get_public_filenames()) == (2, {"shown.jpg", "3.jpg"})
    assert list(settings.HOME.glob("storage/renditions/preview/*/*"))
    while backfill.backfill_batch():
        pass
    assert not list(settings.HOME.glob("storage/renditions/preview/*/*"))  # It may show a different file.
    assert "Imported" not in count_outcomes(ingest(write_files(tmp_path, {"copy.jpg": make_jpeg(0, title="Touched")})))
