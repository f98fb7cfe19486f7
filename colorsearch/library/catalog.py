"""Add, update and delete photos, and keep the search caches and indexes consistent with every write."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import batched
from pathlib import PurePath
from typing import Any

from django.db import transaction
from django.db.models.signals import m2m_changed, post_delete, post_save
from django.dispatch import receiver

from colorsearch.library import changelog, jobs, keywords, licenses
from colorsearch.library.db_utils import SQL_BATCH_SIZE, fetch_ids
from colorsearch.library.models import (
    Album,
    EarlierOriginal,
    Fingerprint,
    Photo,
    Removal,
    photos_changed,
    photos_deleting,
)
from colorsearch.library.stages import STAGES
from colorsearch.tasks import celery

COLUMNS = [field.attname for field in Photo._meta.fields]


@transaction.atomic
def add_photos(photos: Sequence[Photo]) -> None:
    """Insert `photos`, which sets their IDs, and queue their indexing."""
    for photo in photos:
        photo.digest = photo.digest or PurePath(photo.file).stem  # A stored file is named after its digest.
    reindex_photos(photo.id for photo in Photo.objects.bulk_create(photos))


@contextmanager
def edit_photos(ids: Iterable[int | None]) -> Iterator[dict[int, Photo]]:
    """Lock and yield the photos by ID, then save their changed fields.

    Reindex a photo if `digest`, `rotation` or `missing` changed. Requeue its existing jobs if `path` changed.
    """
    with transaction.atomic(savepoint=False):
        queryset = Photo.objects.select_for_update(no_key=True).filter(id__in=filter(None, ids))
        photos = {photo.id: photo for photo in queryset.order_by("id")}
        original_values = {photo.id: dict(vars(photo)) for photo in photos.values()}
        yield photos
        changed_columns = {
            id: {name for name in COLUMNS if getattr(photos[id], name) != original_values[id][name]}
            for id in original_values
        }
        if names := set().union(*changed_columns.values()):
            edited = [photo for photo in photos.values() if changed_columns[photo.id]]
            # As an upsert, this is many times faster than bulk_update.
            Photo.objects.bulk_create(edited, update_conflicts=True, unique_fields=["id"], update_fields=names)
        if stale_ids := [id for id, names in changed_columns.items() if names & {"digest", "rotation", "missing"}]:
            reindex_photos(stale_ids)
        if moved_ids := [
            id for id, names in changed_columns.items() if "path" in names
        ]:  # A worker may have the old path.
            for stage in STAGES:
                jobs.enqueue_photos(Photo.objects.filter(id__in=moved_ids, jobs__stage=stage), [stage])


@transaction.atomic
def reindex_photos(ids: Iterable[int]) -> None:
    """Queue all indexing stages for `ids`, after a change of file or rotation, or a failure."""
    for batch in batched(ids, SQL_BATCH_SIZE):
        jobs.enqueue_photos(Photo.objects.filter(id__in=batch))
    celery.wake_workers()


@transaction.atomic
def delete_photos(ids: Iterable[int]) -> None:
    """Delete the photos permanently. Files that are indexed in place stay on disk."""
    for batch in batched(ids, SQL_BATCH_SIZE):
        Photo.objects.filter(id__in=batch).delete()


@receiver(photos_changed)
def refresh_photos(ids: Iterable[int], **_: Any) -> None:
    """Update the changelog, licence codes and keyword index for `ids`. Only raw SQL writes must call this directly."""
    for batch in batched(ids, SQL_BATCH_SIZE):
        photos = Photo._base_manager.filter(id__in=batch)  # This manager's writes do not send `photos_changed`.
        changelog.record_change(batch)  # First, as its lock also serializes writes to the keyword index.
        for text, code in photos.values_list("license", "license_code").distinct():
            if licenses.resolve_code(text) != code:
                photos.filter(license=text).update(license_code=licenses.resolve_code(text))
        keywords.reindex_photos(batch)


@receiver(photos_deleting)
def _queue_removals(photos: list[Photo], **_: Any) -> None:
    """Queue the deletion of the index entries, renditions and stored originals of `photos`."""
    Removal.objects.bulk_create(Removal(photo=photo.id, rendition=photo.rendition, file=photo.file) for photo in photos)
    earlier_files = EarlierOriginal.objects.filter(photo__in=photos).values_list("file", flat=True)
    Removal.objects.bulk_create(Removal(file=file) for file in earlier_files)
    Fingerprint.objects.filter(photo__in=photos).update(miniature=b"")  # Only the 32 x 32 cells outlive a photo.
    celery.wake_workers()


@receiver([post_save, post_delete], sender=Album)
@transaction.atomic
def _record_album_change(**_: Any) -> None:
    """Record a revision without photos, which invalidates cached album data."""
    changelog.record_change([])


@receiver(m2m_changed, sender=Album.photos.through)
def _record_memberships(instance: Album | Photo, action: str, pk_set: set[int] | None, **_: Any) -> None:
    """Record a change of the photos that are added to or removed from an album."""
    if action in ("post_add", "post_remove", "pre_clear"):
        if isinstance(instance, Photo):
            changelog.record_change([instance.id])
        else:
            changelog.record_change(fetch_ids(instance.photos.all()).tolist() if pk_set is None else list(pk_set))
