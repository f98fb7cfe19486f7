"""Decide whether two fingerprints show one photograph: by geometry, then colour, then local detail.

Global changes of tone, saturation and white balance are fitted and removed. What is left is judged by its worst region,
because two pack shots or burst frames agree nearly everywhere. benchmarks/imports/screening.py measures the limits.
"""

from collections.abc import Iterator
from itertools import chain
from typing import NamedTuple

import cv2
import numpy as np

from extraction.identity.alignment import (
    FULL_WINDOW,
    WINDOWS,
    Alignment,
    align_cells,
    build_color_sampler,
    compute_descriptors,
    compute_window_descriptors,
    correlate_frames,
    is_plain,
    refine_transform,
    warp_image,
)
from extraction.identity.fingerprint import (
    ORIENTATION_COUNT,
    Fingerprint,
    are_different_shots,
    get_colors,
    get_grey,
    is_same_shot,
    orient_image,
)

MAX_SIDE, MIN_SIDE = 80, 16  # Of the grid on which two miniatures are compared.
EDGE_TOLERANCE = 0.012  # A crop may exceed the frame by this fraction. A frame that is shifted further is no crop.
MIN_RETOUCH_CORRELATION, MAX_RETOUCHED_FRACTION = 0.8, 0.25
MIN_MATCH_CORRELATION, HIGH_CORRELATION = 0.7, 0.9
RETOUCH_SEEDS, RETOUCH_ALIGNMENTS = 64, 3
# A redaction retains this fraction of the detail, deeper than this fraction of its radius, at this quantile.
MAX_REDACTED_DETAIL, CORE_DEPTH, DETAIL_QUANTILE = 0.3, 0.6, 0.7
MIN_CELL_CORRELATION, MAX_SCENE_CHROMA_ERROR = 0.85, 30  # For fingerprints without a miniature.
MIN_TEXTURED_FRACTION, MIN_DETAIL_CONTRAST = 0.5, 3
SIGNATURE_MARGIN, MAX_SIGNATURE_FRACTION, MAX_OVERLAY_FRACTION = 0.2, 0.12, 0.35
# The errors that count as 1, in sRGB levels: a constant, plus a fraction of the local chroma or contrast.
CHROMA_TOLERANCE, DETAIL_TOLERANCE, CELL_CHROMA_TOLERANCE = (6.0, 0.2), (3.0, 0.22), (12.0, 0.4)
TONE_TOLERANCE = 8.0  # The tolerances grow by this factor times the mean change of tone, as a fraction of 255.
MAX_TONE_SLACK = 2.0
_LEVELS = np.arange(256)
_KNOTS = np.maximum(1 - np.abs(_LEVELS / 17 - np.arange(16)[:, None]), 0)
_ROUGHNESS = sum(
    weight * (rows := np.diff(np.eye(16), order, axis=0)).T @ rows for order, weight in ((1, 0.01), (2, 1))
)
_TO_LUMA_CHROMA = np.array([[0.299, 0.587, 0.114], [-0.169, -0.331, 0.5], [0.5, -0.419, -0.081]], np.float32)


class ImageComparison(NamedTuple):
    is_match: bool  # One is an export or crop of the other, perhaps signed, watermarked or redacted.
    max_error: float  # Of the worst region. Up to 1 is within the tolerances.
    changed_fraction: float  # Of the common area, with an error above 1.
    is_covered: bool  # The query shows nothing beyond the reference's frame, and nothing that is redacted in it.


