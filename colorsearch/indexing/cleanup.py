"""Deletion of the index rows and files of deleted photos."""

from django.core.files.storage import default_storage
from django.db import transaction

from colorsearch.indexing import stores
from colorsearch.library import locks
from colorsearch.library.models import EarlierOriginal, Photo, Removal
from colorsearch.library.storage import renditions

BATCH_SIZE = 1000
PAUSE_LOCK = "pause-removals"  # A backup holds this lock, as it has yet to copy files that may be deleted meanwhile.


def process_removals() -> bool:
    """Process one batch of Removal rows. Return False if there are none, or a backup has paused removals."""
    if not Removal.objects.exists():
        return False
    with locks.acquire_lock("removals"), locks.acquire_lock(PAUSE_LOCK, wait=False) as unpaused:
        if unpaused:
            _apply_removals(dict(Removal.objects.values_list("id", "photo")[:BATCH_SIZE]))
        return unpaused


def _apply_removals(photo_ids: dict[int, int | None]) -> None:
    """Process the removals in `photo_ids`, which maps each removal's id to its photo's id, if it has one."""
    if deleted := [photo for photo in photo_ids.values() if photo]:
        for step in stores.get_indexed_steps():
            stores.get_store(step).commit(delete=deleted)
    with transaction.atomic():
        removals = Removal.objects.filter(id__in=photo_ids)
        for removal in removals.select_for_update():
            rendition, file = removal.rendition, removal.file
            if (
                rendition
                and not Photo.objects.filter(id=renditions.parse_photo_id(rendition), rendition=rendition).exists()
            ):
                renditions.delete_renditions(rendition)
            if file and not any(model.objects.filter(file=file).exists() for model in (Photo, EarlierOriginal)):
                default_storage.delete(file)
        removals.delete()
