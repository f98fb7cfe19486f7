"""Copy space detection: which sides of an image have an area uniform enough for a headline."""

import numpy as np

GRID_SIZE, CELL_PIXELS = 30, 3  # The grid omits a margin of one cell, since text avoids the edge.
HEADLINE_CELLS = 6, 20  # Depth from a side and length along it of the area that must be free of detail.
SURROUND_CELLS = 8, 24  # The area that must have even luminance, so that black or white text is legible.
OFFSET_COUNT = 3  # Both areas start within this many cells of their side.
LUMA_WEIGHTS = np.array([0.3, 0.59, 0.11], np.float32)

# Logistic regression weights on log(1 + x), fitted to 300 model-labelled photos. See docs/searching.md for accuracy.
DETAIL_WEIGHT, DEVIATION_WEIGHT = -2.56, -1.81
CONTRAST_WEIGHT = 1.26  # Weights the whole image's contrast: in a dim or hazy one, the subject has faint edges too.
BIASES = {"left": 4.47, "right": 4.47, "top": 5.4, "bottom": 5.4}  # Tuned on 100 further photos.
SIDES = tuple(BIASES)


def find_copy_space_sides(pixels: np.ndarray) -> list[str]:
    """Return the SIDES that have copy space. `pixels` is the square RGB array from which borders have been removed."""
    planes = pixels.transpose(2, 0, 1)[:, CELL_PIXELS : 1 - CELL_PIXELS, CELL_PIXELS : 1 - CELL_PIXELS].astype(
        np.float32, order="C"
    )
    corner = planes[:, :-1, :-1]
    gradient = np.maximum(np.abs(planes[:, 1:, :-1] - corner), np.abs(planes[:, :-1, 1:] - corner)).max(axis=0)
    detail, luma = _average_cells_by_side(gradient), _average_cells_by_side(np.tensordot(LUMA_WEIGHTS, corner, 1))
    variance = _average_areas(luma**2, *SURROUND_CELLS) - _average_areas(luma, *SURROUND_CELLS) ** 2
    logits = (
        DETAIL_WEIGHT * np.log1p(_average_areas(detail, *HEADLINE_CELLS).min(axis=(1, 2)))
        + DEVIATION_WEIGHT * np.log1p(np.sqrt(variance.min(axis=(1, 2)).clip(0)))
        + CONTRAST_WEIGHT * np.log1p(luma.std())
    )
    return [side for side, logit in zip(SIDES, logits, strict=True) if logit + BIASES[side] > 0]


def sides_to_bits(sides: list[str]) -> int:
    return sum(1 << SIDES.index(side) for side in sides)


def bits_to_sides(bits: int) -> list[str]:
    return [side for index, side in enumerate(SIDES) if bits >> index & 1]


def _average_cells_by_side(values: np.ndarray) -> np.ndarray:
    """Return (4, GRID_SIZE, GRID_SIZE) cell means of `values`, oriented so that each of SIDES is at the top."""
    cells = (
        values.reshape(GRID_SIZE, CELL_PIXELS, GRID_SIZE, CELL_PIXELS).sum(axis=1).sum(axis=2, dtype=np.float64)
        / CELL_PIXELS**2
    )
    return np.array([cells.T, cells.T[::-1], cells, cells[::-1]])


def _average_areas(cells: np.ndarray, depth: int, length: int) -> np.ndarray:
    """Return the mean of a `depth` x `length` area at each position near the top, using a summed-area table."""
    sums = np.zeros((len(cells), depth + OFFSET_COUNT, GRID_SIZE + 1))
    sums[:, 1:, 1:] = cells[:, : depth + OFFSET_COUNT - 1].cumsum(axis=1).cumsum(axis=2)
    strip_sums = sums[:, :, length:] - sums[:, :, :-length]
    return (strip_sums[:, depth:] - strip_sums[:, :-depth]) / (depth * length)