def compare_images(query: Fingerprint, reference: Fingerprint, alignment: Alignment) -> ImageComparison:
    """Compare the miniatures under `alignment`. If either fingerprint has none, compare the cells."""
    has_miniatures = bool(query.miniature and reference.miniature)
    first, second = map(_decode_miniature if has_miniatures else _decode_cells, (query, reference))
    order = 1 if alignment.query_is_part else -1
    part, whole = (orient_image(first, alignment.orientation), second)[::order]
    pair, margins = _register_images(part, whole, alignment)
    tolerance = EDGE_TOLERANCE * (1 if has_miniatures else 2)
    is_inside, is_around = bool(margins.min() > -tolerance), bool(margins.max() < tolerance)
    darker, brighter = sorted(pair, key=np.mean)
    errors, residuals, is_textured = _compute_errors(darker, brighter)
    changed = errors > 1
    is_scene = is_textured and not _has_backdrop(darker)
    is_same = not changed.any() or _is_overlay(changed, residuals, is_scene)
    is_covered = is_inside if alignment.query_is_part else is_around
    if not is_same and changed.mean() < MAX_RETOUCHED_FRACTION:
        detail_ratio = _compare_detail(pair[::order], changed)
        is_redacted = not MAX_REDACTED_DETAIL < detail_ratio < 1 / MAX_REDACTED_DETAIL and not _has_backdrop(darker)
        is_same = is_redacted or is_same_shot(query, reference)
        is_covered &= detail_ratio < MAX_REDACTED_DETAIL
    if not has_miniatures:  # Cells cannot show a small difference, so this errs towards a match.
        is_same |= is_scene and alignment.correlation > MIN_CELL_CORRELATION
        is_same &= _are_cell_colors_equal(query, reference, alignment, is_scene)
    return ImageComparison((is_inside or is_around) and is_same, float(errors.max()), float(changed.mean()), is_covered)


def is_retouch(query: Fingerprint, reference: Fingerprint) -> bool:
    """Return True if `query` is a version of `reference`, in which up to a quarter of the area may be repainted."""
    if are_different_shots(query, reference):
        return False
    grey, reference_grey = get_grey(query.cells), get_grey(reference.cells)
    queries = np.stack([orient_image(grey, index) for index in range(ORIENTATION_COUNT)])
    references = np.stack([reference_grey] * ORIENTATION_COUNT)
    correlations = correlate_frames(queries, references)
    orientation = int(correlations.argmax()) if correlations.max() > MIN_RETOUCH_CORRELATION else 0
    frame = Alignment(orientation, True, FULL_WINDOW, float(correlations[orientation]))
    if is_plain(grey) and is_plain(reference_grey):  # Their correlation may be noise.
        return compare_images(query, reference, frame).changed_fraction < MAX_RETOUCHED_FRACTION
    for alignment in chain([frame], _align_pair(queries, references)):
        if alignment.correlation < MIN_MATCH_CORRELATION:
            continue
        comparison = compare_images(query, reference, alignment)
        # The better the detail correlates, the more may differ: a graduated filter changes a large area.
        limit = MAX_RETOUCHED_FRACTION * sum(
            alignment.correlation > step for step in (MIN_RETOUCH_CORRELATION, HIGH_CORRELATION)
        )
        if comparison.is_match or comparison.changed_fraction < limit:
            return True
    return False


def _align_pair(queries: np.ndarray, references: np.ndarray) -> Iterator[Alignment]:
    """Yield the best alignments of the query's orientations with the reference, with either as the part."""
    parts, wholes = np.concatenate([queries, references]), np.concatenate([references, queries])
    similarities = (compute_window_descriptors(wholes) @ compute_descriptors(parts)[..., None])[..., 0]
    similarities[np.repeat([is_plain(queries[0]), is_plain(references[0])], ORIENTATION_COUNT)] = -1
    pairs, seeds = np.divmod(np.argsort(-similarities, axis=None)[:RETOUCH_SEEDS], len(WINDOWS))
    windows, correlations = align_cells(parts[pairs], wholes[pairs], WINDOWS[seeds])
    for best in np.argsort(-correlations)[:RETOUCH_ALIGNMENTS]:
        is_whole, orientation = divmod(int(pairs[best]), ORIENTATION_COUNT)
        yield Alignment(orientation, not is_whole, windows[best], correlations[best]).normalize()


