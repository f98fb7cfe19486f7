"""Training a codebook on the library's own photos, and reindexing them with it."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
from PIL import Image

from colorsearch.indexing import stores
from colorsearch.library import extraction_settings, jobs
from colorsearch.library.db_utils import fetch_ids
from colorsearch.library.models import Photo
from colorsearch.library.stages import STAGES
from colorsearch.library.storage.originals import open_original
from colorsearch.search.match import local_features
from colorsearch.tasks import celery
from extraction.decoding import UnreadableImageError, decode_image
from extraction.local.codebook import FeatureCodebook
from extraction.local.features import QUERY_SIDE_PIXELS
from extraction.local.training import MAX_TRAINING_IMAGES, train_from_images


def train_codebook() -> FeatureCodebook:
    """Train on public photos only, as anyone may download the codebook. Raise ValueError if there are too few."""
    return train_from_images(_iter_sample_images(), extraction_settings.load_settings().features)


def install_codebook(codebook: FeatureCodebook | None) -> None:
    """Switch to `codebook`, or to the default if None, and enqueue the photos of every index that depends on it."""
    before = _get_fingerprints()
    local_features.replace_codebook(codebook)
    after = _get_fingerprints()
    for step in stores.get_indexed_steps():
        if before[step.name] != after[step.name]:
            # Enqueue first: running jobs then lose their leases, and cannot commit codes of the old codebook.
            jobs.enqueue_photos(Photo.objects.filter(kind=STAGES[step.stage]), [step.stage])
            stores.get_store(step).drop_invalid_segments()
    celery.wake_workers()


def _get_fingerprints() -> dict[str, str]:
    return {step.name: stores.get_store(step).layout.fingerprint for step in stores.get_indexed_steps()}


def _iter_sample_images() -> Iterator[Image.Image]:
    ids = np.sort(fetch_ids(Photo.objects.filter_public().filter(kind=Photo.Kind.PHOTO)))
    sample_ids = np.random.default_rng(0).permutation(ids)[:MAX_TRAINING_IMAGES]
    for photo in Photo.objects.filter(id__in=sample_ids.tolist()):
        with suppress(UnreadableImageError), open_original(photo) as original:
            yield decode_image(original, QUERY_SIDE_PIXELS, photo.rotation).image
