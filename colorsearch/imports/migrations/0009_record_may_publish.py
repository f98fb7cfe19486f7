from typing import Any

from django.db import migrations, models


def copy_publish_option(apps: Any, _schema_editor: Any) -> None:
    """Clear `may_publish` for the records that a remaining report shows were imported with publishing off."""
    lines = apps.get_model("imports", "Line").objects.filter(outcome="record", part__run__publish=False)
    apps.get_model("imports", "FlickrRecord").objects.filter(id__in=lines.values("flickr_id")).update(may_publish=False)


class Migration(migrations.Migration):
    dependencies = [
        ("imports", "0008_folders_and_sources"),
    ]

    operations = [
        migrations.AddField(
            model_name="flickrrecord",
            name="may_publish",
            field=models.BooleanField(default=True),
        ),
        migrations.RunPython(copy_publish_option, migrations.RunPython.noop),
    ]
