"""Reading of Google Takeout's JSON sidecar files."""

import json
from datetime import UTC, datetime

from extraction.metadata.fields import REJECTED, Metadata, build_metadata

HIDDEN_FLAGS = ("trashed", "archived", "inLockedFolder")


def read_takeout(content: bytes) -> Metadata:
    """Parse a sidecar, or raise ValueError. The time is UTC. "title" is ignored, as it is only the file name."""
    try:
        record = json.loads(content)
        seconds = int(record["photoTakenTime"]["timestamp"]) if "photoTakenTime" in record else 0
        texts = {
            "description": [record.get("description") or ""],
            "taken_at": [datetime.fromtimestamp(seconds, UTC).isoformat()] if seconds else [],
            "rating": [str(REJECTED)] if any(map(record.get, HIDDEN_FLAGS)) else [],
        }
        return build_metadata(texts)
    except (AttributeError, LookupError, TypeError, OverflowError, OSError, RecursionError) as error:
        raise ValueError(error) from error
