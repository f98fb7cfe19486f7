"""The library's models. They and the image files are the source of truth: any index can be rebuilt from them."""

import hashlib
import secrets
from collections.abc import Iterable
from typing import Any

from django.conf import settings
from django.db import models, transaction
from django.dispatch import Signal
from django.utils import timezone

from colorsearch.library.db_utils import fetch_ids, match_ids

photos_changed = Signal()  # With `ids`, in the transaction of any write to photos through the ORM.
photos_deleting = Signal()  # With `photos`, just before their rows are deleted.


class PhotoQuerySet(models.QuerySet["Photo"]):
    def filter_public(self) -> PhotoQuerySet:
        """Apply the one visibility rule, which every page, response, count, search and image URL uses."""
        return self.filter_displayable().filter(published=True)

    def filter_displayable(self) -> PhotoQuerySet:
        """Return the photos that can be displayed, whether or not they are published."""
        return self.exclude_deleted().filter(missing=False, width__gt=0).exclude(kind=Photo.Kind.REFERENCE)

    def exclude_deleted(self) -> PhotoQuerySet:
        return self.filter(deleted_at=None)

    def get_max_id(self) -> int:
        return self.aggregate(last=models.Max("id"))["last"] or 0

    def filter_visible(self, user: Any) -> PhotoQuerySet:
        if not user.is_staff:
            return self.filter_public()
        decoded = self.exclude_deleted().filter(width__gt=0)
        can_view_all = user.has_perm("library.view_photo") or user.has_perm("library.change_photo")
        return decoded if can_view_all else self.filter_public() | decoded.filter(added_by=user)

    @transaction.atomic(savepoint=False)
    def update(self, **fields: Any) -> int:
        ids = fetch_ids(self)
        count = models.QuerySet.update(self.filter(match_ids(ids)), **fields)
        photos_changed.send(Photo, ids=ids.tolist())
        return count

    @transaction.atomic(savepoint=False)
    def bulk_create(self, photos: Iterable[Photo], **options: Any) -> list[Photo]:  # type: ignore[override]
        saved: list[Photo] = models.QuerySet.bulk_create(self, photos, **options)
        photos_changed.send(Photo, ids=[photo.id for photo in saved])
        return saved

    @transaction.atomic(savepoint=False)
    def delete(self) -> tuple[int, dict[str, int]]:
        photos = list(self.all())
        photos_deleting.send(Photo, photos=photos)
        deleted = models.QuerySet.delete(self.filter(id__in=[photo.id for photo in photos]))
        photos_changed.send(Photo, ids=[photo.id for photo in photos])
        return deleted


