"""Convert the metadata of a file or sidecar to photo field values."""

from dataclasses import asdict
from datetime import UTC
from typing import Any

from colorsearch.library import licenses
from extraction.metadata import Metadata


def to_photo_values(metadata: Metadata) -> dict[str, Any]:
    """Return `metadata` as JSON-serializable values by `Photo` field name, omitting empty ones."""
    values: dict[str, Any] = asdict(metadata) | {"tags": list(metadata.tags)}
    del values["subsecond"]
    values["license"] = licenses.infer_license(values.pop("rights"), metadata.usage_terms, metadata.license_url)
    values["taken_at"] = metadata.taken_at and metadata.taken_at.replace(tzinfo=UTC).isoformat()
    return {name: value for name, value in values.items() if value not in ("", [], None)}
