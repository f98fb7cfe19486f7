"""Dense alignment of a reference to a query, and their differences in each cell of a grid.

The `overlay` module measures how much of two images agrees. This one measures what differs, such as the illustration,
word or colour that distinguishes product variants.
"""

from typing import NamedTuple

import cv2
import numpy as np

from extraction.subject.colors import to_opponent_colors
from extraction.subject.focus import Focus, apply_blur, warp_square

WINDOW_PIXELS = 128  # Side of the window in which the images are compared.
MAP_PIXELS = WINDOW_PIXELS // 2  # Side of the colour and weight maps.
GRID_SIZE = 16
# All constants here were chosen on the tuning half of the grocery photos. Retrain agreement.npz after a change.
WINDOW_SIGMAS = 4.8  # The window's side, in standard deviations of the two images' joint weights.
MAX_FLOW_PIXELS = 6  # Maximum displacement of the reference, as packages are neither flat nor rigid.
MAX_TINT = 0.35  # Maximum colour cast that is corrected, in opponent units.
FLAT_ENERGY = 0.002  # Variance of log grey below which detail is not amplified.
_PIXEL_GRID = np.dstack(
    np.meshgrid(np.arange(WINDOW_PIXELS, dtype=np.float32), np.arange(WINDOW_PIXELS, dtype=np.float32))
)
_NEIGHBORS = np.ones((3, 3), np.uint8)


class AlignedPair(NamedTuple):
    """A query and a reference, resampled to the same window of the query."""

    query: np.ndarray  # (WINDOW_PIXELS, WINDOW_PIXELS, 3) uint8
    reference: np.ndarray
    query_weights: np.ndarray  # (MAP_PIXELS, MAP_PIXELS)
    reference_weights: np.ndarray
    inliers: np.ndarray  # (MAP_PIXELS, MAP_PIXELS): the density of matching points.


class CellFeatures(NamedTuple):
    """Features with a row for each cell. None describes either image alone, so that the classifier learns no brand."""

    likeness: np.ndarray  # (cells, 1): the correlation of detail. The first 3 names are keys of agreement.npz.
    differences: np.ndarray  # (cells, 11): differences of detail, colour and lightness. Each grows with dissimilarity.
    context: np.ndarray  # (cells, 13): cues to whether a difference is on the product, or a hand or the shelf.
    weights: np.ndarray  # (cells, 1)


def align_pair(
    query: Focus, reference: Focus, transform: np.ndarray, inliers: np.ndarray, weights: np.ndarray
) -> AlignedPair:
    """Align `reference` to `query` by `transform` (3x3, query to reference), refined by optical flow.

    `inliers` are the positions x + iy of the matching points in the query, and `weights` are their weights.
    """
    corner, side = _find_window(query, reference, transform)
    to_query = np.array([[side, 0, corner.real], [0, side, corner.imag], [0, 0, 1]])
    to_reference = transform @ to_query
    query_rgb, ref_rgb = (
        warp_square(focus.detail_rgb, matrix, WINDOW_PIXELS, replicate=True)
        for focus, matrix in ((query, to_query), (reference, to_reference))
    )
    query_weights, ref_weights = (
        warp_square(query.weights, to_query, WINDOW_PIXELS),
        warp_square(reference.weights, to_reference, WINDOW_PIXELS),
    )

    flow = _compute_flow_map(query_rgb, ref_rgb, np.minimum(query_weights * 20, 1) * np.minimum(ref_weights * 20, 1))
    ref_rgb, ref_weights = (
        cv2.remap(part, flow, None, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REPLICATE)  # type: ignore[call-overload]
        for part in (ref_rgb, ref_weights)
    )
    positions, density = (inliers - corner) * (MAP_PIXELS / side), np.zeros((MAP_PIXELS, MAP_PIXELS), np.float32)
    np.add.at(
        density, tuple(axis.astype(int).clip(0, MAP_PIXELS - 1) for axis in (positions.imag, positions.real)), weights
    )
    return AlignedPair(
        query_rgb, ref_rgb, _shrink_map(query_weights), _shrink_map(ref_weights), 3 * np.sqrt(apply_blur(density, 2.5))
    )


def compare_cells(pair: AlignedPair) -> CellFeatures:
    (query_detail, query_energy), (ref_detail, ref_energy) = _get_detail(pair.query), _get_detail(pair.reference)
    similarity, detail_error = (
        _shrink_map(query_detail * ref_detail),
        _shrink_map(cv2.absdiff(query_detail, ref_detail)),
    )
    query_texture, ref_texture = np.sqrt(_shrink_map(query_energy)) * 4, np.sqrt(_shrink_map(ref_energy)) * 4
    texture, matched = np.minimum(query_texture, ref_texture), apply_blur(similarity, 1.2).clip(0, 1)
    weights = pair.query_weights * pair.reference_weights

    query_colors, ref_colors = (
        to_opponent_colors(cv2.pyrDown(pair.query)),
        to_opponent_colors(cv2.pyrDown(pair.reference)),
    )
    chroma_error, relative_error, hue_error, light_error = _compute_color_errors(
        query_colors, ref_colors, matched * (pair.inliers + 0.05) * weights
    )
    differences = _pool_cells(
        detail_error,
        cv2.absdiff(query_texture, ref_texture),
        texture * (1 - matched) ** 2,
        *(chroma_error, relative_error, hue_error, light_error),
        *(cv2.erode(error, _NEIGHBORS) for error in (chroma_error, light_error)),  # Removes thin, misaligned edges.
        *(error * matched for error in (chroma_error, hue_error)),  # The same print in another colour.
    )
    pooled = _pool_cells(similarity)
    cues = _pool_cells(_detect_skin(query_colors, query_texture), _detect_skin(ref_colors, ref_texture), pair.inliers)
    blurred_cues = cv2.GaussianBlur(np.dstack([pooled, cues]), (9, 9), 1.6)
    context = _pool_cells(texture, _compute_hull_distance(pair.inliers), pair.query_weights, pair.reference_weights)
    context = np.dstack([context, cues, blurred_cues, cv2.GaussianBlur(differences[..., [3, 6]], (9, 9), 1.6)])
    return CellFeatures(
        *(part.reshape(GRID_SIZE * GRID_SIZE, -1) for part in (pooled, differences, context, _pool_cells(weights)))
    )


