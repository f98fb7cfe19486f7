"""Backfill of pixel digests and fingerprints for photos imported before those existed."""

import time
from contextlib import suppress

from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import Q

from colorsearch.imports.file_inspection import read_orientation_and_digest
from colorsearch.imports.models import Origin
from colorsearch.indexing.pipeline import BATCH_SECONDS
from colorsearch.library import changelog, identity, locks
from colorsearch.library.models import Fingerprint, Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import open_original
from extraction.decoding import UnreadableImageError

BATCH_SIZE = 500


def backfill_hidden() -> bool:
    """Backfill a batch of hidden photos; return True if there were any. Imports wait, or would miss their copies."""
    return _backfill_origins(Q(photo=None) | Q(photo__published=False) | Q(photo__deleted_at__isnull=False))


def _backfill_origins(condition: Q, wait: bool = True) -> bool:
    origins = Origin.objects.filter(condition, picture_digest=None)
    if not origins.exists():
        return False
    with locks.acquire_lock("upgrading", wait) as is_locked:
        deadline, results = time.monotonic() + BATCH_SECONDS, []
        for origin in origins.select_related("photo")[:BATCH_SIZE] if is_locked else ():
            results.append((origin, *_inspect_origin(origin)))
            if time.monotonic() > deadline:
                break
        with transaction.atomic():
            for origin, digest, fingerprint in results:
                unchanged = Origin.objects.filter(id=origin.id, digest=origin.digest, photo=origin.photo_id)
                if unchanged.update(picture_digest=digest) and fingerprint:
                    retained = fingerprint if origin.photo_id else fingerprint._replace(miniature=b"")  # As in a purge.
                    Fingerprint.objects.create(photo_id=origin.photo_id, **retained._asdict())
            if photo_ids := [origin.photo_id or 0 for origin, _, fingerprint in results if fingerprint]:
                changelog.record_change(photo_ids)  # Screening reads the changelog, where 0 means a purged photo.
    return is_locked


def _inspect_origin(origin: Origin) -> tuple[str, identity.ImageFingerprint | None]:
    """Return the pixel digest ("" if no file of `origin` is readable), and a fingerprint if its photo has none."""
    photo, fingerprint = origin.photo, None
    is_needed = not (photo and photo.fingerprints.exists())
    if photo and photo.rendition:
        if photo.path:  # The preview may come from another file that had overwritten this path.
            default_storage.delete(renditions.get_storage_name(photo.rendition, "preview"))
        with suppress(UnreadableImageError):
            fingerprint = identity.compute_thumbnail_fingerprint(photo) if is_needed else None
    copies = [Photo(path=file.path, digest=origin.digest) for file in origin.files.all()]
    for source in [photo, *copies] if photo else copies:
        with suppress(UnreadableImageError), open_original(source) as original:
            digest = read_orientation_and_digest(original)[1]
            return digest, fingerprint or (identity.inspect_image(original).fingerprint if is_needed else None)
    return "", fingerprint


def backfill_batch() -> bool:
    return _backfill_origins(Q(), wait=False)