def _are_cell_colors_equal(query: Fingerprint, reference: Fingerprint, alignment: Alignment, is_scene: bool) -> bool:
    """Return True if the 4 x 4 colours agree (in the mean if `is_scene`, else in every cell), or one is grey."""
    colors = orient_image(get_colors(query.cells), alignment.orientation), get_colors(reference.cells)
    part, whole = (rgb.reshape(-1, 3).T for rgb in colors[:: 1 if alignment.query_is_part else -1])
    pair = np.stack([part @ build_color_sampler(FULL_WINDOW), whole @ build_color_sampler(alignment.window)])
    chromas = pair - pair.mean(axis=1, keepdims=True)
    norms, differences = np.linalg.norm(chromas, axis=1), np.linalg.norm(chromas[0] - chromas[1], axis=0)
    tolerances = CELL_CHROMA_TOLERANCE[0] + CELL_CHROMA_TOLERANCE[1] * norms.max(axis=0)
    is_equal = differences.mean() < MAX_SCENE_CHROMA_ERROR if is_scene else (differences < tolerances).all()
    return bool(is_equal or norms.mean(axis=1).min() < 1.5)


def _compare_detail(pair: list[np.ndarray], changed: np.ndarray) -> float:
    """Return the detail of `pair[0]` divided by that of `pair[1]`, in the core of the `changed` regions.

    Paint or blur leaves one of them flat throughout. A subject that has moved leaves detail in both.
    """
    depths = cv2.distanceTransform(np.pad(changed, 1).astype(np.uint8), cv2.DIST_C, 3)[1:-1, 1:-1]
    if not (core := depths >= max(CORE_DEPTH * depths.max(), 2)).any():
        return 1.0
    lumas = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in pair)
    first_detail, second_detail = (
        np.quantile(np.abs(cv2.Laplacian(luma, -1))[core], DETAIL_QUANTILE) + 0.3 for luma in lumas
    )
    return float(first_detail / second_detail)


def _decode_cells(fingerprint: Fingerprint) -> np.ndarray:
    return cv2.cvtColor(get_grey(fingerprint.cells), cv2.COLOR_GRAY2RGB)


def _decode_miniature(fingerprint: Fingerprint) -> np.ndarray:
    pixels = cv2.imdecode(np.frombuffer(fingerprint.miniature, np.uint8), cv2.IMREAD_COLOR)
    assert pixels is not None
    return cv2.cvtColor(pixels, cv2.COLOR_BGR2RGB).astype(np.float32)


def _register_images(part: np.ndarray, whole: np.ndarray, alignment: Alignment) -> tuple[list[np.ndarray], np.ndarray]:
    """Return the common area of both on one grid and at one sharpness, and the margins of `part` within `whole`."""
    window = FULL_WINDOW if alignment.is_same_frame else alignment.window
    extent = np.maximum(np.diff(window)[:, 0], 0.1) * whole.shape[:2]
    common = np.minimum(extent, part.shape[:2])
    height, width = np.maximum(common * min(0.85, MAX_SIDE / common.max()), MIN_SIDE).astype(int).tolist()
    part, whole = (
        cv2.GaussianBlur(image, (0, 0), sigmaX=_get_sigma(size[1] / width), sigmaY=_get_sigma(size[0] / height))
        for image, size in ((part, part.shape), (whole, extent))
    )
    part = cv2.resize(part, (width, height), interpolation=cv2.INTER_LINEAR)
    whole_size = np.array(whole.shape[1::-1])
    steps = extent[::-1] / (width, height)
    transform = np.diag([*steps, 1.0])
    transform[:2, 2] = window[::-1, 0] * whole_size + steps / 2 - 0.5
    if not alignment.is_same_frame:
        part_luma, whole_luma = (cv2.cvtColor(image, cv2.COLOR_RGB2GRAY) for image in (part, whole))
        transform = refine_transform(part_luma, whole_luma, transform)
    corners = np.array([[0, width, 0, width], [0, 0, height, height], [1.5] * 4]) - 0.5
    x, y = ((transform @ corners)[:2] + 0.5) / whole_size[:, None]
    margins = np.array([y[:2], 1 - y[2:], x[::2], 1 - x[1::2]])
    overhangs = (-margins.min(axis=1)).clip(0, 0.2) * (height, height, width, width)
    top, bottom, left, right = np.rint(overhangs).astype(int) + 2  # The filters mix in what lies beyond an edge.
    return [image[top:-bottom, left:-right] for image in (part, warp_image(whole, transform, part.shape))], margins


