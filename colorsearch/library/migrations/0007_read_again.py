"""Queue every photo for reindexing. Searches use its old index rows until then."""

from itertools import batched

from django.apps.registry import Apps
from django.db import migrations
from django.utils import timezone

from colorsearch.library.db_utils import SQL_BATCH_SIZE


def queue_photos(apps: Apps, _schema_editor: object) -> None:
    photo_model, job_model = apps.get_model("library", "Photo"), apps.get_model("library", "Job")
    job_model.objects.filter(failed=True).update(failed=False, attempts=0, owner="", error="", due_at=timezone.now())
    photo_ids = list(photo_model.objects.filter(kind="photo", missing=False).values_list("id", flat=True))
    for ids in batched(photo_ids, SQL_BATCH_SIZE):
        jobs = (job_model(photo_id=photo, stage=stage) for stage in ("color", "features") for photo in ids)
        job_model.objects.bulk_create(jobs, ignore_conflicts=True)


class Migration(migrations.Migration):
    dependencies = [("library", "0006_identity")]

    operations = [migrations.RunPython(queue_photos, migrations.RunPython.noop)]
