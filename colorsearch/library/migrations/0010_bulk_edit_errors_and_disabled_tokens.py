from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("library", "0009_tag_counts"),
    ]

    operations = [
        migrations.AddField(
            model_name="bulkedit",
            name="attempts",
            field=models.PositiveSmallIntegerField(default=0),
        ),
        migrations.AddField(
            model_name="bulkedit",
            name="error",
            field=models.TextField(default=""),
        ),
        migrations.AddField(
            model_name="bulkedit",
            name="failed",
            field=models.BooleanField(default=False),
        ),
        migrations.AddField(
            model_name="bulkedit",
            name="superseded",
            field=models.IntegerField(default=0),
        ),
        migrations.AddField(
            model_name="token",
            name="enabled",
            field=models.BooleanField(default=True, editable=False),
        ),
    ]
