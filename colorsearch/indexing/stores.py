"""The library's segment stores: one for each step that has a layout."""

from functools import cache

from django.conf import settings

from colorsearch.indexing.base import Step, get_steps
from colorsearch.indexing.shared_store import SharedStore
from colorsearch.library import embedding_model
from colorsearch.library.stages import MODEL_STAGES
from indexfiles.store import IndexLayout, SegmentStore


def get_indexed_steps() -> list[Step]:
    """Return the steps that have an index, except those of a disabled model, whose index is left unchanged."""
    disabled = () if embedding_model.get_source() else MODEL_STAGES
    return [step for step in get_steps() if step.layout and step.stage not in disabled]


def get_store(step: Step) -> SegmentStore:
    assert step.layout
    return _open_store(step.name, step.layout())


def get_stores() -> list[SegmentStore]:
    """Return all stores, in the order in which their write locks must be acquired."""
    return [get_store(step) for step in sorted(get_indexed_steps(), key=lambda step: step.name)]


@cache
def _open_store(name: str, layout: IndexLayout) -> SegmentStore:
    return (SharedStore if settings.SHARED_STORAGE else SegmentStore)(settings.INDEX_DIRECTORY / name, layout)
