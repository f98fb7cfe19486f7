"""Unpublish the photos whose only file is an editor's backup, which earlier releases imported."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import F

from colorsearch.imports.sources.exclusions import is_editor_backup

REASON = "Its file is an editor's backup, which may show what was retouched since."


def hide_editor_backups(apps: Apps, _schema_editor: object) -> None:
    Photo, Tag, TagCount = (apps.get_model("library", name) for name in ("Photo", "Tag", "TagCount"))
    files = apps.get_model("imports", "KnownFile").objects.filter(gone=False)
    names = Photo.objects.filter(published=True, kind="photo").values_list("id", "filename")
    for photo_id in [id for id, name in names.iterator() if is_editor_backup(name)]:
        if all(map(is_editor_backup, files.filter(origin__photo=photo_id).values_list("path", flat=True))):
            Photo.objects.filter(id=photo_id).update(published=False, hold="hidden", hold_reason=REASON)
            tags = Tag.objects.filter(photo=photo_id)  # These two tables list public photos only.
            TagCount.objects.filter(name__in=tags.values("name")).update(photos=F("photos") - 1)
            tags.delete()
    TagCount.objects.filter(photos__lte=0).delete()


class Migration(migrations.Migration):
    dependencies = [("imports", "0009_record_may_publish"), ("library", "0009_tag_counts")]

    operations = [migrations.RunPython(hide_editor_backups, migrations.RunPython.noop)]