def _find_window(query: Focus, reference: Focus, transform: np.ndarray) -> tuple[complex, float]:
    """Return the top left corner and side of a square around the whole product, not only its matched part."""
    size = len(query.weights)
    sums = cv2.moments(np.sqrt(query.weights) * warp_square(reference.weights, transform, size) + np.float32(1e-9))
    center = (complex(sums["m10"], sums["m01"]) / sums["m00"] + 0.5 + 0.5j) / size
    side = float(np.clip(WINDOW_SIGMAS * np.sqrt(max(sums["mu20"], sums["mu02"]) / sums["m00"]) / size, 0.5, 1))
    return center - side * (0.5 + 0.5j), side


def _compute_flow_map(query: np.ndarray, reference: np.ndarray, mask: np.ndarray) -> np.ndarray:
    """Return, for each pixel of `query`, its position in `reference`. `mask` weights the pixels that both show."""
    dis = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_ULTRAFAST)
    dis.setFinestScale(1)
    dis.setGradientDescentIterations(8)
    levels = (cv2.convertScaleAbs(_get_detail(rgb)[0] * mask, alpha=45, beta=128) for rgb in (query, reference))
    flow = dis.calc(*levels, None)  # type: ignore[call-overload]
    return apply_blur(flow, 3).clip(-MAX_FLOW_PIXELS, MAX_FLOW_PIXELS) + _PIXEL_GRID


def _get_detail(rgb: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return log grey, normalised by its local mean and standard deviation, and its local variance."""
    gray = np.log(cv2.cvtColor(rgb, cv2.COLOR_RGB2GRAY) + np.float32(30))
    detail = gray - apply_blur(gray, 2.5)
    energy = apply_blur(detail * detail, 2.5)
    return detail / np.sqrt(energy + np.float32(FLAT_ENERGY)), energy


def _compute_color_errors(query: np.ndarray, reference: np.ndarray, trusted: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return maps of the absolute chroma, relative chroma, hue and lightness errors of two opponent colour images.

    Illumination and contrast are first equalised over the pixels weighted by `trusted`.
    """
    shares = trusted.ravel() + np.float32(1e-9)
    shares /= shares.sum()
    query_mean, ref_mean = shares @ query.reshape(-1, 3), shares @ reference.reshape(-1, 3)
    ref_mean[:2] = query_mean[:2] - (query_mean - ref_mean)[:2].clip(-MAX_TINT, MAX_TINT)
    (query_red, query_yellow, query_light), (ref_red, ref_yellow, ref_light) = (
        [plane - level for plane, level in zip(cv2.split(colors), mean, strict=True)]
        for colors, mean in ((query, query_mean), (reference, ref_mean))
    )
    query_chroma, ref_chroma = cv2.magnitude(query_red, query_yellow), cv2.magnitude(ref_red, ref_yellow)

    contrast = np.sqrt((shares @ query_light.ravel() ** 2 + 0.003) / (shares @ ref_light.ravel() ** 2 + 0.003))
    saturation = ((shares @ query_chroma.ravel() + 0.02) / (shares @ ref_chroma.ravel() + 0.02)).clip(0.65, 1.5)
    ref_red, ref_yellow, ref_chroma = ref_red * saturation, ref_yellow * saturation, ref_chroma * saturation
    error = cv2.magnitude(query_red - ref_red, query_yellow - ref_yellow)
    hue_error = np.sqrt(np.abs(query_chroma * ref_chroma - query_red * ref_red - query_yellow * ref_yellow))
    relative = error / (query_chroma + ref_chroma + np.float32(0.17))
    return error, relative, hue_error, np.abs(query_light - ref_light * contrast.clip(0.5, 2))


def _detect_skin(colors: np.ndarray, texture: np.ndarray) -> np.ndarray:
    """Return a map that is near 1 at smooth pixels of skin hue. Lightness, in which skin varies most, is ignored."""
    red, yellow = colors[..., 0], colors[..., 1]
    return np.exp(-(((red - 0.27) / 0.13) ** 2 + ((yellow - 0.1 - 0.8 * red) / 0.1) ** 2) / 2 - 1.5 * texture)


def _compute_hull_distance(density: np.ndarray) -> np.ndarray:
    """Return the signed distance in pixels from the convex hull of the matching points: negative inside it."""
    hull = np.zeros(density.shape, np.uint8)
    if (points := cv2.findNonZero((density > 0.3).view(np.uint8))) is not None:
        cv2.fillConvexPoly(hull, cv2.convexHull(points), (1,))
    outside, inside = (cv2.distanceTransform(mask, cv2.DIST_L2, 3) for mask in (1 - hull, hull))
    return np.minimum(outside, 20) - np.minimum(inside, 10)


def _shrink_map(values: np.ndarray, side: int = MAP_PIXELS) -> np.ndarray:
    return cv2.resize(values, (side, side), interpolation=cv2.INTER_AREA)


def _pool_cells(*maps: np.ndarray) -> np.ndarray:
    """Downscale `maps` to one value per grid cell, and stack them as channels."""
    return np.dstack([_shrink_map(values, GRID_SIZE) for values in maps])
