"""The settings that control feature extraction. They are stored in the database, so that all processes agree.

A variable that is set when a command starts workers overwrites the stored value. An unset one changes nothing.
A machine may have its own model directory, or no model, so COLORSEARCH_MODEL always applies where it is set.
"""

import logging
from pathlib import Path
from typing import Any, NamedTuple

from django.conf import settings

from colorsearch import environment
from colorsearch.library.models import Setting

logger = logging.getLogger(__name__)


class ExtractionSettings(NamedTuple):
    """Each field is named after its environment variable, without the COLORSEARCH_ prefix."""

    model: str
    features: str
    keypoint_policy: str
    keypoint_budget: int
    memorability_model: str


def load_settings() -> ExtractionSettings:
    """Return the settings. They are not cached, so that running processes see a change."""
    names = ExtractionSettings._fields
    stored = dict(Setting.objects.filter(name__in=names).values_list("name", "value"))
    if environment.read_text("COLORSEARCH_MODEL"):
        stored.pop("model", None)
    return ExtractionSettings(*(stored.get(name, getattr(settings, name.upper())) for name in names))


def store_environment() -> None:
    for name, old_value in load_settings()._asdict().items():
        if environment.read_text(variable := f"COLORSEARCH_{name.upper()}").lower() not in ("", "off"):
            value = _normalize_value(name, getattr(settings, name.upper()))
            Setting.objects.update_or_create(name=name, defaults={"value": value})
            if value != _normalize_value(name, old_value):
                logger.warning("This library's %s has changed from %r to %r.", variable, old_value, value)


def _normalize_value(name: str, value: Any) -> Any:
    """Return `value`, with a model path made absolute so that it depends on no working directory or user."""
    is_path = name.endswith("model") and value and Path(value).expanduser().exists()
    return str(Path(value).expanduser().absolute()) if is_path else value