class Photo(models.Model):
    class Kind(models.TextChoices):
        PHOTO = "photo"
        SYNTHETIC = "synthetic"  # Padding for capacity tests.
        REFERENCE = "reference"  # A product's reference image, which photo searches never return.

    class Hold(models.TextChoices):
        """Why a photo is not published yet, or was withheld. Publishing or unpublishing it clears the hold."""

        SCREENING = "screening", "Not yet compared with hidden pictures"
        REVIEW = "review", "Waits for review"
        FLICKR = "flickr", "Not public on Flickr"
        TAKEOUT = "takeout", "Waits for its record from Google Takeout"
        REJECTED = "rejected", "Marked as rejected"
        HIDDEN = "hidden", "Was hidden or deleted before"

    id = models.AutoField(primary_key=True)  # 32 bits, as in the index files.
    kind = models.CharField(max_length=9, choices=Kind, default=Kind.PHOTO, editable=False)
    path = models.TextField(blank=True, editable=False, help_text="A file that is indexed in place.")
    file = models.CharField(max_length=100, blank=True, editable=False, help_text="An original in the storage.")
    digest = models.CharField(max_length=64, blank=True, editable=False)  # SHA-256 of the original.
    filename = models.TextField()
    published = models.BooleanField(default=True)
    hold = models.CharField(max_length=9, choices=Hold, blank=True, editable=False)
    hold_reason = models.TextField(blank=True, editable=False)  # It may name other photos, so it is for editors.
    deleted_at = models.DateTimeField(null=True, editable=False)  # The time of soft deletion.
    missing = models.BooleanField(default=False, editable=False, help_text="Its file has gone from its folder.")
    rotation = models.PositiveSmallIntegerField(default=0, editable=False, help_text="Degrees clockwise.")
    added_at = models.DateTimeField(default=timezone.now, editable=False)
    added_by = models.ForeignKey(
        settings.AUTH_USER_MODEL, models.SET_NULL, null=True, editable=False, related_name="+", db_column="added_by"
    )

    title = models.TextField(blank=True)
    description = models.TextField(blank=True)
    tags = models.JSONField(default=list, blank=True)
    credit = models.TextField(blank=True)
    license = models.TextField("licence", blank=True)
    license_code = models.CharField(max_length=24, blank=True, editable=False)  # Derived from `license`.
    link = models.URLField(max_length=500, blank=True)
    license_url = models.URLField("licence's address", max_length=500, blank=True)
    usage_terms = models.TextField(blank=True)
    instructions = models.TextField(blank=True)
    releases = models.TextField(blank=True, help_text="Model and property releases.")
    taken_at = models.DateTimeField(null=True, blank=True)
    place = models.TextField(blank=True, help_text="City, region and country.")
    rating = models.SmallIntegerField(null=True, blank=True, help_text="Stars, or -1 for rejected.")

    # The provenance of those values: see metadata_merge.py.
    embedded = models.JSONField(default=dict, editable=False)  # The values last read from the file.
    sources = models.JSONField(default=dict, editable=False)  # The last values of each other source, by its name.
    edited = models.JSONField(default=list, editable=False)  # The names of the fields that a user has set.
    tag_edits = models.JSONField(default=dict, editable=False)  # By folded tag: True if added, False if removed.

    # Extracted by the workers. `width` is 0 until the photo has been decoded.
    width = models.PositiveIntegerField(default=0, editable=False)
    height = models.PositiveIntegerField(default=0, editable=False)
    rendition = models.CharField(max_length=40, blank=True, editable=False)  # The thumbnail's and preview's name.
    clusters = models.BinaryField(default=b"")  # An array of extraction.color.palette.CLUSTER.
    palette = models.JSONField(default=list, editable=False)
    tone = models.CharField(max_length=5, blank=True, editable=False)
    copy_space_mask = models.PositiveSmallIntegerField(default=0, editable=False, db_column="calm")  # One bit per side.
    saturation = models.SmallIntegerField(null=True, editable=False)  # These three are extraction.traits.mood.Mood.
    lightness = models.SmallIntegerField(null=True, editable=False)
    warmth = models.SmallIntegerField(null=True, editable=False)
    memorability = models.FloatField(null=True, editable=False)

    objects = PhotoQuerySet.as_manager()

    class Meta:
        indexes = [
            # Filters read this narrow index, never the wide rows.
            models.Index(
                fields=[
                    *("published", "missing", "kind", "width", "height", "tone", "copy_space_mask", "license_code"),
                    *("saturation", "lightness", "warmth", "deleted_at", "id"),
                ],
                name="photo_filters",
            ),
            models.Index(fields=["file"], name="photo_file"),
            models.Index(fields=["hold"], name="photo_hold"),
            models.Index(fields=["deleted_at"], condition=models.Q(deleted_at__isnull=False), name="photo_bin"),
        ]

    def __str__(self) -> str:
        return self.title or self.filename

    @transaction.atomic(savepoint=False)
    def save(self, **options: Any) -> None:  # type: ignore[override]
        super().save(**options)
        photos_changed.send(Photo, ids=[self.id])

    def get_absolute_url(self) -> str:
        return f"/photos/{self.id}"

    def delete(self, *_: Any, **__: Any) -> tuple[int, dict[str, int]]:
        return Photo.objects.filter(id=self.id).delete()


class Submission(Photo):
    """The admin's review queue."""

    class Meta:
        proxy = True
        verbose_name, verbose_name_plural = "photo to review", "photos to review"
        default_permissions = ()


class DeletedPhoto(Photo):
    """The admin's list of soft-deleted photos."""

    class Meta:
        proxy = True
        default_permissions = ()


class Fingerprint(models.Model):
    """The fingerprint of a photo's current or earlier image. It outlives the photo, to recognise a deleted image."""

    photo = models.ForeignKey(Photo, models.SET_NULL, null=True, related_name="fingerprints", db_index=False)
    hash = models.BigIntegerField()  # These four are the fields of extraction.identity.fingerprint.Fingerprint.
    cells = models.BinaryField()
    miniature = models.BinaryField(default=b"")
    capture_time = models.CharField(max_length=26, default="")

    class Meta:
        indexes = [models.Index(fields=["photo", "hash"], name="fingerprint_photo")]


