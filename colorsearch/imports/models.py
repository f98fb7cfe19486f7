"""Models for imports, their logs, and the origin of each photo."""

from functools import cached_property
from typing import Any

from django.conf import settings
from django.db import models
from django.dispatch import receiver
from django.utils import timezone

from colorsearch.library.models import Album, Photo, photos_deleting
from colorsearch.library.permissions import ALL_PERMISSIONS, PhotoPermissions


class Import(models.Model):
    """One upload session, one server path, or one run of `ingest`."""

    title = models.TextField()
    started_at = models.DateTimeField(auto_now_add=True)
    publish = models.BooleanField(default=True)
    restore = models.BooleanField(default=False)  # Restore deleted photos.
    albums = models.BooleanField(default=False)  # Create an album for each subdirectory.
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.SET_NULL, null=True, related_name="+")
    by_command = models.BooleanField(default=False)  # Grants every permission, instead of those of `user`.
    watched = models.BooleanField(default=False)  # Holds one day's changes to a watched directory.

    def __str__(self) -> str:
        return self.title

    @cached_property
    def rights(self) -> PhotoPermissions:
        """The permissions at the time of reading, not of submission."""
        return ALL_PERMISSIONS if self.by_command else PhotoPermissions.from_user(self.user)


class ImportPart(models.Model):
    """A file, zip or directory of an import. One worker reads it at a time, and reading is idempotent."""

    class State(models.TextChoices):
        UPLOADING = "uploading"
        WAITING = "waiting"
        READING = "reading"
        DONE = "done"
        FAILED = "failed"
        CANCELLED = "cancelled"

    ACTIVE = (State.WAITING, State.READING)
    UNFINISHED = (State.UPLOADING, *ACTIVE)
    STOPPED = (State.FAILED, State.CANCELLED)

    run = models.ForeignKey(Import, models.CASCADE, related_name="parts")
    name = models.TextField()  # An absolute path, or an upload's name as sent by the browser.
    machine = models.TextField(default="")  # The hostname on which the path is valid.
    paths = models.JSONField(null=True)  # The changed paths of a directory; null to read all of it.
    uploaded = models.BooleanField(default=False)
    family = models.CharField(max_length=32, default="", db_index=True)  # See `compute_group_key`.
    in_export = models.BooleanField(default=False)  # It belongs to a Flickr export.
    sheet = models.BinaryField(null=True)  # A CSV's or sidecar's content, applied after the import's images.
    size = models.BigIntegerField(default=0)
    modified = models.BigIntegerField(default=0)  # With name and size, identifies a resubmitted file.
    received = models.BigIntegerField(default=0)
    state = models.CharField(max_length=10, choices=State, default=State.WAITING, db_index=True)
    error = models.TextField(default="")
    owner = models.CharField(max_length=32, default="")
    attempts = models.PositiveIntegerField(default=0)  # Since the last progress.
    touched_at = models.DateTimeField(default=timezone.now)  # Unfinished uploads expire relative to this.
    due_at = models.DateTimeField(default=timezone.now)  # While it is being read, the lease's expiry.
    files = models.IntegerField(default=0)
    files_read = models.IntegerField(default=0)
    unchanged = models.IntegerField(default=0)  # The number of unchanged files, which get no log entries.

    class Meta:
        db_table = "imports_part"


class Origin(models.Model):
    """The source file of a photo. It outlives the photo, so that a deleted photo is not imported again."""

    class FlickrStatus(models.TextChoices):
        PLAIN = "plain"  # Not from Flickr.
        WAITING = "waiting"  # Its record has not been imported yet.
        PRIVATE = "private"
        PUBLIC = "public"

    photo = models.OneToOneField(Photo, models.SET_NULL, null=True, related_name="origin")
    digest = models.CharField(max_length=64, db_index=True)
    picture_digest = models.CharField(max_length=64, null=True, db_index=True)  # Null until it is backfilled.
    location = models.TextField()
    name_key = models.CharField(max_length=255, db_index=True)  # Matches the file column of a CSV.
    orientation = models.SmallIntegerField(default=1)
    may_publish = models.BooleanField(default=True)  # Applies if it is restored after its photo was purged.
    flickr_status = models.CharField(max_length=7, choices=FlickrStatus, default=FlickrStatus.PLAIN, db_index=True)
    flickr_id = models.CharField(max_length=20, null=True, unique=True)
    remark = models.TextField(default="")  # A warning for the report's "To check" section.


