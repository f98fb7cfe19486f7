"""The manifest: a line with a checksum, then JSON that lists the segments of one commit."""

import base64
import json
import re
import zlib
from dataclasses import asdict, dataclass, replace

import numpy as np

from indexfiles.store.files import compute_checksum

FORMAT_VERSION = 1
ID_DTYPE = np.dtype("<u4")
SEGMENT_NAME_PATTERN = re.compile("[0-9a-f]{32}")
PARSE_ERRORS = (ValueError, TypeError, LookupError, AttributeError, OverflowError, RecursionError, SyntaxError)


class DamagedIndexError(Exception):
    """An index file is corrupt or outdated. The message says which, and why."""


class NewerFormatError(Exception):
    """A later release wrote this index. It is not damaged, so it must not be repaired or deleted."""


@dataclass(frozen=True)
class SegmentEntry:
    """The manifest's record of one segment file. The field names are stored as JSON keys."""

    name: str
    checksum: str
    fingerprint: str
    arrays: dict[str, tuple[str, list[int], int]]  # Name: dtype, shape, byte offset.
    dead: str = ""  # Ids of photos since replaced or deleted: delta-encoded, deflated, in base 64.

    def decode_deleted_ids(self) -> np.ndarray:
        deltas = zlib.decompress(base64.b64decode(self.dead)) if self.dead else b""
        return np.cumsum(np.frombuffer(deltas, ID_DTYPE), dtype=ID_DTYPE)

    def mark_deleted(self, ids: np.ndarray) -> SegmentEntry:
        """Return a copy with `ids` marked as deleted, or this entry itself if `ids` is empty."""
        if not len(ids):
            return self
        deltas = np.diff(np.union1d(self.decode_deleted_ids(), ids), prepend=0).astype(ID_DTYPE)
        return replace(self, dead=base64.b64encode(zlib.compress(deltas.tobytes())).decode())


@dataclass(frozen=True)
class Manifest:
    generation: int = 0
    entries: tuple[SegmentEntry, ...] = ()

    def to_bytes(self) -> bytes:
        body = json.dumps({"format": FORMAT_VERSION, **asdict(self)}).encode()
        return compute_checksum(body).encode() + b"\n" + body

    @classmethod
    def from_bytes(cls, content: bytes) -> Manifest:
        stored_checksum, _, body = content.partition(b"\n")
        if stored_checksum != compute_checksum(body).encode():
            raise DamagedIndexError("the manifest does not match its checksum")
        try:
            fields = json.loads(body)
            if fields["format"] > FORMAT_VERSION:
                raise NewerFormatError(f"This index has format {fields['format']}. Upgrade Colorsearch to open it.")
            manifest = cls(int(fields["generation"]), tuple(SegmentEntry(**entry) for entry in fields["entries"]))
            for entry in manifest.entries:
                entry.decode_deleted_ids()
                if not (SEGMENT_NAME_PATTERN.fullmatch(entry.name) and isinstance(entry.dead, str)):
                    raise ValueError("a segment is misdescribed")
        except (*PARSE_ERRORS, zlib.error) as error:
            raise DamagedIndexError(f"the manifest makes no sense ({error})") from error
        return manifest
