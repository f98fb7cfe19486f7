import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0004_leases_and_names"),
        ("library", "0006_identity"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.AddField(
            model_name="flickrpart",
            name="some_ids",
            field=models.JSONField(default=list),
        ),
        migrations.AddField(
            model_name="import",
            name="albums",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="import",
            name="by_command",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="import",
            name="user",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to=settings.AUTH_USER_MODEL
            ),
        ),
        migrations.AddField(
            model_name="knownfile",
            name="digest",
            field=models.CharField(default="", max_length=64),
        ),
        migrations.AddField(
            model_name="knownfile",
            name="gone",
            field=models.BooleanField(db_index=True, default=False),
        ),
        migrations.AddField(
            model_name="knownfile",
            name="sidecar_stamp",
            field=models.CharField(default="", max_length=32),
        ),
        migrations.AddField(
            model_name="origin",
            name="picture_digest",
            field=models.CharField(db_index=True, max_length=64, null=True),
        ),
        migrations.AddField(
            model_name="part",
            name="paths",
            field=models.JSONField(null=True),
        ),
        migrations.AlterField(
            model_name="line",
            name="outcome",
            field=models.CharField(
                choices=[
                    ("imported", "Imported"),
                    ("updated", "Updated"),
                    ("known", "Known"),
                    ("deleted", "Deleted"),
                    ("missing", "Missing"),
                    ("video", "Video"),
                    ("record", "Record"),
                    ("skipped", "Skipped"),
                    ("note", "Note"),
                    ("failed", "Failed"),
                ],
                max_length=10,
            ),
        ),
        migrations.CreateModel(
            name="FolderAlbum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.TextField(unique=True)),
                (
                    "album",
                    models.OneToOneField(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="library.album"
                    ),
                ),
            ],
        ),
    ]