@receiver(photos_deleting)
def _save_visibility(photos: list[Photo], **_: Any) -> None:
    for published in (True, False):
        photo_ids = [photo.id for photo in photos if photo.published == published]
        Origin.objects.filter(photo__in=photo_ids).update(may_publish=published)


class KnownFile(models.Model):
    """An image file in an imported directory. Files with the same pixels share an origin."""

    path = models.TextField(unique=True)
    size = models.BigIntegerField()
    modified_ns = models.BigIntegerField()
    sidecar_stamp = models.CharField(max_length=32, default="")
    digest = models.CharField(max_length=64, default="")
    gone = models.BooleanField(default=False, db_index=True)  # The row is kept, as the file may reappear.
    origin = models.ForeignKey(Origin, models.CASCADE, related_name="files")


class KnownFolder(models.Model):
    """The inode that a directory had when it was last non-empty, by which an empty mount point is detected."""

    path = models.TextField(unique=True)
    inode = models.CharField(max_length=40)


class FolderAlbum(models.Model):
    """The album created for a subdirectory. A deleted album is not recreated."""

    path = models.TextField(unique=True)
    album = models.OneToOneField(Album, models.SET_NULL, null=True, related_name="+")
    filed = models.ManyToManyField(Origin, related_name="folder_albums")  # Those already added to the album.


class ImportLogEntry(models.Model):
    """The outcome of one file of an import."""

    class Outcome(models.TextChoices):
        IMPORTED = "imported"
        UPDATED = "updated"
        KNOWN = "known"
        DELETED = "deleted"
        MISSING = "missing"
        VIDEO = "video"
        RECORD = "record"
        SKIPPED = "skipped"
        NOTE = "note"
        FAILED = "failed"

    part = models.ForeignKey(ImportPart, models.CASCADE, related_name="lines")
    location = models.TextField()
    outcome = models.CharField(max_length=10, choices=Outcome)
    detail = models.TextField(default="")
    origin = models.ForeignKey(Origin, models.CASCADE, null=True, related_name="lines")
    flickr_id = models.CharField(max_length=20, default="")  # Set if the outcome is RECORD.

    class Meta:
        db_table = "imports_line"


class FlickrPart(models.Model):
    """The name of a zip of a Flickr export, used to detect gaps in the numbering."""

    run = models.ForeignKey(Import, models.SET_NULL, null=True, related_name="flickr_parts")
    name = models.TextField()
    some_ids = models.JSONField(default=list)  # A sample of its photo IDs, whose records identify the export.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["run", "name"], name="one_flickr_part")]


class FlickrRecord(models.Model):
    """The retained fields of `photo_<id>.json`, which may be imported before or after its image."""

    id = models.CharField(max_length=20, primary_key=True)
    export = models.TextField(db_index=True)
    values = models.JSONField()  # By Photo field.
    is_public = models.BooleanField()
    may_publish = models.BooleanField(default=True)  # The `publish` option of the import that last read it.
    uploaded_at = models.DateTimeField(null=True)
    rotation = models.SmallIntegerField()
    original_stem = models.TextField()


class FlickrGuess(models.Model):
    """A candidate Flickr ID for a file whose name is ambiguous."""

    origin = models.ForeignKey(Origin, models.CASCADE, related_name="guesses")
    flickr_id = models.CharField(max_length=20, db_index=True)
    stem = models.TextField()


class FlickrVideo(models.Model):
    """The ID of a skipped video, so that its record is not reported as lacking a file."""

    id = models.CharField(max_length=20, primary_key=True)


class FlickrCredit(models.Model):
    """The photographer's name, which is the only account data retained."""

    export = models.TextField(primary_key=True)
    name = models.TextField()


class FlickrAlbum(models.Model):
    id = models.CharField(max_length=20, primary_key=True)
    album = models.OneToOneField(Album, models.SET_NULL, null=True, related_name="+")
    source_values = models.JSONField(default=dict)


class FlickrMembership(models.Model):
    """A photo's membership of a Flickr album. It is applied once, so that a removal in the admin persists."""

    album = models.ForeignKey(FlickrAlbum, models.CASCADE)
    flickr_id = models.CharField(max_length=20)
    applied = models.BooleanField(default=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["flickr_id", "album"], name="one_flickr_membership")]


class WriteLock(models.Model):
    """A single row that serialises import writes, so that a concurrently imported record and file are matched."""

    @classmethod
    def acquire(cls) -> None:
        """Block until the lock is free, and hold it until the current transaction ends."""
        cls.objects.select_for_update().get_or_create(id=1)
