"""Populate the new columns from existing rows. Columns that need the files are filled by imports/backfill.py."""

from django.apps.registry import Apps
from django.db import migrations
from django.db.models import OuterRef, Subquery
from django.db.models.functions import Substr


def populate_columns(apps: Apps, _schema_editor: object) -> None:
    Photo, Album = apps.get_model("library", "Photo"), apps.get_model("library", "Album")
    Origin, KnownFile, Import, FlickrAlbum = (
        apps.get_model("imports", name) for name in ("Origin", "KnownFile", "Import", "FlickrAlbum")
    )
    origin = Origin.objects.filter(photo=OuterRef("id"))
    Photo.objects.exclude(file="").update(digest=Substr("file", len("originals/00/") + 1, 64))
    Photo.objects.filter(id__in=Origin.objects.values("photo")).update(
        digest=Subquery(origin.values("digest")), sources=Subquery(origin.values("source_values"))
    )
    KnownFile.objects.update(digest=Subquery(Origin.objects.filter(id=OuterRef("origin")).values("digest")))

    held_back = Origin.objects.filter(may_publish=True, flickr_status__in=["waiting", "private"])
    Photo.objects.filter(published=False, id__in=held_back.values("photo")).update(hold="flickr")
    # An album that was made by hand may have been meant for staff alone.
    Album.objects.filter(id__in=FlickrAlbum.objects.values("album")).update(published=True)
    # Only a command or a superuser could name a path. Who sent an upload was not recorded.
    Import.objects.exclude(parts__uploaded=True).update(by_command=True)


class Migration(migrations.Migration):
    dependencies = [("imports", "0005_identity")]

    operations = [migrations.RunPython(populate_columns, migrations.RunPython.noop)]
