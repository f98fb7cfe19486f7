"""Albums for subdirectories, which follow their directory when it is moved or renamed."""

import os
from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from itertools import batched
from pathlib import Path

import numpy as np
from django.db.models import Count, QuerySet

from colorsearch.imports.models import FolderAlbum, KnownFile, Origin
from colorsearch.imports.sources.entries import get_name_key
from colorsearch.library.db_utils import SQL_BATCH_SIZE, match_ids, match_prefix
from colorsearch.library.models import Album
from colorsearch.library.storage.paths import to_disk_path, to_text


def add_to_albums(origins: Mapping[str, int], root: str, publish: bool) -> None:
    """Add the photos of these locations to their directories' albums, each only once, so that a removal persists.

    `root` is the imported directory or zip, which gets no album itself. The caller holds the WriteLock.
    """
    origins_by_directory = defaultdict(list)
    for location, origin_id in origins.items():
        if (directory := location.rpartition("/")[0]) not in (root, ""):
            origins_by_directory[directory].append(origin_id)
    for directory, origin_ids in origins_by_directory.items():
        binding = _resolve_binding(directory, origin_ids, root, publish)
        unfiled = Origin.objects.filter(id__in=origin_ids).exclude(photo=None).exclude(folder_albums=binding)
        photo_ids = dict(unfiled.values_list("id", "photo"))
        binding.filed.add(*photo_ids)  # Also for a deleted album, so that a move of its directory is recognised.
        if binding.album and photo_ids:
            binding.album.photos.add(*photo_ids.values())


def _resolve_binding(directory: str, origin_ids: list[int], root: str, publish: bool) -> FolderAlbum:
    """Return the FolderAlbum for `directory`: the one that moved there, or else its current one, or else a new one."""
    current = FolderAlbum.objects.filter(path=directory).first()
    if current:
        new_ids = set(origin_ids) - set(current.filed.filter(id__in=origin_ids).values_list("id", flat=True))
    else:  # The first batch may contain only new photos, so the whole directory is examined.
        new_ids = set(origin_ids) | _find_origins(directory)
    added = Origin.objects.filter(match_ids(np.array(list(new_ids))))
    sources = list(FolderAlbum.objects.filter(filed__in=added).annotate(count=Count("id")).order_by("-count", "id"))
    for source in sources:
        if _has_moved(source, directory, current):
            _move_binding(source, directory, root, current)
            return source
    if current:
        return current
    # A copy of a hidden or deleted album's directory must not publish that album under another ID.
    published = publish and all(source.album and source.album.published for source in sources)
    album = Album.objects.create(title=_format_title(directory, root), published=published)
    return FolderAlbum.objects.create(path=directory, album=album)


def _has_moved(source: FolderAlbum, directory: str, current: FolderAlbum | None) -> bool:
    """Return True if the directory of `source` is now at `directory`, whose existing binding is `current`."""
    if not KnownFile.objects.filter(match_prefix("path", f"{source.path}/")).exists():  # An upload or a zip.
        return False
    if _contains_album(source.path, source):  # A copy.
        return False
    return _contains_album(directory, source) and not (current and _contains_album(directory, current))


def _move_binding(source: FolderAlbum, directory: str, root: str, current: FolderAlbum | None) -> None:
    """Bind `source` to `directory`. `current` takes the vacated path, until its own directory is found."""
    old_path = source.path
    FolderAlbum.objects.filter(id=source.id).update(path="")  # `path` is unique.
    if current:
        FolderAlbum.objects.filter(id=current.id).update(path=old_path)
    FolderAlbum.objects.filter(id=source.id).update(path=directory)
    # A title that staff edited is kept. So is one that would be replaced by the title of another, maybe hidden, album.
    if not current and source.album and source.album.title == _format_title(old_path, root):
        source.album.title = _format_title(directory, root)
        source.album.save(update_fields=["title"])


def _contains_album(directory: str, binding: FolderAlbum) -> bool:
    """Return True if `directory` has the files of at least half of the non-missing photos filed in `binding`."""
    files = KnownFile.objects.filter(origin__folder_albums=binding)
    present_count = len(_match_origins(files, _list_file_sizes(directory)))
    return present_count > 0 and 2 * present_count >= binding.filed.filter(photo__missing=False).count()


def _find_origins(directory: str) -> set[int]:
    """Return the IDs of the origins whose files appear to be in `directory`, without reading those files."""
    sizes = _list_file_sizes(directory)
    return {
        origin_id
        for keys in batched(set(map(get_name_key, sizes)), SQL_BATCH_SIZE)
        for origin_id in _match_origins(KnownFile.objects.filter(origin__name_key__in=keys), sizes)
    }


def _match_origins(files: QuerySet, sizes: Mapping[str, int]) -> set[int]:
    """Return the origin IDs of those `files` whose name and size are an item of `sizes`."""
    rows = files.values_list("origin", "path", "size")
    return {origin_id for origin_id, path, size in rows if sizes.get(path.rpartition("/")[2]) == size}


def _list_file_sizes(directory: str) -> dict[str, int]:
    sizes = {}
    if Path(directory).is_absolute():  # An upload's directory is relative, and is not on this machine.
        with suppress(OSError), os.scandir(to_disk_path(directory)) as entries:
            for entry in entries:
                with suppress(OSError):
                    sizes[to_text(entry.name)] = entry.stat().st_size
    return sizes


def _format_title(directory: str, root: str) -> str:
    return directory.removeprefix(root).strip("/").replace("/", " / ")
