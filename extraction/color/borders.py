"""Detection of borders: the plain, neutral margins of a letterboxed frame, a mounted print or a scan."""

import numpy as np
from PIL import Image

SIDE_PIXELS = 96  # Size of the result of `crop_borders`.
# Tuned visually on the framed photos of Corel-5k and of a Flickr sample.
MAX_PLAIN_DIFFERENCE = 14  # sRGB levels from the margin's colour.
MAX_CHANNEL_SPREAD = 56  # sRGB levels between that colour's channels. Cream and ivory are within it.
MIN_PLAIN_FRACTION = 0.88  # Fraction of each line of a margin, which may carry a signature.
MIN_EDGE_FRACTION = 0.45  # Fraction of the first inner lines, which must differ: a subject has no straight edge.
MAX_MARGIN_RATIO = 4  # A margin this many times wider than the opposite one extends into a shadow or a sky.


def find_content_box(rgb: np.ndarray) -> tuple[slice, slice]:
    """Return the row and column slices of a small (rows, columns, 3) image `rgb` that are inside its borders."""
    levels = rgb.astype(np.int16)
    color = np.sort(levels[[0, 0, -1, -1], [0, -1, 0, -1]], axis=0)[1]  # Bars and mats alike cover all four corners.
    plain = np.abs(levels - color).max(axis=2) <= MAX_PLAIN_DIFFERENCE
    rows, columns = _find_content_span(plain), _find_content_span(plain.T)
    if np.ptp(color) > MAX_CHANNEL_SPREAD or min(rows.stop - rows.start, columns.stop - columns.start) < 4:
        return np.s_[:, :]
    inside = plain[rows, columns]
    if inside[[0, 0, -1, -1], [0, -1, 0, -1]].sum() > 2:  # A round subject leaves its corners empty.
        return np.s_[:, :]
    straight_rows = rows.start and inside[[0, -1]].mean() <= 1 - MIN_EDGE_FRACTION
    straight_columns = columns.start and inside[:, [0, -1]].mean() <= 1 - MIN_EDGE_FRACTION
    return rows if straight_rows else np.s_[:], columns if straight_columns else np.s_[:]


def crop_borders(image: Image.Image) -> np.ndarray:
    """Return `image` without its borders, composited on white, as (SIDE_PIXELS, SIDE_PIXELS, 3) sRGB."""
    small = image.resize((2 * SIDE_PIXELS, 2 * SIDE_PIXELS), Image.Resampling.BOX)
    if small.mode == "RGBA":
        small = Image.alpha_composite(Image.new("RGBA", small.size, "white"), small).convert("RGB")
    rows, columns = find_content_box(np.asarray(small)[1::2, 1::2])
    (left, right, _), (top, bottom, _) = columns.indices(SIDE_PIXELS), rows.indices(SIDE_PIXELS)
    return np.asarray(
        small.resize((SIDE_PIXELS, SIDE_PIXELS), Image.Resampling.BOX, (2 * left, 2 * top, 2 * right, 2 * bottom))
    )


def _find_content_span(plain: np.ndarray) -> slice:
    """Return the rows of the mask `plain` between two opposite margins, minus the outermost, which may be blended.

    A margin on one side only is a sky or a floor, and is retained.
    """
    (content_rows,) = np.nonzero(plain.mean(axis=1) < MIN_PLAIN_FRACTION)
    if not len(content_rows):
        return slice(0, 0)
    before, after = content_rows[0], len(plain) - 1 - content_rows[-1]
    if max(before, after) > MAX_MARGIN_RATIO * min(before, after):
        before = after = min(before, after)
    return slice(before + 1, len(plain) - after - 1) if before else slice(0, len(plain))
