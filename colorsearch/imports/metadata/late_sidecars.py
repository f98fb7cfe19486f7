"""Matching of sidecars that are imported separately from their images, as in another Takeout zip."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from itertools import batched
from posixpath import basename
from typing import Any

from django.db.models import Q
from django.utils import timezone

from colorsearch.imports.models import Import, ImportLogEntry, ImportPart, Origin
from colorsearch.imports.sources import sidecars
from colorsearch.imports.sources.entries import FileEntry, FileKind, SourceError, fold_path, make_memory_entry
from colorsearch.library.db_utils import SQL_BATCH_SIZE, match_prefix
from colorsearch.library.storage.originals import open_original


def attach_sidecars(entries: Sequence[FileEntry], run: Import) -> list[FileEntry]:
    """Attach previously read sidecars to the zipped or uploaded images in `entries`, so a reject is never public.

    An unmatched sidecar from an earlier import by the same user is moved to `run`, so it is used only once.
    """
    images = [entry for entry in entries if entry.kind == FileKind.IMAGE and not (entry.path or entry.sidecars)]
    unused = Q(run__user=run.user_id, run__by_command=run.by_command, lines__outcome=ImportLogEntry.Outcome.SKIPPED)
    sidecar_parts = ImportPart.objects.filter(Q(run=run) | unused).exclude(sheet=None).order_by("id")
    groups: dict[str, dict[str, ImportPart]] = {}
    for keys in batched({sidecars.compute_group_key(entry.location) for entry in images}, SQL_BATCH_SIZE):
        for part in sidecar_parts.filter(family__in=keys):
            groups.setdefault(part.family, {})[fold_path(basename(part.name))] = part  # The latest of each name.
    updated = {}
    for image in images if groups else ():
        group = groups.get(sidecars.compute_group_key(image.location), {})
        if matches := [part for name, part in group.items() if sidecars.is_sidecar_of(name, image.name)]:
            earlier = ImportPart.objects.filter(id__in=[part.id for part in matches if part.run_id != run.id])
            earlier.update(run=run, state=ImportPart.State.WAITING, attempts=0, due_at=timezone.now())
            updated[image.location] = _attach_parts(image, matches)
    return [updated.get(entry.location, entry) for entry in entries]


def read_values_by_origin(part: ImportPart) -> dict[Origin, dict[str, Any]]:
    """Return, for each origin that the sidecar `part` describes, the merged values of its sidecars in this import."""
    name = basename(part.name)
    sidecars.read_sidecar(name, bytes(part.sheet or b""))
    group = part.run.parts.filter(family=part.family).exclude(sheet=None).order_by("id") if part.family else [part]
    values = {}
    for origin in _find_origins(part):
        matches = [other for other in group if sidecars.is_sidecar_of(basename(other.name), basename(origin.location))]
        assert origin.photo
        image = replace(make_memory_entry(origin.location, b""), open=partial(open_original, origin.photo))
        values[origin] = sidecars.read_values(_attach_parts(image, matches))[0]
    return values


def _attach_parts(image: FileEntry, parts: Sequence[ImportPart]) -> FileEntry:
    entries = tuple(make_memory_entry(part.name, bytes(part.sheet or b"")) for part in parts)
    return replace(image, sidecars=next(sidecars.group_entries([image, *entries])).sidecars or entries)


def _find_origins(part: ImportPart) -> list[Origin]:
    """Return the origins that the sidecar `part` describes, in a same-named directory, preferring its own import's."""
    name = basename(part.name)
    stem, number = sidecars.get_group_name(name)
    has_prefix = match_prefix("name_key", stem + number) | match_prefix("name_key", f"{stem}-")
    candidates = Origin.objects.filter(has_prefix | Q(name_key=fold_path(name)[:-4])).exclude(photo=None)
    origins = [
        origin
        for origin in candidates
        if sidecars.get_directory_key(origin.location) == sidecars.get_directory_key(part.name)
        and sidecars.is_sidecar_of(name, basename(origin.location))
    ]
    imported = Origin.objects.filter(id__in=[origin.id for origin in origins], lines__part__run=part.run_id)
    origins = list(imported.distinct()) or origins
    if len({fold_path(basename(origin.location)) for origin in origins}) < len(origins):
        raise SourceError("Several photos have the name of this sidecar's picture. Bring the two together.")
    return origins