class EarlierOriginal(models.Model):
    """A photo's replaced original, or another file of the same image. It is retained as long as the photo."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="earlier_originals")
    file = models.CharField(max_length=100, db_index=True)
    filename = models.TextField()
    replaced_at = models.DateTimeField(default=timezone.now)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["photo", "file"], name="one_earlier_original")]


class BulkEdit(models.Model):
    """A queued edit of too many photos for one request. The row is deleted when the workers have finished it."""

    label = models.TextField()
    edit = models.CharField(max_length=20)  # The key that was passed to `register_edit`.
    arguments = models.JSONField()
    photos = models.BinaryField()  # The remaining IDs, from `bulk_edits.pack_ids`.
    total = models.IntegerField()
    done = models.IntegerField(default=0)
    superseded = models.IntegerField(default=0)  # Photos dropped after an error, because a newer edit conflicts.
    attempts = models.PositiveSmallIntegerField(default=0)  # Consecutive errors.
    error = models.TextField(default="")
    failed = models.BooleanField(default=False)  # Workers skip it until staff retry it.


class AlbumQuerySet(models.QuerySet["Album"]):
    def filter_public(self) -> AlbumQuerySet:
        return self.filter(published=True)

    def filter_visible(self, user: Any) -> AlbumQuerySet:
        if user.is_staff and (user.has_perm("library.view_album") or user.has_perm("library.change_photo")):
            return self.all()
        return self.filter_public()


class Album(models.Model):
    title = models.TextField()
    description = models.TextField(blank=True)
    published = models.BooleanField(
        default=False, help_text="Visitors see its name, and can search in it. Each photo has its own visibility."
    )
    photos = models.ManyToManyField(Photo, related_name="albums", blank=True)

    objects = AlbumQuerySet.as_manager()

    def __str__(self) -> str:
        return self.title


class Tag(models.Model):
    """One tag of one public photo, for suggestions."""

    photo = models.IntegerField(db_index=True)
    name = models.CharField(max_length=100)


class TagCount(models.Model):
    """The number of public photos that have a tag."""

    name = models.CharField(max_length=100, primary_key=True)
    photos = models.IntegerField()


class Job(models.Model):
    """One indexing stage that a photo still needs. The row is deleted when the work is committed."""

    photo = models.ForeignKey(Photo, models.CASCADE, related_name="jobs", db_index=False)
    stage = models.CharField(max_length=12)
    attempts = models.PositiveSmallIntegerField(default=0)
    owner = models.CharField(max_length=32, blank=True)
    due_at = models.DateTimeField(default=timezone.now)  # For a claimed job, the end of its lease.
    error = models.TextField(blank=True)
    failed = models.BooleanField(default=False)  # Not retried until a user requests it.

    class Meta:
        constraints = [models.UniqueConstraint(fields=["photo", "stage"], name="one_job_a_stage")]
        indexes = [
            models.Index(fields=["stage", "due_at"], condition=models.Q(failed=False), name="job_queue"),
            models.Index(fields=["owner"], name="job_owner"),
        ]


class Removal(models.Model):
    """A pending deletion of index entries or files, which are outside the database."""

    photo = models.IntegerField(null=True)  # The ID to delete from the indexes.
    rendition = models.CharField(max_length=40, blank=True)
    file = models.CharField(max_length=100, blank=True)


class Revision(models.Model):
    """A single-row counter. Its lock makes changes commit in revision order."""

    number = models.BigIntegerField(default=0)


class Change(models.Model):
    """The photos that one revision touched, from which each process updates its cached filters."""

    revision = models.BigIntegerField(primary_key=True)
    photos = models.BinaryField()  # Little-endian 32-bit ids.


class Setting(models.Model):
    """A library-wide setting, shared by all processes and machines."""

    name = models.CharField(max_length=40, primary_key=True)
    value = models.JSONField()


class Token(models.Model):
    """An API token that acts as its user. Only its hash is stored; deleting the row revokes it."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    name = models.CharField(max_length=100, help_text="What it is for.")
    digest = models.CharField(max_length=64, unique=True, editable=False)
    created_at = models.DateTimeField(auto_now_add=True)
    enabled = models.BooleanField(default=True, editable=False)  # False after a restore, until staff enable it.

    def __str__(self) -> str:
        return self.name

    def issue_secret(self) -> str:
        """Save the token with a new secret, and return the secret, which cannot be retrieved later."""
        secret = f"cs_{secrets.token_urlsafe(32)}"
        self.digest = self.hash_secret(secret)
        self.save()
        return secret

    @staticmethod
    def hash_secret(secret: str) -> str:
        return hashlib.sha256(secret.encode()).hexdigest()


class PublishedIndex(models.Model):
    """The latest commit of an index that several machines share."""

    name = models.CharField(max_length=40, primary_key=True)
    checksum = models.CharField(max_length=32, null=True)  # Checksum of `manifest`; null until the first commit.
    manifest = models.BinaryField(default=b"")


class RateLimitCounter(models.Model):
    """The number of times that one client has used one rate-limited operation in one minute."""

    key = models.CharField(max_length=64, primary_key=True)  # A keyed hash: no address is stored.
    minute = models.IntegerField(db_index=True)
    used = models.IntegerField(default=0)

    class Meta:
        db_table = "library_allowance"
