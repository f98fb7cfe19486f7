"""Decide whether new pixels, of a new file or of a replacement, show a hidden photo.

`prescreen_images` does the search and runs before the write transaction. `find_hidden_matches` gives the verdict inside
it, and searches only what was hidden in between.
"""

import threading
from collections.abc import Collection, Iterator, Sequence
from itertools import batched

import numpy as np
from django.db.models import Exists, OuterRef, Q, QuerySet

from colorsearch.library import changelog, identity
from colorsearch.library.db_utils import SQL_BATCH_SIZE, fetch_ids, match_ids
from colorsearch.library.identity import InspectedImage
from colorsearch.library.models import Fingerprint, Photo
from extraction.identity.alignment import Alignment
from extraction.identity.index import FingerprintIndex, compile_kernels
from extraction.identity.verification import ImageComparison, compare_images

MAX_RECHECKED_PAIRS = 64  # New images times newly hidden ones, inside a write transaction.
MAX_COPY_HASH_DISTANCE, MAX_COPY_CANDIDATES = 12, 64
# A published photo counts as a copy only if it fits about as well as the hidden one. A redacted version does not.
COPY_ERROR_FACTOR, COPY_ERROR_MARGIN = 1.2, 0.25


class _HiddenCache:
    """The index of hidden fingerprints at `revision`. Never refresh it in a transaction, which may be rolled back."""

    def __init__(self) -> None:
        self.lock, self.index, self.revision = threading.Lock(), FingerprintIndex(), -1
        self.photo_ids: dict[int, int] = {}  # By fingerprint ID; 0 once the photo is purged.
        self.indexed_revisions: dict[int, int] = {}  # By fingerprint ID.

    def refresh(self) -> None:
        if (revision := changelog.get_revision()) == self.revision:
            return
        if len(self.index) > 2 * len(self.photo_ids) + SQL_BATCH_SIZE:  # Frees the memory of removed rows.
            self.index, self.photo_ids, self.indexed_revisions, self.revision = FingerprintIndex(), {}, {}, -1
        hidden, changed_photo_ids = _fetch_changed_hidden(self.revision, revision)
        stale = [
            id
            for id, photo_id in self.photo_ids.items()
            if (changed_photo_ids is None or photo_id in changed_photo_ids) and id not in hidden
        ]
        self.index.remove(stale)
        for id in stale:
            del self.photo_ids[id], self.indexed_revisions[id]
        added = hidden.keys() - self.photo_ids.keys()
        _index_fingerprints(self.index, added)
        self.photo_ids |= hidden
        self.indexed_revisions |= dict.fromkeys(added, revision)
        self.revision = revision


_cache = _HiddenCache()


def prescreen_images(images: Sequence[InspectedImage]) -> None:
    """Store in each of `images` the hidden fingerprints that it matches. Call this outside any transaction."""
    compile_kernels()  # Also without `images`, as `find_hidden_matches` may get some.
    if images:
        with _cache.lock:
            _cache.refresh()
        _search_cache(images)


def is_prescreening_outdated(images: Sequence[InspectedImage]) -> bool:
    """Return True if so much was hidden since `prescreen_images` that the recheck would hold the write lock long."""
    return bool(images) and len(_fetch_unscreened_ids(images)) * len(images) > MAX_RECHECKED_PAIRS


def find_hidden_matches(new_images: Sequence[tuple[Photo, InspectedImage]]) -> list[Fingerprint | None]:
    """Return for each photo a fingerprint of another, hidden photo that its new pixels show, or None.

    Pixels that a published photo shows already are no match. Call this in the transaction that stores the verdict.
    """
    if not (images := [inspected for _, inspected in new_images]):
        return []
    _search_cache([inspected for inspected in images if inspected.screened_revision is None])
    recent = FingerprintIndex()
    _index_fingerprints(recent, _fetch_unscreened_ids(images))
    _store_matches(
        [
            (inspected, *match)
            for inspected in images
            for match in _verify_candidates(inspected, recent.search(inspected.fingerprint))
        ]
    )
    hidden = (
        _select_hidden()
        .select_related("photo")
        .in_bulk({id for inspected in images for id in inspected.hidden_matches})
    )
    copy_ids = {id for inspected in images for ids in inspected.hidden_matches.values() for id in ids}
    published_ids = set(_select_published().filter(id__in=copy_ids).values_list("id", flat=True))

    def find_match(photo: Photo, inspected: InspectedImage) -> Fingerprint | None:
        exposed = (id for id, copies in inspected.hidden_matches.items() if published_ids.isdisjoint(copies))
        return next((hidden[id] for id in exposed if id in hidden and hidden[id].photo_id != photo.id), None)

    return [find_match(photo, inspected) for photo, inspected in new_images]


