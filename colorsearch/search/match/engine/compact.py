"""The compact query format of He et al. 2012: hash codes and keypoint geometry instead of an image.

It is HEADER, then a CODE_DTYPE record for each feature, strongest first. All fields are little-endian.
"""

import struct

import numpy as np

from colorsearch.core.errors import QueryError
from colorsearch.search.match.engine.query import MAX_FEATURES, FeaturePoints, MatchQuery
from extraction.local import codes
from extraction.local.codebook import FeatureCodebook
from extraction.local.features import LocalFeatures

MAGIC = b"CSQ1"
HEADER = struct.Struct("<4s8sHH")  # MAGIC, the codebook's fingerprint, and the image's width and height.
MAX_QUERY_BYTES = HEADER.size + MAX_FEATURES * codes.CODE_DTYPE.itemsize


def pack_compact_query(features: LocalFeatures, codebook: FeatureCodebook) -> bytes:
    header = HEADER.pack(MAGIC, bytes.fromhex(codebook.fingerprint), features.width, features.height)
    return header + codes.encode_features(features, codebook).tobytes()


def unpack_compact_query(content: bytes, codebook: FeatureCodebook) -> MatchQuery:
    """Parse `content`. Raise QueryError if it is malformed, or UnusableQueryError if it has too few features."""
    if len(content) < HEADER.size or not content.startswith(MAGIC):
        raise QueryError("body", f"A compact query starts with {MAGIC.decode()} and a header of {HEADER.size} bytes.")
    if len(content) > MAX_QUERY_BYTES:
        raise QueryError("body", f"A compact query has at most {MAX_FEATURES} features ({MAX_QUERY_BYTES} bytes).")
    _, fingerprint, width, height = HEADER.unpack_from(content)
    if fingerprint.hex() != codebook.fingerprint:
        raise QueryError("body", f"It was made with another codebook. This library's is {codebook.fingerprint}.")
    if (len(content) - HEADER.size) % codes.CODE_DTYPE.itemsize:
        raise QueryError("body", f"It is cut short: each feature takes {codes.CODE_DTYPE.itemsize} bytes.")
    if not width or not height:
        raise QueryError("body", "The picture's width and height must be at least 1.")
    return MatchQuery(
        FeaturePoints.from_codes(np.frombuffer(content, codes.CODE_DTYPE, offset=HEADER.size), codebook), width, height
    )
