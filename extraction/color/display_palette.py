"""The palette that is displayed to users: shades of one colour are merged, and small accents are retained."""

import math

import numpy as np
from numba import njit

from extraction.color.palette import FULL_SHARE
from extraction.color.space import channels_to_ucs

# Tuned visually on the palettes of Corel-5k photos.
MAX_SWATCHES = 8
MERGE_DISTANCE = 10.0  # Clusters closer than this, by `_compute_name_distance`, are shades of one colour.
SALIENT_SHARE = 0.03  # Below this share, a cluster is merged more readily the smaller it is.
MIN_ACCENT_SHARE = 0.002  # Eight samples.
VIVID_CHROMA = 18.0  # CAM16-UCS.


def build_display_palette(palette: np.ndarray, share_field: str = "share") -> list[dict]:
    """Return [{"hex", "share"}] for the clusters of `palette`, largest first, using the shares in `share_field`."""
    rgb, shares = palette["rgb"].astype(np.float64), palette[share_field] / FULL_SHARE
    _merge_shades(rgb, shares)
    colors = np.rint(rgb).astype(np.uint8)
    swatches = [(float(share), bytes(color).hex()) for color, share in zip(colors, shares, strict=True) if share > 0]
    return [{"hex": f"#{code}", "share": round(share, 3)} for share, code in sorted(swatches, reverse=True)]


@njit(cache=True, nogil=True)
def _merge_shades(rgb: np.ndarray, shares: np.ndarray) -> None:
    """Merge the closest pair in place, until the remaining clusters are distinct and few. Merged ones get share 0."""
    points, masses = np.empty_like(rgb), np.empty_like(shares)
    for i in range(len(rgb)):
        points[i, 0], points[i, 1], points[i, 2] = channels_to_ucs(int(rgb[i, 0]), int(rgb[i, 1]), int(rgb[i, 2]))
        # People name an object by its lit side, so vivid shades weigh more in the merged colour.
        masses[i] = shares[i] * (1 + (math.hypot(points[i, 1], points[i, 2]) / 10) ** 3)
    while True:
        min_distance, target, source, live_count = 1e9, -1, -1, 0
        for i in range(len(shares)):
            live_count += shares[i] > 0
            for j in range(len(shares)):
                if i != j and 0 < shares[j] <= shares[i]:
                    distance = _compute_name_distance(points[i], points[j]) * _compute_salience(points[j], shares[j])
                    if distance < min_distance:
                        min_distance, target, source = distance, i, j
        if target < 0 or (min_distance >= MERGE_DISTANCE and live_count <= MAX_SWATCHES):
            return
        # A speck of a distant colour must not tint the cluster that absorbs it.
        if _compute_name_distance(points[target], points[source]) < 1.5 * MERGE_DISTANCE:
            masses[target] += masses[source]
            fraction = masses[source] / masses[target]
            for axis in range(3):
                rgb[target, axis] += (rgb[source, axis] - rgb[target, axis]) * fraction
                points[target, axis] += (points[source, axis] - points[target, axis]) * fraction
        shares[target] += shares[source]
        shares[source] = 0


@njit(cache=True, nogil=True)
def _compute_salience(point: np.ndarray, share: float) -> float:
    """Return a cluster's salience, up to 1. A vivid colour is as salient as a dull one six times its size."""
    if share < MIN_ACCENT_SHARE:
        return 1e-3
    vivid = math.hypot(point[1], point[2]) >= VIVID_CHROMA
    return min(share * (6 if vivid else 1) / SALIENT_SHARE, 1.0) ** 0.4


@njit(cache=True, nogil=True)
def _compute_name_distance(first: np.ndarray, second: np.ndarray) -> float:
    """Return a distance between two points that stresses hue for vivid colours, and lightness for greys."""
    chroma1, chroma2 = math.hypot(first[1], first[2]), math.hypot(second[1], second[2])
    vividness = min(min(chroma1, chroma2) / 25, 1.0)
    hue_gap2 = max((first[1] - second[1]) ** 2 + (first[2] - second[2]) ** 2 - (chroma1 - chroma2) ** 2, 0.0)
    by_lightness = (first[0] - second[0]) * (0.85 - 0.4 * vividness)
    by_chroma = (chroma1 - chroma2) * (1.1 - 0.65 * vividness)
    return math.sqrt(by_lightness**2 + by_chroma**2 + hue_gap2 * (2.0 - 0.9 * vividness))
