"""Validation and storage of reference images, and the signal receivers that keep their indexes current."""

import io
from pathlib import PurePath
from typing import IO, Any

from django.db import transaction

from colorsearch.library import catalog, changelog
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import lock_originals, store_original
from colorsearch.products.models import Product, Reference
from extraction.decoding import Box, UnreadableImageError, decode_image
from extraction.metadata import clean_line

MIN_SIDE_PIXELS = 32


def validate_image(image: IO[bytes]) -> None:
    """Raise UnreadableImageError if `image` is too small or undecodable, before a worker would fail on it."""
    decoded = decode_image(image, MIN_SIDE_PIXELS)
    if min(decoded.width, decoded.height) < MIN_SIDE_PIXELS:
        raise UnreadableImageError(f"A reference picture needs at least {MIN_SIDE_PIXELS} pixels on each side.")


def crop_image(image: IO[bytes], crop: Box) -> IO[bytes]:
    content = io.BytesIO()
    decode_image(image, renditions.SIDE_PIXELS["preview"], crop=crop).image.save(content, "PNG", compress_level=1)
    return content


def add_image(product: Product, image: IO[bytes], filename: str, shown: bool = True) -> tuple[Reference, bool]:
    """Store an `image` that passed `validate_image` and enqueue it. Return its reference and whether it is new."""
    file = store_original(image)
    with transaction.atomic():
        Product.objects.select_for_update().get(id=product.id)  # Serialize concurrent adds, as from a double click.
        if existing := product.references.filter(photo__file=file).first():
            return existing, False
        if not lock_originals([file]):
            store_original(image)
        photo = Photo(kind=Photo.Kind.REFERENCE, file=file, filename=clean_line(PurePath(filename).name))
        catalog.add_photos([photo])
        return Reference.objects.create(product=product, photo=photo, shown=shown), True


def get_duplicate_warning(reference: Reference) -> str:
    """Return a warning if another product has the same reference image, else an empty string."""
    other = Reference.objects.filter(photo__file=reference.photo.file).exclude(product=reference.product).first()
    return f"The same picture stands for {other.product}, so only a barcode can tell the two apart." if other else ""


@transaction.atomic
def invalidate_codes(**_: Any) -> None:
    """Record a revision with no photos, to invalidate the cached product codes."""
    changelog.record_change([])


def refresh_reference_photo(instance: Reference, **_: Any) -> None:
    catalog.refresh_photos([instance.photo_id])


def delete_reference_photo(instance: Reference, origin: Any, **_: Any) -> None:
    if getattr(origin, "model", type(origin)) is not Photo:  # Otherwise the photo is already being deleted.
        catalog.delete_photos([instance.photo_id])
