"""Atomic file replacement."""

import uuid
from pathlib import Path


def write_atomically(path: Path, content: bytes) -> None:
    """Replace `path` with `content`, so that readers never see a partial file. Concurrent writers are safe.

    The parent directory must exist. There is no fsync, so use it only for files that can be recreated.
    """
    temp_path = path.with_name(f"{path.name}.{uuid.uuid4().hex}.tmp")
    try:
        temp_path.write_bytes(content)
        temp_path.replace(path)
    finally:
        temp_path.unlink(missing_ok=True)
