"""Add what verifies a match. An existing row gets its photo's capture time now, and a miniature when first compared."""

from django.apps.registry import Apps
from django.db import migrations, models
from django.db.models.fields.json import KT
from django.db.models.functions import Coalesce, Left


def copy_capture_times(apps: Apps, _schema_editor: object) -> None:
    photo_model, fingerprint_model = apps.get_model("library", "Photo"), apps.get_model("library", "Fingerprint")
    times = photo_model.objects.filter(id=models.OuterRef("photo")).values(time=Left(KT("embedded__taken_at"), 19))
    fingerprint_model.objects.update(capture_time=Coalesce(models.Subquery(times), models.Value("")))


class Migration(migrations.Migration):
    dependencies = [("library", "0010_bulk_edit_errors_and_disabled_tokens")]

    operations = [
        migrations.AddField("fingerprint", "miniature", models.BinaryField(default=b"")),
        migrations.AddField("fingerprint", "capture_time", models.CharField(default="", max_length=26)),
        migrations.RunPython(copy_capture_times, migrations.RunPython.noop),
    ]
