"""Merge a photo's field values from its file, other sources and user edits.

A user's edit persists until a user changes it. Otherwise the highest-priority source that has a value wins. Tags are
that source's tags, plus those that users added, minus those that they removed.
"""

from collections.abc import Collection, Iterable, Mapping
from typing import Any

from colorsearch.library import visibility
from colorsearch.library.fields import FIELDS
from colorsearch.library.models import Photo
from extraction.metadata import REJECTED, clean_tags

SOURCES = ("file", "sidecar", "flickr", "upload", "sheet")  # In ascending priority.
MANUAL_SOURCES = ("upload", "sheet")  # Written by users, so a changed value replaces an earlier edit.
MERGED_FIELDS = (*FIELDS, "rotation")


def merge_source(photo: Photo, source: str, values: Mapping[str, Any]) -> bool:
    """Merge the JSON `values` of `source` into `photo`, without saving. Return True if any of them has changed."""
    previous = photo.embedded if source == "file" else photo.sources.get(source, {})
    current = (previous if source in MANUAL_SOURCES else {}) | _drop_empty(values)  # An empty cell changes nothing.
    if current == previous:
        return False
    before = _combine_sources(photo)
    if source == "file":
        photo.embedded = current
    else:
        photo.sources = photo.sources | {source: current}
    after = _combine_sources(photo)
    manual = {name for name, value in current.items() if source in MANUAL_SOURCES and previous.get(name) != value}
    if before.get("tags") != after.get("tags"):
        _merge_tags(photo, before.get("tags", []), after.get("tags", []))
    for name in MERGED_FIELDS:
        if name != "tags" and (name in manual or before.get(name) != after.get(name)):
            new_value = _get_value(name, current if name in manual else after)
            _merge_field(photo, name, _get_value(name, before), new_value, name in manual)
    if after.get("rating") == REJECTED != before.get("rating"):
        visibility.withhold_photo(photo, Photo.Hold.REJECTED, "It is marked as rejected.")
    elif source == "sidecar" and current:
        visibility.release_takeout_hold(photo)
    return True


def apply_edit(photo: Photo, values: Mapping[str, Any]) -> None:
    """Set `values` on `photo`, and mark those fields as edited by a user."""
    for name, value in values.items():
        if name == "tags":
            replace_tags(photo, photo.tags, value)
            continue
        setattr(photo, name, value)
        if name in MERGED_FIELDS and name not in photo.edited:
            photo.edited = [*photo.edited, name]


def replace_tags(photo: Photo, old_tags: list[str], new_tags: list[str]) -> None:
    """Apply a user's change of `old_tags` into `new_tags`, preserving concurrent additions and removals."""
    removed_since, added_since = _subtract_tags(old_tags, photo.tags), _subtract_tags(photo.tags, old_tags)
    edit_tags(photo, _subtract_tags(new_tags, old_tags), _subtract_tags(old_tags, new_tags))
    photo.tags = list(clean_tags([*_subtract_tags(new_tags, removed_since), *added_since]))


def edit_tags(photo: Photo, add: Collection[str], remove: Collection[str]) -> None:
    photo.tags = _subtract_tags(clean_tags([*photo.tags, *add]), remove)
    photo.tag_edits = photo.tag_edits | _mark_tags(add, remove)


def _combine_sources(photo: Photo) -> dict[str, Any]:
    """Return each field's value from the highest-priority source that has one."""
    layers = photo.sources | {"file": photo.embedded}
    return {name: value for source in SOURCES for name, value in _drop_empty(layers.get(source, {})).items()}


def _drop_empty(values: Mapping[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value not in ("", [], None)}


def _merge_field(photo: Photo, name: str, before: Any, after: Any, is_manual: bool) -> None:
    """Set field `name` to `after`, unless a user has edited it and the new value is not from a manual source."""
    if is_manual:
        photo.edited = [field for field in photo.edited if field != name]
    elif name not in photo.edited and getattr(photo, name) != before:  # Changed without `apply_edit`.
        photo.edited = [*photo.edited, name]
    if name not in photo.edited:
        setattr(photo, name, after)


def _merge_tags(photo: Photo, before: list[str], after: list[str]) -> None:
    """Apply the change of the sources' tags from `before` to `after`, preserving user additions and removals."""
    added, removed = _subtract_tags(photo.tags, before), _subtract_tags(before, photo.tags)
    edits = photo.tag_edits = photo.tag_edits | _mark_tags(added, removed)
    user_tags = [tag for tag in photo.tags if edits.get(tag.casefold())]
    photo.tags = [tag for tag in clean_tags([*after, *user_tags]) if edits.get(tag.casefold(), True)]


def _get_value(name: str, values: Mapping[str, Any]) -> Any:
    field: Any = Photo._meta.get_field(name)
    return field.to_python(values.get(name, field.get_default()))


def _subtract_tags(tags: Iterable[str], excluded: Iterable[str]) -> list[str]:
    excluded_keys = {tag.casefold() for tag in excluded}
    return [tag for tag in tags if tag.casefold() not in excluded_keys]


def _mark_tags(added: Iterable[str], removed: Iterable[str]) -> dict[str, bool]:
    return {tag.casefold(): True for tag in added} | {tag.casefold(): False for tag in removed}
