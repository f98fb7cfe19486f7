from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0003_sharing_and_limits"),
    ]

    operations = [
        migrations.CreateModel(
            name="Setting",
            fields=[
                ("name", models.CharField(max_length=40, primary_key=True, serialize=False)),
                ("value", models.JSONField()),
            ],
        ),
        migrations.RemoveIndex(
            model_name="photo",
            name="photo_filters",
        ),
        migrations.AddField(
            model_name="photo",
            name="instructions",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="photo",
            name="license_url",
            field=models.URLField(blank=True, max_length=500, verbose_name="licence's address"),
        ),
        migrations.AddField(
            model_name="photo",
            name="lightness",
            field=models.SmallIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="photo",
            name="place",
            field=models.TextField(blank=True, help_text="City, region and country."),
        ),
        migrations.AddField(
            model_name="photo",
            name="rating",
            field=models.SmallIntegerField(blank=True, help_text="Stars, or -1 for rejected.", null=True),
        ),
        migrations.AddField(
            model_name="photo",
            name="releases",
            field=models.TextField(blank=True, help_text="Model and property releases."),
        ),
        migrations.AddField(
            model_name="photo",
            name="saturation",
            field=models.SmallIntegerField(editable=False, null=True),
        ),
        migrations.AddField(
            model_name="photo",
            name="usage_terms",
            field=models.TextField(blank=True),
        ),
        migrations.AddField(
            model_name="photo",
            name="warmth",
            field=models.SmallIntegerField(editable=False, null=True),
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
                    "id",
                ],
                name="photo_filters",
            ),
        ),
    ]
