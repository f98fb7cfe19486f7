"""The most urgent background work, and the purge of deleted photos whose retention period has expired."""

from django.utils import timezone

from colorsearch.indexing import cleanup, pipeline
from colorsearch.indexing.base import BackgroundTask
from colorsearch.library import bulk_edits, edits
from colorsearch.library.stages import COLOR_STAGE


def purge_expired() -> bool:
    expired = edits.get_soft_deleted().filter(deleted_at__lt=timezone.now() - edits.DELETED_RETENTION)
    return edits.purge_photos(list(expired.values_list("id", flat=True)[: bulk_edits.BATCH_SIZE])) > 0


def process_urgent_batch() -> bool:
    """Process one batch of the work that also runs between an import's batches. Bulk edits may hide photos."""
    return bulk_edits.process_batch() or cleanup.process_removals() or pipeline.index_batch(COLOR_STAGE)


TASKS = [BackgroundTask("bin", purge_expired)]