def _get_sigma(step: float) -> float:
    """Return the blur that gives the same sharpness on the grid, for `step` source pixels per grid cell."""
    return max(0.9 * step**2 - 0.3, 0.1) ** 0.5


def _compute_errors(darker: np.ndarray, brighter: np.ndarray) -> tuple[np.ndarray, np.ndarray, bool]:
    """Return the error of each region, the signed luma residuals, and whether most of the image is textured.

    An image of few colours, such as a product on white, gets narrow limits: wide ones would map any colourway onto it.
    """
    source, target = (cv2.transform(image, _TO_LUMA_CHROMA) for image in (darker, brighter))
    contrasts = _measure_contrast(source[..., 0]), _measure_contrast(target[..., 0])
    is_textured = bool((contrasts[0] > 1.5).mean() > MIN_TEXTURED_FRACTION)
    chromas = [np.abs(image[..., 1:]).max() for image in (source, target)]
    is_monochrome = [chroma < 3 and not 3 <= max(chromas) <= 3 * chroma for chroma in chromas]  # Not if both are faint.
    if any(is_monochrome):
        darker, brighter = (np.repeat(image[..., :1], 3, axis=2) for image in (source, target))
    # On white, a black product is a darker black-and-white export of any colourway, so that is not allowed for.
    toned = _match_tone(darker, brighter, is_textured) if is_textured or sum(is_monochrome) != 1 else darker
    predicted = cv2.transform(toned, _TO_LUMA_CHROMA)
    residuals = detail = target[..., 0] - predicted[..., 0]
    if is_textured:  # Vignettes, local adjustments and black-and-white mixes change low frequencies.
        detail = residuals - 0.7 * cv2.blur(residuals, (15, 15))
    contrast = np.maximum(*contrasts)
    errors = np.sqrt(np.abs(_average_regions(detail**2))) / (DETAIL_TOLERANCE[0] + DETAIL_TOLERANCE[1] * contrast)
    # Toning clips single pixels, which a curve cannot reproduce from their averages.
    tone_changes = np.abs(predicted[..., 0] - source[..., 0]) / 255
    slack = min(1 + TONE_TOLERANCE * np.square(tone_changes).sum() / (tone_changes.sum() + 1e-6), MAX_TONE_SLACK)
    errors /= slack
    if not any(is_monochrome):
        # A colourway differs in its even areas. In a label, clipped highlights change the hue.
        chroma_slack = np.where(is_textured | (contrast > MIN_DETAIL_CONTRAST), slack, 1)
        errors = np.maximum(errors, _compute_chroma_errors(predicted, target, is_textured) / chroma_slack)
    return errors, residuals, is_textured


def _match_tone(source: np.ndarray, target: np.ndarray, is_textured: bool) -> np.ndarray:
    """Return `source` after the tone curves that best map it to `target`: one for each channel only if textured."""
    levels = source.clip(0, 255).round().astype(np.uint8)
    inputs, changes = levels[::2, ::2].reshape(-1, 3).T, (target - source)[::2, ::2].reshape(-1, 3).T
    curves = shared = _fit_curve(inputs.ravel(), changes.ravel())
    if is_textured:
        limit = 5 + 0.15 * _LEVELS
        curves = np.stack(
            [_fit_curve(*pair).clip(shared - limit, shared + limit) for pair in zip(inputs, changes, strict=True)], 1
        )
    else:
        curves = shared.clip(-15, 15 + 0.45 * _LEVELS).repeat(3)
    toned = (source + cv2.LUT(levels, curves.reshape(256, 1, 3).astype(np.float32))).clip(0, 255)
    # A pixel that averages clipped and unclipped ones, as at an edge against white, has changed by less than the curve.
    # One just below clipping has changed by more, because the smooth curve rounds off that corner.
    is_near_clipping = cv2.dilate(target, np.ones((5, 5), np.uint8)) > 235
    return np.where(
        is_near_clipping, target.clip(np.minimum(source, toned), toned + np.abs(toned - source) * 0.6), toned
    )


