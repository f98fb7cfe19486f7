"""One batch of one stage: decode each photo once, run the stage's steps on it, and commit the results together."""

import faulthandler
import logging
import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace

import numpy as np
from django.conf import settings
from django.db import transaction
from django.db.models import QuerySet
from PIL import Image

from colorsearch.core import jit
from colorsearch.indexing import stores
from colorsearch.indexing.base import Step, StepResult, get_steps
from colorsearch.indexing.steps import save_results, select_unscreened
from colorsearch.library import embedding_model, extraction_settings, identity, jobs, screening
from colorsearch.library.models import Photo
from colorsearch.library.stages import MODEL_STAGES
from colorsearch.library.storage.originals import open_original
from colorsearch.library.transient_errors import OutageError, is_outage
from extraction.decoding import DecodedImage, UnreadableImageError, decode_image
from extraction.metadata import REJECTED
from indexfiles.store import DamagedIndexError

BATCH_SECONDS = 2  # The results so far are then committed, so that higher-priority work can run.
OUTAGE_DELAY_SECONDS = 10  # The retry delay after an error such as a full disk.
MIN_MERGE_SEGMENTS = 6  # Segments of similar size; chosen empirically. With fewer, an import rewrites too much.

StepResults = dict[str, StepResult]  # By step.
logger = logging.getLogger(__name__)


def index_batch(stage: str) -> bool:
    """Claim and process one batch of `stage`'s jobs. Return False if none is due, or an outage prevents it."""
    if (stage in MODEL_STAGES and not embedding_model.load_model()) or not jobs.has_due_jobs(stage):
        return False
    steps = [step for step in get_steps() if step.stage == stage]
    with jit.compile_once(f"{stage} stage"), jobs.claim_batch(stage) as (owner, photos):
        if not photos:
            return False
        try:
            initial_settings = extraction_settings.load_settings()
            results = _extract_batch(owner, steps, photos)
            if extraction_settings.load_settings() == initial_settings:  # Otherwise the jobs run again.
                with _record_job_errors(jobs.get_leased(owner).filter(photo__in=results)):
                    _commit_results(owner, steps, results)
        except (OSError, DamagedIndexError) as error:
            logger.error("Indexing is held up: %s", error)
            jobs.release_jobs(jobs.get_leased(owner), f"Indexing is held up: {error}", OUTAGE_DELAY_SECONDS)
            return False
    for step in steps:
        if step.layout:
            stores.get_store(step).merge_segments(min_segments=MIN_MERGE_SEGMENTS)
    return True


def run_steps(photo: Photo, steps: list[Step]) -> StepResults:
    """Decode `photo` once, and return the result of each of `steps`."""
    try:
        with open_original(photo) as original:
            decoded = decode_image(original, max((step.max_side for step in steps), default=1), photo.rotation)
    except OSError as error:
        if is_outage(error):
            raise
        raise UnreadableImageError(f"The file cannot be read: {error.strerror or error}.") from error
    return {step.name: step.extract(photo, _resize_to_fit(decoded, step.max_side)) for step in steps}


def _extract_batch(owner: str, steps: list[Step], photos: list[Photo]) -> dict[int, StepResults]:
    """Return the results by photo id, for as many of `photos` as BATCH_SECONDS allows."""
    results, deadline = {}, time.monotonic() + BATCH_SECONDS
    for photo in photos:
        # Exits even from inside a decoder's C code. The lease then expires, and the attempt counts.
        faulthandler.dump_traceback_later(settings.PHOTO_TIMEOUT_SECONDS, exit=True, file=sys.__stderr__ or 2)
        try:
            with _record_job_errors(jobs.get_leased(owner).filter(photo=photo)):
                results[photo.id] = run_steps(photo, steps)
        finally:
            faulthandler.cancel_dump_traceback_later()
        if time.monotonic() > deadline:
            break
    return results


@contextmanager
def _record_job_errors(owned_jobs: QuerySet) -> Iterator[None]:
    """Record an exception of the block as a failed attempt of `owned_jobs`. Re-raise outages and index damage."""
    try:
        yield
    except UnreadableImageError as error:
        jobs.fail_jobs(owned_jobs, str(error))
    except Exception as error:
        if isinstance(error, DamagedIndexError) or is_outage(error):
            raise
        logger.exception("Photos %s could not be indexed", list(owned_jobs.values_list("photo", flat=True)))
        jobs.retry_jobs(owned_jobs, f"{type(error).__name__}: {error}")


@contextmanager
def _treat_os_errors_as_outage() -> Iterator[None]:
    """Re-raise an OSError as OutageError, for a block that uses only files shared by all photos."""
    try:
        yield
    except OSError as error:
        raise OutageError(str(error)) from error


def _resize_to_fit(decoded: DecodedImage, max_side: int) -> DecodedImage:
    scale = max_side / max(decoded.image.size)
    if scale >= 1:
        return decoded
    width, height = (max(1, round(length * scale)) for length in decoded.image.size)
    return replace(decoded, image=decoded.image.resize((width, height), Image.Resampling.HAMMING))


def _commit_results(owner: str, steps: list[Step], results: dict[int, StepResults]) -> None:
    """Commit to the indexes, then to the database. After a crash in between, the job reruns and replaces its rows."""
    finished = jobs.get_leased(owner).filter(photo__in=results)
    with _treat_os_errors_as_outage(), ExitStack() as locks:
        step_stores = {step.name: stores.get_store(step) for step in steps if step.layout}
        for name in sorted(step_stores):
            locks.enter_context(step_stores[name].lock_for_writing())
        # Queried under the locks, so that a photo deleted or requeued meanwhile does not end up with stale rows.
        ids = list(finished.values_list("photo", flat=True))
        for name, store in step_stores.items():
            empty = np.zeros(0, store.layout.record)
            rows = [empty if (records := results[id][name].records) is None else records for id in ids]
            if ids:
                store.commit(np.repeat(ids, list(map(len, rows))), np.concatenate(rows), rowless=ids)
    fields = {id: {k: v for result in results[id].values() for k, v in result.fields.items()} for id in results}
    unscreened = select_unscreened(fields)
    publishable = {id for id, signature in unscreened.items() if signature.metadata.get("rating") != REJECTED}
    # Save the unpublishable photos first, so that their duplicates in this batch are screened against them.
    for group in filter(None, (fields.keys() - publishable, publishable)):
        signatures = [unscreened[id] for id in group & unscreened.keys()]
        _save_photos(finished.filter(photo__in=group), {id: fields[id] for id in group}, signatures)


def _save_photos(finished: QuerySet, fields: dict[int, dict], signatures: list[identity.InspectedImage]) -> None:
    """Screen `signatures`, then save `fields` and delete the `finished` jobs in one transaction."""
    while True:  # Repeats only if many photos were hidden during the prescreening.
        screening.prescreen_images(signatures)
        with transaction.atomic():
            if screening.is_prescreening_outdated(signatures):
                continue
            # A full row lock would block an import that inserts rows referring to these, and may hold a lock we need.
            photos = list(Photo.objects.select_for_update(no_key=True).filter(id__in=fields).order_by("id"))
            owned_ids = set(finished.select_for_update().values_list("photo", flat=True))
            save_results([photo for photo in photos if photo.id in owned_ids], fields)
            finished.delete()
            return
