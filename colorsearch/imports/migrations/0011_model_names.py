"""Rename two models. Their tables keep their names, by which backups record the last IDs."""

from django.db import migrations


class Migration(migrations.Migration):
    dependencies = [("imports", "0010_hide_editor_backups")]
    operations = [
        migrations.AlterModelTable("Part", "imports_part"),
        migrations.AlterModelTable("Line", "imports_line"),
        migrations.RenameModel("Part", "ImportPart"),
        migrations.RenameModel("Line", "ImportLogEntry"),
    ]