def _fit_curve(levels: np.ndarray, changes: np.ndarray) -> np.ndarray:
    """Return the smooth piecewise linear function of the 256 `levels` that fits `changes`, discounting outliers."""
    weights = np.ones(len(levels))
    for _ in range(2):
        counts, sums = np.bincount(levels, weights, 256), np.bincount(levels, weights * changes, 256)
        curve = np.linalg.solve((_KNOTS * counts) @ _KNOTS.T + _ROUGHNESS, _KNOTS @ sums) @ _KNOTS
        weights = 1 / (1 + np.square((changes - curve[levels]) / 4))
    return curve


def _compute_chroma_errors(source: np.ndarray, target: np.ndarray, is_textured: bool) -> np.ndarray:
    """Return the chroma error of each region, after a global change of saturation and white balance."""
    source, target = _average_regions(source), _average_regions(target)
    luma = target[..., 0] / 255
    casts = np.stack([luma, luma**2] if is_textured else [luma])
    samples = casts[:, ::3, ::3].reshape(len(casts), -1)
    chromas = [np.moveaxis(image[::3, ::3, 1:], 2, 0).ravel() for image in (source, target)]
    zeros = np.zeros_like(samples)
    terms = np.vstack([chromas[0], np.hstack([samples, zeros]), np.hstack([zeros, samples])])
    coefficients = _fit_robustly(terms, chromas[1] - chromas[0])
    saturation = np.clip(1 + coefficients[0], *((0, 3) if is_textured else (0.7, 1.4)))
    cast = np.tensordot(casts, coefficients[1:].reshape(2, -1), (0, 1))
    difference = target[..., 1:] - saturation * source[..., 1:] - (cast if is_textured else cast.clip(-12, 12))
    chroma = np.maximum(*(np.hypot(image[..., 1], image[..., 2]) for image in (source, target)))
    tolerance = (CHROMA_TOLERANCE[0] + CHROMA_TOLERANCE[1] * chroma) * (1 if is_textured else 0.65)
    return np.hypot(difference[..., 0], difference[..., 1]) / tolerance


def _fit_robustly(terms: np.ndarray, values: np.ndarray) -> np.ndarray:
    """Return the ridge regression of `values` on the rows of `terms`, discounting outliers."""
    terms = weighted = terms.astype(np.float64)
    for _ in range(3):
        coefficients = np.linalg.solve(weighted @ terms.T + 1e-3 * np.eye(len(terms)), weighted @ values)
        weighted = terms / (1 + np.square((values - coefficients @ terms) / 4))
    return coefficients.astype(np.float32)


def _average_regions(values: np.ndarray) -> np.ndarray:
    return cv2.blur(values, (5, 5))


def _measure_contrast(luma: np.ndarray) -> np.ndarray:
    return np.sqrt(np.maximum(cv2.blur(luma**2, (7, 7)) - cv2.blur(luma, (7, 7)) ** 2, 0))


def _has_backdrop(image: np.ndarray) -> bool:
    """Return True if one level surrounds `image`, as in a pack shot, where a print resembles a watermark."""
    border = np.concatenate([image[0], image[-1], image[:, 0], image[:, -1]])[:, 1]
    return bool((np.abs(border - np.median(border)) < 6).mean() > 0.7)


def _is_overlay(changed: np.ndarray, residuals: np.ndarray, is_textured: bool) -> bool:
    """Return True if the `changed` regions look like a signature or a watermark.

    A signature lies along the bottom edge or in a top corner. A watermark on a textured image makes it only lighter
    or only darker, whereas a subject that has moved leaves `residuals` of both signs.
    """
    energies = np.square(values := residuals[changed])
    if energies.mean() < DETAIL_TOLERANCE[0] ** 2:  # Only the colour differs.
        return False
    margin, third = round(len(changed) * SIGNATURE_MARGIN), changed.shape[1] // 3
    is_peripheral = not (changed[margin:-margin].any() or changed[:margin, third:-third].any())
    is_one_signed = abs(energies[values > 0].sum() / energies.sum() - 0.5) > 0.45
    is_signature = is_peripheral and changed.mean() < MAX_SIGNATURE_FRACTION
    return bool(is_signature or (is_textured and is_one_signed and changed.mean() < MAX_OVERLAY_FRACTION))
