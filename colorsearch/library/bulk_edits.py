"""Run an edit over any number of photos, either immediately or through a queue that the workers process.

Each batch commits separately, so a large selection never blocks other writers. Each photo receives its edits in request
order. The exception is an edit that raises: later edits overtake it, and it drops the photos whose conflicting fields
they set, so that a retry never reverts a newer edit.
"""

import inspect
import logging
import zlib
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import wraps
from itertools import batched
from typing import Any

import numpy as np
from django.db import transaction

from colorsearch.library.models import BulkEdit
from colorsearch.library.transient_errors import is_outage
from colorsearch.tasks import celery, leases

BATCH_SIZE = 2000  # Photos per transaction.
MAX_PHOTO_COUNT = 50_000_000
VISIBILITY_FIELDS = {"published", "deleted_at"}

type EditFunction = Callable[..., int]


logger = logging.getLogger(__name__)
_functions: dict[str, EditFunction] = {}
_fields: dict[str, Sequence[str] | None] = {}
_keys: dict[EditFunction, str] = {}


def register_edit(key: str, fields: Sequence[str] | None) -> Callable[[EditFunction], EditFunction]:
    """Decorate a function that edits one batch of IDs and returns the count of changed photos.

    `BulkEdit` rows store `key` and the names of the function's keyword arguments, so renaming either needs a migration.
    `fields` names what the edit writes, as format strings over those arguments. None means the arguments' own names.
    """

    def decorate(function: EditFunction) -> EditFunction:
        @wraps(function)
        def run_in_batches(ids: Iterable[int], *args: Any, **kwargs: Any) -> int:
            arguments = dict(zip(parameter_names, args, strict=False)) | kwargs
            changed_count = 0
            for batch in batched(ids, BATCH_SIZE):
                with transaction.atomic():
                    overtaken_edits = _apply_queued_edits(batch)
                    changed_count += function(batch, **arguments)
                    _supersede_edits(overtaken_edits, _get_fields(key, arguments), batch)
            return changed_count

        _, *parameter_names = inspect.signature(function).parameters
        _functions[key], _fields[key], _keys[run_in_batches] = function, fields, key
        return run_in_batches

    return decorate


def enqueue_edit(label: str, edit: EditFunction, ids: np.ndarray, arguments: dict[str, Any]) -> None:
    BulkEdit.objects.create(label=label, edit=_keys[edit], arguments=arguments, photos=pack_ids(ids), total=len(ids))
    celery.wake_workers()


def process_batch() -> bool:
    """Apply one batch of a queued edit, visibility changes first. Return False if none is queued."""
    if not (edits := list(BulkEdit.objects.filter(failed=False).order_by("id"))):
        return False
    edit = min(edits, key=lambda edit: VISIBILITY_FIELDS.isdisjoint(_get_fields(edit.edit, edit.arguments)))
    with transaction.atomic():
        _apply_queued_edits(unpack_ids(edit.photos)[:BATCH_SIZE].tolist())
    return True


def retry_edit(edit_id: int) -> bool:
    """Queue the remaining photos of a failed edit again. Return False if `edit_id` is not a failed edit."""
    is_queued = BulkEdit.objects.filter(id=edit_id, failed=True).update(failed=False, attempts=0, error="") > 0
    celery.wake_workers()
    return is_queued


def dismiss_edit(edit_id: int) -> bool:
    """Delete a failed edit. Return False if `edit_id` is not a failed edit."""
    return BulkEdit.objects.filter(id=edit_id, failed=True).delete()[0] > 0


def pack_ids(ids: np.ndarray) -> bytes:
    """Delta-encode and compress `ids`. A million consecutive IDs take a few kilobytes."""
    return zlib.compress(np.diff(np.sort(ids), prepend=0).astype("<u4").tobytes(), 1)


def unpack_ids(content: bytes | memoryview) -> np.ndarray:
    return np.frombuffer(zlib.decompressobj().decompress(content, 4 * MAX_PHOTO_COUNT), "<u4").cumsum(dtype=np.int64)


def _get_fields(key: str, arguments: dict[str, Any]) -> set[str]:
    if (fields := _fields.get(key)) is None:
        return set(arguments)
    return {field.format_map(defaultdict(str, arguments)) for field in fields}


def _apply_queued_edits(ids: Sequence[int]) -> list[BulkEdit]:
    """Apply the queued edits of `ids`, oldest first. Return those that could not be applied, which stay locked."""
    overtaken_edits: list[BulkEdit] = []
    for edit in BulkEdit.objects.select_for_update().order_by("id"):
        remaining_ids = unpack_ids(edit.photos)
        is_due = np.isin(remaining_ids, ids)
        if not (len(remaining_ids) or edit.failed):  # Retried after newer edits superseded all of it.
            edit.delete()
        elif due_ids := remaining_ids[is_due].tolist():
            if edit.failed or not _attempt_edit(edit, due_ids):
                overtaken_edits.append(edit)
                continue
            _supersede_edits(overtaken_edits, _get_fields(edit.edit, edit.arguments), due_ids)
            edit.photos, edit.done, edit.attempts = pack_ids(remaining_ids[~is_due]), edit.done + len(due_ids), 0
            edit.delete() if is_due.all() else edit.save()
    return overtaken_edits


def _attempt_edit(edit: BulkEdit, ids: list[int]) -> bool:
    """Return True if `edit` was applied to `ids`. Otherwise roll it back, and record the error and the attempt."""
    try:
        with transaction.atomic():
            _functions[edit.edit](ids, **edit.arguments)
    except Exception as error:
        if is_outage(error):
            raise
        logger.exception("Bulk edit %d (%s) raised an error", edit.id, edit.edit)
        edit.attempts, edit.error = edit.attempts + 1, f"{type(error).__name__}: {error}"
        edit.failed = edit.attempts >= leases.MAX_ATTEMPTS
        edit.save()
        return False
    return True


def _supersede_edits(edits: Iterable[BulkEdit], fields: set[str], ids: Sequence[int]) -> None:
    """Remove `ids` from each of `edits` that writes any of `fields`, which a newer edit has just set."""
    for edit in edits:
        if not fields.isdisjoint(_get_fields(edit.edit, edit.arguments)):
            remaining_ids = unpack_ids(edit.photos)
            is_superseded = np.isin(remaining_ids, ids)
            edit.photos = pack_ids(remaining_ids[~is_superseded])
            edit.superseded += int(is_superseded.sum())
            edit.save()
