"""Indexing steps and background tasks. An app declares them as `STEPS` in steps.py and `TASKS` in tasks.py."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from importlib import import_module
from typing import Any

import numpy as np
from django.apps import apps
from django.utils.module_loading import module_has_submodule

from colorsearch.library.models import Photo
from extraction.decoding import DecodedImage
from indexfiles.store import IndexLayout


@dataclass(frozen=True)
class StepResult:
    """What one step extracted from one photo."""

    records: np.ndarray | None = None  # Rows for the step's index; there may be any number.
    fields: Mapping[str, Any] = field(default_factory=dict)  # New values for the photo's fields.


@dataclass(frozen=True)
class Step:
    """One extraction that runs on every photo. The steps of a stage share one decoding and one job."""

    name: str  # Also the name of its index directory.
    stage: str  # One of STAGES in library/stages.py.
    max_side: int  # In pixels: the image is downscaled so that its longer side is at most this.
    extract: Callable[[Photo, DecodedImage], StepResult]
    layout: Callable[[], IndexLayout] | None = None  # Returns the layout of its index, if any.
    # Builds records from the database alone. Takes photo ids; returns those it could build, and their records.
    from_database: Callable[[Sequence[int]], tuple[list[int], np.ndarray]] | None = None


@dataclass(frozen=True)
class BackgroundTask:
    """Background work other than indexing. `process_batch` runs for a few seconds and returns True if it had work."""

    name: str
    process_batch: Callable[[], bool]
    count_pending: Callable[[], int] = lambda: 0  # The photos that it has yet to queue for indexing.


@cache
def get_steps() -> list[Step]:
    return [step for module in _import_app_modules("steps") for step in module.STEPS]


@cache
def get_background_tasks() -> list[BackgroundTask]:
    return [task for module in _import_app_modules("tasks") for task in module.TASKS]


def _import_app_modules(name: str) -> list[Any]:
    """Import the module `name` of each installed app that has one, in the order of INSTALLED_APPS."""
    configs = apps.get_app_configs()
    return [import_module(f"{app.name}.{name}") for app in configs if module_has_submodule(app.module, name)]
