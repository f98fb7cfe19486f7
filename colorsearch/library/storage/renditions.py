"""Thumbnails and previews for visitors: sRGB, with no metadata. A missing one is rendered again from the original."""

import io
from contextlib import suppress
from typing import IO

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from PIL import Image

from colorsearch.library.models import Photo
from colorsearch.library.storage.originals import StorageError, open_original
from extraction.decoding import MAX_MEMORY_BYTES, decode_image
from indexfiles.store.files import compute_checksum

SIDE_PIXELS = {"thumbnail": 448, "preview": 1600}
WATERMARKED = "watermarked"  # The kind of a preview with the watermark. The other kinds are the sizes.


def save_thumbnail(photo: Photo, image: Image.Image) -> str:
    """Store `image` and return the name for `Photo.rendition`, which has a checksum to invalidate browser caches."""
    suffix = "webp" if image.mode == "RGBA" else "jpg"
    content = _encode_image(image, suffix)
    rendition = f"{photo.id}-{compute_checksum(content)[:12]}.{suffix}"
    default_storage.save(get_storage_name(rendition, "thumbnail"), ContentFile(content))
    return rendition


def read_rendition(photo: Photo, size: str, max_memory: int = MAX_MEMORY_BYTES) -> bytes:
    """Return a rendition's content. Raise UnreadableImageError if it is not stored and cannot be rendered."""
    with open_stored(photo, size) or store_rendition(photo, size, render_rendition(photo, size, max_memory)) as file:
        return file.read()


def open_stored(photo: Photo, kind: str, key: bytes = b"") -> IO[bytes] | None:
    """Return the stored rendition, positioned after `key`, or None if it is missing or was stored with another key."""
    try:
        file = default_storage.open(get_storage_name(photo.rendition, kind))
    except FileNotFoundError:
        return None
    if file.read(len(key)) == key and file.read(1):  # A power cut can leave an empty file.
        file.seek(len(key))
        return file
    file.close()
    return None


def render_rendition(photo: Photo, size: str, max_memory: int = MAX_MEMORY_BYTES) -> bytes:
    with open_original(photo) as original:
        image = decode_image(original, SIDE_PIXELS[size], photo.rotation, max_memory=max_memory).image
        return _encode_image(image, photo.rendition.rpartition(".")[2])


def store_rendition(photo: Photo, kind: str, content: bytes, key: bytes = b"") -> IO[bytes]:
    """Store `content` after `key`, and return it as a file. A photo has one file of each kind, whatever the key."""
    name = get_storage_name(photo.rendition, kind)
    with suppress(StorageError):  # On a full disk it can still be shown.
        default_storage.save(name, ContentFile(key + content))
        if not Photo.objects.filter(id=photo.id, rendition=photo.rendition).exists():
            default_storage.delete(name)  # The photo was deleted or replaced during the rendering.
    return open_stored(photo, kind, key) or io.BytesIO(content)


def load_thumbnail(photo: Photo) -> Image.Image:
    return Image.open(io.BytesIO(read_rendition(photo, "thumbnail")))


def delete_renditions(rendition: str) -> None:
    for kind in (*SIDE_PIXELS, WATERMARKED):
        default_storage.delete(get_storage_name(rendition, kind))


def parse_photo_id(rendition: str) -> int:
    return int(rendition.partition("-")[0])


def get_storage_name(rendition: str, size: str) -> str:
    return f"renditions/{size}/{parse_photo_id(rendition) // 1000}/{rendition}"


def _encode_image(image: Image.Image, suffix: str) -> bytes:
    content = io.BytesIO()
    if suffix == "webp":
        image.save(content, "WEBP", quality=85, method=2)
    else:
        image.convert("RGB").save(content, "JPEG", quality=85)
    return content.getvalue()
