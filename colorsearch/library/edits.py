"""User edits of any number of photos. Each edit returns the count of changed photos."""

from collections.abc import Callable, Collection
from datetime import timedelta
from typing import Any

from django.db.models import QuerySet
from django.utils import timezone

from colorsearch.library import catalog, embedding_model, metadata_merge, visibility
from colorsearch.library.bulk_edits import register_edit
from colorsearch.library.models import Album, Photo

DELETED_RETENTION = timedelta(days=30)
DELETION_KEYS = ("delete", "restore", "purge")  # Bulk edits that require the delete permission.


def get_editable() -> QuerySet:
    """Return the photos that are neither deleted nor reference images, which are edited with their product."""
    return Photo.objects.exclude_deleted().exclude(kind=Photo.Kind.REFERENCE)


def get_soft_deleted() -> QuerySet:
    return Photo.objects.filter(deleted_at__isnull=False)


def get_indexing_state(photo: Photo) -> tuple[str, str]:
    """Return the state of `photo` (missing, failed, waiting or indexed) and its error message, if any."""
    if photo.missing:
        return "missing", "Its file is no longer in its folder."
    unavailable_stages = embedding_model.get_unavailable_stages()
    jobs = [job for job in photo.jobs.all() if job.failed or job.stage not in unavailable_stages]
    worst = min(jobs, key=lambda job: (not job.failed, not job.error), default=None)
    return ("failed" if worst.failed else "waiting", worst.error) if worst else ("indexed", "")


@register_edit("update", fields=None)
def update_fields(ids: list[int], **fields: Any) -> int:
    hold_fields = visibility.CLEARED_HOLD if "published" in fields else {}
    return _apply_to_photos(ids, lambda photo: metadata_merge.apply_edit(photo, fields | hold_fields))


@register_edit("publish", fields=["published"])
def publish_photos(ids: list[int]) -> int:
    return _set_published(ids, True)


@register_edit("unpublish", fields=["published"])
def unpublish_photos(ids: list[int]) -> int:
    return _set_published(ids, False)


@register_edit("retag", fields=["tags"])
def edit_tags(ids: list[int], add: Collection[str], remove: Collection[str]) -> int:
    with catalog.edit_photos(ids) as photos:
        old_tags = {id: photo.tags for id, photo in photos.items()}
        for photo in photos.values():
            metadata_merge.edit_tags(photo, add, remove)
    return sum(photo.tags != old_tags[id] for id, photo in photos.items())


@register_edit("replace_tags", fields=["tags"])
def replace_tags(ids: list[int], shown: list[str], wanted: list[str]) -> int:
    """Apply a user's change of the tag list `shown` into `wanted`. Queued edits store these two parameter names."""
    return _apply_to_photos(ids, lambda photo: metadata_merge.replace_tags(photo, shown, wanted))


@register_edit("rotate", fields=["rotation"])
def rotate_photos(ids: list[int], degrees: int) -> int:
    """Rotate the photos clockwise by `degrees`. The original file is never changed."""
    return _apply_to_photos(
        ids, lambda photo: metadata_merge.apply_edit(photo, {"rotation": (photo.rotation + degrees) % 360})
    )


@register_edit("add_to_album", fields=["album {album}"])
def add_to_album(ids: list[int], album: int) -> int:
    new_ids = list(Photo.objects.filter(id__in=ids).exclude(albums=album).values_list("id", flat=True))
    for existing_album in Album.objects.filter(id=album):
        existing_album.photos.add(*new_ids)
    return len(new_ids)


@register_edit("remove_from_album", fields=["album {album}"])
def remove_from_album(ids: list[int], album: int) -> int:
    member_ids = list(Photo.objects.filter(id__in=ids, albums=album).values_list("id", flat=True))
    Album(id=album).photos.remove(*member_ids)
    return len(member_ids)


@register_edit("extract_again", fields=[])
def reindex_photos(ids: list[int]) -> int:
    catalog.reindex_photos(ids)
    return Photo.objects.filter(id__in=ids, missing=False).count()


@register_edit("delete", fields=["deleted_at"])
def soft_delete_photos(ids: list[int]) -> int:
    return get_editable().filter(id__in=ids).update(deleted_at=timezone.now())


@register_edit("restore", fields=["deleted_at"])
def restore_photos(ids: list[int]) -> int:
    return get_soft_deleted().filter(id__in=ids).update(deleted_at=None)


@register_edit("purge", fields=["deleted_at"])
def purge_photos(ids: list[int]) -> int:
    """Permanently delete those of `ids` that are soft-deleted, with their stored originals."""
    photos = get_soft_deleted().filter(id__in=ids).select_for_update().order_by("id")
    catalog.delete_photos(purged_ids := list(photos.values_list("id", flat=True)))
    return len(purged_ids)


def _set_published(ids: list[int], published: bool) -> int:
    photos = Photo.objects.filter(id__in=ids)
    changed_count = photos.exclude(published=published).count()
    photos.update(published=published, **visibility.CLEARED_HOLD)
    return changed_count


def _apply_to_photos(ids: list[int], edit: Callable[[Photo], None]) -> int:
    with catalog.edit_photos(ids) as photos:
        for photo in photos.values():
            edit(photo)
    return len(photos)
