import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0005_plain_tokens"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="BulkEdit",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("label", models.TextField()),
                ("edit", models.CharField(max_length=20)),
                ("arguments", models.JSONField()),
                ("photos", models.BinaryField()),
                ("total", models.IntegerField()),
                ("done", models.IntegerField(default=0)),
            ],
        ),
        migrations.CreateModel(
            name="EarlierOriginal",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("file", models.CharField(db_index=True, max_length=100)),
                ("filename", models.TextField()),
                ("replaced_at", models.DateTimeField(default=django.utils.timezone.now)),
            ],
        ),
        migrations.CreateModel(
            name="Fingerprint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("hash", models.BigIntegerField()),
                ("cells", models.BinaryField()),
            ],
        ),
        migrations.CreateModel(
            name="DeletedPhoto",
            fields=[],
            options={
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("library.photo",),
        ),
        migrations.CreateModel(
            name="Submission",
            fields=[],
            options={
                "verbose_name": "photo to review",
                "verbose_name_plural": "photos to review",
                "proxy": True,
                "default_permissions": (),
                "indexes": [],
                "constraints": [],
            },
            bases=("library.photo",),
        ),
        migrations.RemoveIndex(
            model_name="photo",
            name="photo_filters",
        ),
        migrations.AddField(
            model_name="album",
            name="published",
            field=models.BooleanField(
                default=False,
                help_text="Visitors see its name, and can search in it. Each photo has its own visibility.",
            ),
        ),
        migrations.AddField(
            model_name="photo",
            name="added_by",
            field=models.ForeignKey(
                db_column="added_by",
                editable=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="+",
                to=settings.AUTH_USER_MODEL,
            ),
        ),
        migrations.AddField(
            model_name="photo",
            name="deleted_at",
            field=models.DateTimeField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="photo",
            name="digest",
            field=models.CharField(blank=True, editable=False, max_length=64),
        ),
        migrations.AddField(
            model_name="photo",
            name="edited",
            field=models.JSONField(default=list, editable=False),
        ),
        migrations.AddField(
            model_name="photo",
            name="hold",
            field=models.CharField(
                blank=True,
                choices=[
                    ("screening", "Not yet compared with hidden pictures"),
                    ("review", "Waits for review"),
                    ("flickr", "Not public on Flickr"),
                    ("takeout", "Waits for its record from Google Takeout"),
                    ("rejected", "Marked as rejected"),
                    ("hidden", "Was hidden or deleted before"),
                ],
                editable=False,
                max_length=9,
            ),
        ),
        migrations.AddField(
            model_name="photo",
            name="hold_reason",
            field=models.TextField(blank=True, editable=False),
        ),
        migrations.AddField(
            model_name="photo",
            name="sources",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddField(
            model_name="photo",
            name="tag_edits",
            field=models.JSONField(default=dict, editable=False),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(
                fields=[
                    "published",
                    "missing",
                    "kind",
                    "width",
                    "height",
                    "tone",
                    "calm",
                    "license_code",
                    "saturation",
                    "lightness",
                    "warmth",
                    "deleted_at",
                    "id",
                ],
                name="photo_filters",
            ),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(fields=["hold"], name="photo_hold"),
        ),
        migrations.AddIndex(
            model_name="photo",
            index=models.Index(
                condition=models.Q(("deleted_at__isnull", False)), fields=["deleted_at"], name="photo_bin"
            ),
        ),
        migrations.AddField(
            model_name="earlieroriginal",
            name="photo",
            field=models.ForeignKey(
                on_delete=django.db.models.deletion.CASCADE, related_name="earlier_originals", to="library.photo"
            ),
        ),
        migrations.AddField(
            model_name="fingerprint",
            name="photo",
            field=models.ForeignKey(
                db_index=False,
                null=True,
                on_delete=django.db.models.deletion.SET_NULL,
                related_name="fingerprints",
                to="library.photo",
            ),
        ),
        migrations.AddIndex(
            model_name="fingerprint",
            index=models.Index(fields=["photo", "hash"], name="fingerprint_photo"),
        ),
    ]
