"""Pair a storage with its database: the database and the storage's marker file hold the same random library ID.

With the wrong storage, a database would treat all its files as lost. A new database with a used storage would publish
the in-place photos that the old one hid. An empty marker matches any database that has been used.
"""

import uuid
from pathlib import Path

from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.core.files.base import ContentFile
from django.core.files.storage import FileSystemStorage, default_storage
from django.db.models import Q

from colorsearch.library.models import Photo, Revision, Setting
from colorsearch.library.storage import renditions
from colorsearch.library.storage.originals import MARKER, ORIGINALS_PREFIX, iter_file_names

LIBRARY_ID_SETTING = "library id"
SAMPLE_SIZE = 20  # Photos whose files are looked for in a storage that has no id.


def get_library_id() -> str:
    return Setting.objects.filter(name=LIBRARY_ID_SETTING).values_list("value", flat=True).first() or ""


def read_marker() -> str | None:
    """Return the library ID in the storage's marker file, or None if there is no such file."""
    try:
        if not default_storage.exists(MARKER):
            return None
        with default_storage.open(MARKER) as file:
            return file.read().decode(errors="replace").strip()
    except OSError as error:
        raise ImproperlyConfigured(f"COLORSEARCH_STORAGE: {error}") from error


def write_marker(marker_id: str) -> None:
    try:
        default_storage.save(MARKER, ContentFile(marker_id.encode()))
    except OSError as error:
        raise ImproperlyConfigured(f"COLORSEARCH_STORAGE: {error}") from error


def claim_storage() -> None:
    """Pair the storage with the database. Raise ImproperlyConfigured if they belong to different libraries."""
    database_id, storage_id = get_library_id(), read_marker()
    if database_id and database_id == storage_id:
        return
    photos = Photo.objects.filter(~Q(rendition="") | ~Q(file="")).order_by("-id")[:SAMPLE_SIZE]
    if not photos:
        if storage_id or not Revision.objects.exists():
            require_unused_storage()
    elif storage_id != "" and ((database_id and storage_id) or not any(map(_has_files, photos))):
        raise ImproperlyConfigured(
            f"The database has photos, but the storage ({_get_location()}) is not theirs. Is it mounted? Give every "
            f"machine the same COLORSEARCH_STORAGE. If the files are really lost, put an empty file named {MARKER} "
            "there."
        )
    # Reuse the storage's ID if it has one, so that the library's backups still match it.
    new_id = storage_id if photos and storage_id else uuid.uuid4().hex
    write_marker(Setting.objects.get_or_create(name=LIBRARY_ID_SETTING, defaults={"value": new_id})[0].value)


def require_unused_storage() -> None:
    """Raise ImproperlyConfigured if the storage has images. Call this when the database has no photos."""
    if is_storage_used():
        raise ImproperlyConfigured(
            f"The database has no photos, but the storage ({_get_location()}) holds a library's pictures. Starting "
            "afresh would publish photos that were hidden. Put the database back, check DATABASE_URL, or run "
            "`colorsearch restore BACKUP`. To start a new library all the same, move the storage away."
        )


def is_storage_used() -> bool:
    roots = ORIGINALS_PREFIX.rstrip("/"), "renditions"
    if isinstance(default_storage, FileSystemStorage):  # Not through the storage, which may have no marker yet.
        return any(path.is_file() for root in roots for path in Path(default_storage.path(root)).rglob("[!.]*"))
    return read_marker() is not None and any(name for root in roots for name in iter_file_names(root))


def _has_files(photo: Photo) -> bool:
    names = photo.file, photo.rendition and renditions.get_storage_name(photo.rendition, "thumbnail")
    return any(default_storage.exists(name) for name in names if name)


def _get_location() -> str:
    return settings.STORAGE or str(settings.HOME / "storage")
