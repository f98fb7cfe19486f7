"""Decide whether an image is one that the library knows, and store its fingerprint.

Files with the same pixel digest are one photo, whatever their metadata. A file that replaces a photo's file is that
photo only if it is a retouch. No other files are ever merged: a fingerprint match can only withhold a photo.
"""

from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np
from django.db.models import Q
from PIL import Image

from colorsearch.library.file_metadata import to_photo_values
from colorsearch.library.models import Fingerprint, Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import open_original
from extraction.decoding import ImageSource, UnreadableImageError, decode_image
from extraction.identity import fingerprint as fingerprinting
from extraction.identity import verification
from extraction.metadata import read_metadata

ImageFingerprint = fingerprinting.Fingerprint
PENDING_HOLDS = (Photo.Hold.REVIEW, Photo.Hold.TAKEOUT)
IS_HIDDEN = Q(deleted_at__isnull=False) | (Q(published=False) & ~Q(hold__in=PENDING_HOLDS))  # As `is_hidden`.
MAX_THUMBNAIL_DIFFERENCE = 4  # In any cell, between an image's fingerprint and that of its JPEG thumbnail.


@dataclass
class InspectedImage:
    """A decoded file, and the results of comparisons that were made before the write transaction."""

    fingerprint: ImageFingerprint
    metadata: dict  # By the photo's fields.
    screened_revision: int | None = None
    hidden_matches: dict[int, list[int]] = field(default_factory=dict)  # Fingerprint IDs, with their published copies'.
    retouch_verdicts: dict[tuple[int, str], bool] = field(default_factory=dict)  # By the photo's ID and digest.


def inspect_image(source: ImageSource, image: Image.Image | None = None) -> InspectedImage:
    """Return the fingerprint and metadata of `source`. Pass `image` if it is decoded already."""
    image = image or decode_image(source, renditions.SIDE_PIXELS["thumbnail"]).image
    metadata = read_metadata(source)
    return InspectedImage(fingerprinting.compute_fingerprint(image, metadata.capture_time), to_photo_values(metadata))


def is_retouch(photo: Photo, inspected: InspectedImage) -> bool:
    """Return True if `inspected`, a file at the path of `photo`, is a new version of it by its pixels."""
    if (key := (photo.id, photo.digest)) not in inspected.retouch_verdicts:
        versions = _load_versions(photo)
        is_unread = not versions and not photo.file  # Then there is nothing to lose.
        inspected.retouch_verdicts[key] = is_unread or any(
            verification.is_retouch(inspected.fingerprint, version) for version in versions
        )
    return inspected.retouch_verdicts[key]


def is_hidden(photo: Photo | None) -> bool:
    """Return True if `photo` is unpublished or deleted. One that waits for review or for its record is neither."""
    return photo is None or bool(photo.deleted_at) or not (photo.published or photo.hold in PENDING_HOLDS)


def save_fingerprints(fingerprints: Mapping[int, ImageFingerprint]) -> None:
    """Store each photo's fingerprint as its latest. Earlier ones stay, unless they have the same cells."""
    stored = Fingerprint.objects.filter(photo__in=fingerprints).values_list("id", "photo", "cells")
    if repeated := [id for id, photo_id, cells in stored if bytes(cells) == fingerprints[photo_id].cells]:
        Fingerprint.objects.filter(id__in=repeated).delete()
    Fingerprint.objects.bulk_create(Fingerprint(photo_id=id, **value._asdict()) for id, value in fingerprints.items())


def load_fingerprint(row: Fingerprint) -> ImageFingerprint:
    """Return the values of `row`. If it has no miniature, store one from the thumbnail, if that shows the same."""
    if not row.miniature and (photo := Photo.objects.filter(id=row.photo_id or 0).exclude(rendition="").first()):
        with suppress(UnreadableImageError):
            current = compute_thumbnail_fingerprint(photo)
            cells = np.frombuffer(bytes(row.cells) + current.cells, np.uint8).reshape(2, -1)
            if np.ptp(cells, axis=0).max() <= MAX_THUMBNAIL_DIFFERENCE:
                row.miniature = current.miniature
                Fingerprint.objects.filter(id=row.id, photo=photo).update(miniature=row.miniature)
    return ImageFingerprint(row.hash, bytes(row.cells), bytes(row.miniature), row.capture_time)


def compute_thumbnail_fingerprint(photo: Photo) -> ImageFingerprint:
    return fingerprinting.compute_fingerprint(renditions.load_thumbnail(photo), photo.embedded.get("taken_at", "")[:19])


def _load_versions(photo: Photo) -> list[ImageFingerprint]:
    """Return the fingerprint of each image that `photo` has shown, the latest first."""
    if photo.id and (rows := list(photo.fingerprints.order_by("-id"))):
        return list(map(load_fingerprint, rows))
    with suppress(UnreadableImageError):
        if photo.rendition:
            return [compute_thumbnail_fingerprint(photo)]
        with open_original(photo) as original:
            return [inspect_image(original).fingerprint]
    return []
