"""Verification of the indexes and image files against the database. It is safe while the library is in use."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path
from typing import NamedTuple

import numpy as np
from django.core.files.storage import default_storage
from django.db import connection
from django.db.models import QuerySet
from tqdm import tqdm

from colorsearch.indexing import completeness, stores
from colorsearch.indexing.base import Step
from colorsearch.indexing.shared_store import SharedStore
from colorsearch.library import jobs
from colorsearch.library.db_utils import fetch_ids
from colorsearch.library.models import EarlierOriginal, Job, Photo, Removal
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import compute_digest, open_original
from extraction.decoding import UnreadableImageError
from indexfiles.store import files

REPAIR_ADVICE = "Run `colorsearch reindex --repair`."
RESTORE_ADVICE = "Restore a backup into a new library with `colorsearch restore`."
COPY_ADVICE = "Copy it back from a backup, where it is under storage/, or delete the photo in the admin."
INGEST_ADVICE = "Run `colorsearch ingest` on its folder."
COMPARE_BATCH_SIZE = 2000


class IntegrityProblem(NamedTuple):
    message: str
    advice: str


def check_database() -> Iterator[IntegrityProblem]:
    """Yield SQLite's integrity errors. PostgreSQL checks pages as it reads them, if checksums are enabled."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            for (finding,) in cursor.execute("PRAGMA integrity_check(10)").fetchall():
                if finding != "ok":
                    yield IntegrityProblem(f"The database is damaged: {finding}.", RESTORE_ADVICE)


def check_indexes() -> Iterator[IntegrityProblem]:
    for step in stores.get_indexed_steps():
        store = stores.get_store(step)
        messages = list(store.get_snapshot().problems)
        if isinstance(store, SharedStore):
            messages += (problem for _, problem in store.iter_published_problems())
        missing, orphaned = find_missing_and_orphaned(step)
        kinds = {
            "are lacking": missing,
            "are not in the database": orphaned,
            "have other colours": find_stale_ids(step),
        }
        messages += (f"photos {kind}: {len(ids):,}, such as {ids[0]}" for kind, ids in kinds.items() if len(ids))
        yield from (IntegrityProblem(f"In the {step.name} index, {problem}.", REPAIR_ADVICE) for problem in messages)


def check_files() -> Iterator[IntegrityProblem]:
    for photo in _iter_photos(_get_settled(), "Checking files"):
        problems, label = [], f"photo {photo.id} ({photo.filename!r})"
        if error := _check_original(photo):
            location, advice = (photo.path, INGEST_ADVICE) if photo.path else (photo.file, COPY_ADVICE)
            problems.append(IntegrityProblem(f"The original of {label}, {location!r}, {error}.", advice))
        if error := _check_thumbnail(photo):
            problems.append(IntegrityProblem(f"The thumbnail of {label} {error}.", REPAIR_ADVICE))
        # It may have been replaced or deleted during the check.
        if problems and _get_settled().filter(id=photo.id, file=photo.file, path=photo.path, rendition=photo.rendition):
            yield from problems
    for earlier in EarlierOriginal.objects.all():
        if (error := _check_original(Photo(file=earlier.file))) and EarlierOriginal.objects.filter(id=earlier.id):
            yield IntegrityProblem(
                f"An earlier original of photo {earlier.photo_id}, {earlier.file!r}, {error}.", COPY_ADVICE
            )


def find_missing_and_orphaned(step: Step) -> tuple[np.ndarray, np.ndarray]:
    """Return the ids that `step`'s index lacks, and the ids in it that the database does not have."""
    # Reading in this order keeps a concurrent commit from appearing as a mismatch.
    store = stores.get_store(step)
    before = store.get_snapshot().get_photo_ids()
    expected = fetch_ids(completeness.get_expected_photos(step))
    queued_ids = get_queued_ids(step)
    known = np.union1d(fetch_ids(Photo.objects.all()), fetch_ids(Removal.objects.all(), "photo"))
    after = store.get_snapshot().get_photo_ids()
    missing = np.intersect1d(
        np.setdiff1d(expected, np.concatenate([queued_ids, after])), fetch_ids(Photo.objects.all())
    )
    return missing, np.setdiff1d(np.intersect1d(before, after), known)


def get_queued_ids(step: Step) -> np.ndarray:
    """Return the ids of the photos with any job for `step`, even failed. Their rows may be newer than the database."""
    return fetch_ids(Job.objects.filter(stage=step.stage), "photo")


def find_stale_ids(step: Step) -> np.ndarray:
    """Return the ids of the photos whose rows differ from `step.from_database`, if the step has that function."""
    if not len(candidates := _find_stale_among(step, None)):
        return candidates
    with stores.get_store(step).lock_for_writing():  # Recheck while no worker can write between the two reads.
        return _find_stale_among(step, candidates)


def find_bad_thumbnails() -> list[int]:
    return [photo.id for photo in _iter_photos(_get_settled(), "Checking thumbnails") if _check_thumbnail(photo)]


def _find_stale_among(step: Step, candidates: np.ndarray | None) -> np.ndarray:
    """Return the stale ids among `candidates`, or among all indexed photos if that is None."""
    stale_ids = [np.zeros(0, np.int64)]
    if not step.from_database:
        return stale_ids[0]
    for segment in stores.get_store(step).get_snapshot().segments:
        live = np.setdiff1d(segment.get_live_photo_ids(), get_queued_ids(step))
        selected = live if candidates is None else np.intersect1d(live, candidates)
        order = np.argsort(segment.ids)
        ascending = segment.ids[order]
        for ids, records in map(step.from_database, batched(selected.tolist(), COMPARE_BATCH_SIZE)):
            if ids:
                rows = order.take(np.searchsorted(ascending, np.array(ids, ascending.dtype)), mode="clip")
                diffs = [(array[rows] != records[key]).reshape(len(ids), -1) for key, array in segment.records.items()]
                stale_ids.append(np.array(ids)[np.hstack(diffs).any(axis=1)])
    return np.concatenate(stale_ids)


def _get_settled() -> QuerySet:
    """Return the photos that have been decoded, have their own image file, and have no pending job."""
    own = Photo.objects.filter(missing=False).exclude(kind=Photo.Kind.SYNTHETIC).exclude(rendition="")
    return own.exclude(jobs__in=jobs.get_runnable()).only("path", "file", "digest", "filename", "rendition")


def _iter_photos(photos: QuerySet, description: str) -> Iterator[Photo]:
    """Yield `photos` with a progress bar, in short queries: a long one would keep SQLite from truncating its log."""
    with tqdm(total=photos.count(), desc=description, unit=" photos", disable=None, leave=False) as progress:
        last_id = 0
        while batch := list(photos.filter(id__gt=last_id).order_by("id")[:500]):
            yield from batch
            progress.update(len(batch))
            last_id = batch[-1].id


def _check_original(photo: Photo) -> str:
    """Return what is wrong with `photo`'s original, or "" if it is intact."""
    expected = photo.digest if photo.path else Path(photo.file).stem
    try:
        with open_original(photo) as original:
            return "has changed" if expected and compute_digest(original) != expected else ""
    except UnreadableImageError:
        return "is missing or unreadable"


def _check_thumbnail(photo: Photo) -> str:
    try:
        with default_storage.open(renditions.get_storage_name(photo.rendition, "thumbnail")) as thumbnail:
            expected_prefix = Path(photo.rendition).stem.partition("-")[2]
            return "" if files.compute_checksum(thumbnail.read()).startswith(expected_prefix) else "has changed"
    except FileNotFoundError:
        return "is missing"
