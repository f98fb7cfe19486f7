"""Colour facets: the most common colours of a set of photos, with the number of photos that have each."""

import numpy as np

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.index import get_anchors
from colorsearch.search.color.engine.names import add_color_names
from colorsearch.search.color.engine.plan import plan_query, unpack_weights
from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.color.engine.similarity import get_lookup_tables
from extraction.color.codebook import get_codebook
from extraction.color.space import to_ucs
from indexfiles.color.records import CLUSTER_COUNT, FULL_SHARE
from indexfiles.store import PhotoIdBitmap, Snapshot

SAMPLE_PHOTOS = 4096  # With at least twice this many photos, counts are estimated from a strided sample.
MIN_SHARE = 0.1  # The share of a photo that a colour must fill to count.
MAX_FACETS = 24
GRAY_CHROMA, VIVID_CHROMA = 7, 18  # CAM16-UCS; chosen visually on Corel-5k.
HUE_STEP_DEGREES = 30


def compute_color_facets(snapshot: Snapshot, allowed: PhotoIdBitmap, without: tuple[str, ...], tolerance: str) -> dict:
    """Return {"photos", "colors": [{"hex", "name", "count"}]} for the `allowed` photos with no colour in `without`."""
    stride = max(len(allowed) // SAMPLE_PHOTOS, 1)
    codes, shares = _sample_palettes(snapshot, allowed, stride)
    photo_count = len(allowed)
    if without and len(codes):
        exclusion_weights = unpack_weights(plan_query(ColorQuery(without=without, tolerance=tolerance)))[..., 1]
        retained = ((exclusion_weights[:, codes] * shares).sum(2) <= constants.MAX_EXCLUDED_SHARE).all(0)
        codes, shares, photo_count = codes[retained], shares[retained], round(photo_count * retained.mean())
    rgb, counts = _count_colors(codes, shares)
    colors = [{"hex": f"#{bytes(rgb[i]).hex()}", "count": int(counts[i]) * stride} for i in _select_facets(rgb, counts)]
    return {"photos": photo_count, "colors": add_color_names(colors)}


def _sample_palettes(snapshot: Snapshot, allowed: PhotoIdBitmap, stride: int) -> tuple[np.ndarray, np.ndarray]:
    """Return the palettes of every `stride`-th allowed row: (rows, CLUSTER_COUNT) colour codes and area fractions.

    A segment's rows are sorted by colour, so the sample is stratified.
    """
    codes, shares = [np.empty((0, CLUSTER_COUNT), np.uint16)], [np.empty((0, CLUSTER_COUNT), np.uint16)]
    for segment in snapshot.segments:
        rows = np.flatnonzero(np.unpackbits(allowed.get_row_bitmap(segment).view("u1"), bitorder="little").view(bool))[
            ::stride
        ]
        codes.append(segment.records["code"].take(rows, 0))
        shares.append(segment.records["share"].take(rows, 0))
    return np.concatenate(codes), np.concatenate(shares) / FULL_SHARE


def _count_colors(codes: np.ndarray, shares: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Bin the palettes' colours, and return each bin's mean sRGB and the number of photos that it fills MIN_SHARE of.

    A colour's bin is its nearest coarse anchor, a point of a lattice in colour space. Bins that count 0 are omitted.
    """
    first_anchor, end_anchor = get_anchors().offsets[-2:]
    bin_by_code, bin_count = get_lookup_tables().nearest_anchors[:, 0] - first_anchor, end_anchor - first_anchor
    photo_bins = bin_by_code[codes] + np.arange(len(codes))[:, None] * bin_count
    counts = (
        np.bincount(photo_bins.ravel(), shares.ravel(), len(codes) * bin_count).reshape(-1, bin_count) >= MIN_SHARE
    ).sum(0)
    code_shares = np.bincount(codes.ravel(), shares.ravel(), len(bin_by_code))
    rgb_sums = np.stack(
        [np.bincount(bin_by_code, code_shares * channel, bin_count) for channel in get_codebook().rgb.T], 1
    )
    present = np.flatnonzero(counts)
    return np.rint(rgb_sums[present] / np.bincount(bin_by_code, code_shares, bin_count)[present, None]).astype(
        np.uint8
    ), counts[present]


def _select_facets(rgb: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """Return the indices of the colours to list: greys from dark to light, then the others by hue."""
    lightness, a, b = to_ucs(rgb).T
    chroma = np.hypot(a, b)
    # Only a quarter are chosen by count alone, or the list would be all greys, olives and browns.
    priorities = counts * (1 + (chroma / VIVID_CHROMA) ** 4)
    priorities[np.argsort(-counts, kind="stable")[: MAX_FACETS // 4]] = np.inf
    indices = np.argsort(-priorities, kind="stable")[:MAX_FACETS]
    hues = np.where(chroma < GRAY_CHROMA, -1, np.degrees(np.arctan2(b, a)) % 360 // HUE_STEP_DEGREES)
    return indices[np.lexsort((lightness[indices], hues[indices]))]
