"""Rename a model and a field. The table and the column keep their names, so no row is rewritten."""

from django.db import migrations, models

FILTER_FIELDS = ["published", "missing", "kind", "width", "height", "tone", "copy_space_mask", "license_code"]
FILTER_FIELDS += ["saturation", "lightness", "warmth", "deleted_at", "id"]


class Migration(migrations.Migration):
    dependencies = [("library", "0011_fingerprint_miniatures")]
    operations = [
        migrations.AlterModelTable("Allowance", "library_allowance"),
        migrations.RenameModel("Allowance", "RateLimitCounter"),
        migrations.SeparateDatabaseAndState(
            state_operations=[
                migrations.RemoveIndex("photo", "photo_filters"),
                migrations.RenameField("photo", "calm", "copy_space_mask"),
                migrations.AlterField(
                    "photo",
                    "copy_space_mask",
                    models.PositiveSmallIntegerField(default=0, editable=False, db_column="calm"),
                ),
                migrations.AddIndex("photo", models.Index(fields=FILTER_FIELDS, name="photo_filters")),
            ]
        ),
    ]