def _search_cache(images: Sequence[InspectedImage]) -> None:
    matches: list[tuple[InspectedImage, Fingerprint, ImageComparison]] = []
    for inspected in images:
        with _cache.lock:
            candidates, inspected.screened_revision = _cache.index.search(inspected.fingerprint), _cache.revision
        matches += ((inspected, *match) for match in _verify_candidates(inspected, candidates))
    _store_matches(matches)


def _store_matches(matches: Sequence[tuple[InspectedImage, Fingerprint, ImageComparison]]) -> None:
    """Store each match with a hidden fingerprint in its image, with the published copies that exempt it."""
    if not matches:
        return
    hashes = np.unique(fetch_ids(Fingerprint.objects.all(), "hash"))
    nearest_hashes = []
    for inspected, hidden, _ in matches:
        distances = np.minimum(*(np.bitwise_count(hashes ^ image.hash) for image in (inspected.fingerprint, hidden)))
        near = np.flatnonzero(distances <= MAX_COPY_HASH_DISTANCE)
        nearest_hashes.append(hashes[near[np.argsort(distances[near])[:MAX_COPY_CANDIDATES]]])
    published = FingerprintIndex()
    for hash_batch in batched(np.unique(np.concatenate(nearest_hashes)).tolist(), 20_000):
        _index_fingerprints(published, fetch_ids(_select_published().filter(hash__in=hash_batch)).tolist())
    for inspected, hidden, comparison in matches:
        max_error = comparison.max_error * COPY_ERROR_FACTOR + COPY_ERROR_MARGIN
        copies = _verify_candidates(inspected, published.search(inspected.fingerprint))
        inspected.hidden_matches[hidden.id] = [
            copy.id for copy, fit in copies if fit.is_covered and fit.max_error < max_error
        ]


def _verify_candidates(
    inspected: InspectedImage, candidates: list[tuple[int, Alignment]]
) -> Iterator[tuple[Fingerprint, ImageComparison]]:
    """Yield the fingerprints among `candidates` that `inspected` matches, each once."""
    rows = Fingerprint.objects.in_bulk([id for id, _ in candidates])
    for id, alignment in candidates:
        if id in rows:
            comparison = compare_images(inspected.fingerprint, identity.load_fingerprint(rows[id]), alignment)
            if comparison.is_match:
                yield rows.pop(id), comparison


def _index_fingerprints(index: FingerprintIndex, ids: Collection[int]) -> None:
    for batch in batched(ids, SQL_BATCH_SIZE):
        rows = Fingerprint.objects.filter(id__in=batch).values_list("id", "cells", "capture_time")
        fingerprints = {id: identity.ImageFingerprint(0, bytes(cells), capture_time=time) for id, cells, time in rows}
        index.add(list(fingerprints), list(fingerprints.values()))


def _fetch_unscreened_ids(images: Sequence[InspectedImage]) -> list[int]:
    """Return the IDs of the hidden fingerprints that the cache lacked when `images` were searched."""
    revision = min(-1 if inspected.screened_revision is None else inspected.screened_revision for inspected in images)
    hidden, _ = _fetch_changed_hidden(revision, changelog.get_revision())
    return [id for id in hidden if _cache.indexed_revisions.get(id, revision + 1) > revision]


def _fetch_changed_hidden(earlier: int, later: int) -> tuple[dict[int, int], set[int] | None]:
    """Return the hidden fingerprints of the photos changed between two revisions, and those photos' IDs.

    The first maps fingerprint IDs to photo IDs, where 0 stands for all purged photos. The second is None if the change
    log does not reach back that far, and then the first is complete.
    """
    if (changed := changelog.get_changed_ids(earlier, later)) is None:
        rows, photo_ids = _select_hidden(), None
    else:
        photos, photo_ids = Photo.objects.filter(match_ids(changed)), set(changed.tolist())
        rows = Fingerprint.objects.filter(photo__in=photos.filter(identity.IS_HIDDEN))
        if photos.count() < len(changed):
            rows, photo_ids = rows | Fingerprint.objects.filter(photo=None), photo_ids | {0}
    return {id: photo_id or 0 for id, photo_id in rows.values_list("id", "photo")}, photo_ids


def _select_hidden() -> QuerySet:
    return Fingerprint.objects.filter(
        Q(photo=None) | Exists(Photo.objects.filter(identity.IS_HIDDEN, id=OuterRef("photo")))
    )


def _select_published() -> QuerySet:
    """Return the current fingerprint of each published photo. An earlier one may show what a retouch removed."""
    later = Fingerprint.objects.filter(photo=OuterRef("photo"), id__gt=OuterRef("id"))
    photos = Photo.objects.exclude_deleted().filter(id=OuterRef("photo"), published=True, width__gt=0)
    return Fingerprint.objects.filter(Exists(photos), ~Exists(later))
