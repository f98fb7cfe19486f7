"""The layout of the match index, which stores local features."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from extraction.local.codebook import FeatureCodebook
from extraction.local.codes import CODE_DTYPE
from indexfiles.local.layout import build_local_layout
from indexfiles.store import IndexLayout, Snapshot, build_temporary_snapshot

VERSION = 1  # Increment when extraction changes, so that older segments are rebuilt.


@cache
def get_match_layout(codebook: FeatureCodebook) -> IndexLayout:
    """Return the layout whose rows are `encode_features(features, codebook)`."""
    return build_local_layout(CODE_DTYPE, f"local-{VERSION}-{codebook.fingerprint}")


def build_temporary_index(photo_codes: Sequence[np.ndarray], codebook: FeatureCodebook) -> Snapshot:
    """Index `photo_codes`, one CODE_DTYPE array per photo, outside the library. A photo's ID is its list index."""
    return build_temporary_snapshot(get_match_layout(codebook), photo_codes)
