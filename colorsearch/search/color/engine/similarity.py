"""The weights of every code for a shade or a word, and their division among the colours of a query.

A code has two weights. *Coverage*, which ranks photos, peaks at the exact shade or at the word's best example. *Share*,
which is reported, is 1 wherever people would see the colour, in light or in shadow.
"""

import math
from typing import NamedTuple

import numpy as np

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.index import get_anchors
from colorsearch.search.color.engine.names import get_vocabulary
from extraction.color.codebook import get_codebook, quantize_channel
from extraction.color.disk_cache import cache_on_disk
from extraction.color.lattice import BASIS, compute_corner, to_steps
from extraction.color.space import channels_to_ucs, compute_hue_margin
from indexfiles.color.costs import CORNER_COUNT, pack_weights
from indexfiles.jit import inlined, inner_kernel

F = np.float32  # One float64 in a loop would halve its width.
GRID_SIZE = 32  # Lattice steps from -GRID_SIZE / 2 up to GRID_SIZE / 2 include every fine anchor.
FINE_SPACING, FINE_SIGMA = constants.ANCHOR_SPACINGS[0], constants.ANCHOR_SIGMAS[0]


class ColorLookupTables(NamedTuple):
    """Query-independent tables of the codes and anchors."""

    planes: np.ndarray  # (3, codes) points in the colour space.
    codes: np.ndarray  # The codebook's lookup table.
    typicality: np.ndarray  # (words, codes)
    breadths: np.ndarray  # (words,) sums of typicality
    name_scores: np.ndarray  # (words + fine anchors, codes), 0-255: name membership, or name similarity.
    fine_anchors: np.ndarray  # (GRID_SIZE,) * 3: the fine anchor at these steps, or a neighbouring one.
    nearest_anchors: np.ndarray  # (codes, ACCURACY_COUNT), coarse to fine.
    bits: np.ndarray  # Filter bit indices of the anchors' keys.


class ColorBoundary(NamedTuple):
    """Which codes count as a colour. Each threshold is soft: a midpoint, and an edge that is its half-width."""

    sigma: float  # Standard deviation of the Gaussian coverage.
    radius: float  # Threshold of distance.
    radius_edge: float
    name_threshold: float  # Threshold of name similarity or membership.
    name_edge: float
    shading_discount: float  # This and the next are as in `constants.Tolerance`.
    off_hue_weight: float
    spill_ratio: float  # Minimum share / coverage, because a cluster's pixels are scattered around its mean.
    strictness: float  # 0-1: how far coverage is limited to the codes that have a share.


@cache_on_disk
def get_lookup_tables() -> ColorLookupTables:
    book, words, anchor_set = get_codebook(), get_vocabulary(), get_anchors()
    distances = [anchor_set.compute_squared_distances(accuracy) for accuracy in range(len(constants.ANCHOR_SPACINGS))]
    name_scores = np.concatenate([words.name_membership, words.compute_name_similarity(distances[0].argmin(0))])
    fine = np.zeros((GRID_SIZE,) * 3, np.uint32)
    # Write each anchor to its neighbouring cells first, and then to its own.
    for shift in (*(tuple(step - 1) for step in np.argwhere(np.ones((3, 3, 3)))), (0, 0, 0)):
        fine[tuple((anchor_set.steps[0] + shift + GRID_SIZE // 2).T)] = np.arange(*anchor_set.offsets[:2])
    nearest = np.stack(
        [squared.argmin(1) + first for squared, first in zip(distances, anchor_set.offsets, strict=False)][::-1], 1
    )
    planes, typicality = np.ascontiguousarray(book.points.T), np.ascontiguousarray(words.typicality, F)
    name_scores = np.ascontiguousarray(np.rint(name_scores * 255), np.uint8)
    return ColorLookupTables(
        planes, book.table, typicality, typicality.sum(1), name_scores, fine, nearest, anchor_set.bits
    )


@inner_kernel
def compute_word_weights(
    word: int, boundary: ColorBoundary, lookup: ColorLookupTables, term: np.record, out: np.ndarray
) -> None:
    """Fill (2, codes) `out` with the coverage and share weights of `word`, and set the anchors of `term`."""
    for corner in range(CORNER_COUNT):
        term.anchors[corner], term.coefficients[corner] = word, 1 / CORNER_COUNT
    typicality, membership, coverages, shares = lookup.typicality[word], lookup.name_scores[word], out[0], out[1]
    midpoint, slope = F(boundary.name_threshold * 255), F(0.5 / 255 / boundary.name_edge)
    strictness = F(boundary.strictness)
    for code in range(len(shares)):
        shares[code] = _smooth_step((F(membership[code]) - midpoint) * slope)
        coverages[code] = typicality[code] * (F(1) - strictness * (F(1) - shares[code]))


@inner_kernel
def compute_shade_weights(
    red: int,
    green: int,
    blue: int,
    boundary: ColorBoundary,
    lookup: ColorLookupTables,
    term: np.record,
    out: np.ndarray,
) -> None:
    """Fill (2, codes) `out` with the coverage and share weights of a shade, and set the anchors of `term`.

    The share is a product of three soft tests, one loop each: distance (discounted along the direction of shading),
    name similarity and hue. Until the last loop, `coverages` holds squared distances.
    """
    x, y, z = channels_to_ucs(red, green, blue)
    _set_shade_anchors(x, y, z, lookup, term)
    anchors, factors, names = term.anchors, term.coefficients, lookup.name_scores
    first, second, third, fourth = names[anchors[0]], names[anchors[1]], names[anchors[2]], names[anchors[3]]
    c1, c2, c3, c4 = F(factors[0] / 255), F(factors[1] / 255), F(factors[2] / 255), F(factors[3] / 255)

    chroma = math.sqrt(y * y + z * z)
    discount = boundary.shading_discount * _normalize_value(chroma, constants.SHADING_CHROMA_RANGE)
    pale_penalty = constants.PALE_PENALTY * _normalize_value(x, constants.PALE_LIGHTNESS_RANGE)
    off_hue_weight = max(boundary.off_hue_weight - pale_penalty, 0.0)
    hue_weight = F(_normalize_value(chroma, constants.HUE_CHROMA_RANGE) * (1 - off_hue_weight))
    scale = math.sqrt(discount / (x * x + (constants.SHADOW_CHROMA_RATIO * chroma) ** 2 + 1e-9))
    light_x, light_y, light_z = (
        F(x * scale),
        F(y * constants.SHADOW_CHROMA_RATIO * scale),
        F(z * constants.SHADOW_CHROMA_RATIO * scale),
    )
    rate, spill, strictness = F(1 / (2 * boundary.sigma**2)), F(boundary.spill_ratio), F(boundary.strictness)
    radius, radius_slope = F(boundary.radius), F(0.5 / boundary.radius_edge)
    midpoint, name_slope = F(boundary.name_threshold), F(0.5 / boundary.name_edge)
    xs, ys, zs, coverages, shares = lookup.planes[0], lookup.planes[1], lookup.planes[2], out[0], out[1]
    for code in range(len(shares)):
        dx, dy, dz = xs[code] - F(x), ys[code] - F(y), zs[code] - F(z)
        squared, along_light = dx * dx + dy * dy + dz * dz, dx * light_x + dy * light_y + dz * light_z
        coverages[code] = squared
        shares[code] = _smooth_step((radius - math.sqrt(squared - along_light * along_light)) * radius_slope)
    for code in range(len(shares)):
        similarity = c1 * first[code] + c2 * second[code] + c3 * third[code] + c4 * fourth[code]
        similarity = max(similarity, F(1) - coverages[code] * F(1 / constants.SAME_NAME_DISTANCE**2))
        shares[code] *= _smooth_step((similarity - midpoint) * name_slope)
    for code in range(len(shares)):
        margin = compute_hue_margin(ys[code], zs[code], F(y), F(z), F(constants.HUE_SPREAD))
        shares[code] *= F(1) - hue_weight * _smooth_step(margin * F(-0.5 / constants.HUE_EDGE))
    for code in range(len(shares)):
        coverage = _approximate_decay(coverages[code] * rate)
        shares[code] = max(shares[code], spill * coverage)
        coverages[code] = coverage * (F(1) - strictness * (F(1) - shares[code]))

    sigma_factor = min(FINE_SIGMA / boundary.sigma, 1.0) ** 2  # A narrower Gaussian than the anchors' covers less.
    term.intercept *= sigma_factor
    for corner in range(CORNER_COUNT):
        factors[corner] *= sigma_factor


@inlined
def look_up_code(red: int, green: int, blue: int, lookup: ColorLookupTables) -> int:
    return lookup.codes[quantize_channel(red), quantize_channel(green), quantize_channel(blue)]


@inner_kernel
def _set_shade_anchors(x: float, y: float, z: float, lookup: ColorLookupTables, term: np.record) -> None:
    """Set the anchors, coefficients and intercept of `term` from the four fine anchors around the point (x, y, z)."""
    at_u, at_v, at_w = to_steps(x, y, z, FINE_SPACING)
    for corner in range(CORNER_COUNT):
        u, v, w, coefficient = compute_corner(at_u, at_v, at_w, corner)
        term.anchors[corner] = lookup.fine_anchors[
            int(u) + GRID_SIZE // 2, int(v) + GRID_SIZE // 2, int(w) + GRID_SIZE // 2
        ]
        term.coefficients[corner] = coefficient
        for axis in range(3):
            steps = (u - at_u) * BASIS[0, axis] + (v - at_v) * BASIS[1, axis] + (w - at_w) * BASIS[2, axis]
            term.intercept += coefficient * (steps * FINE_SPACING) ** 2 / (2 * FINE_SIGMA**2)


@inner_kernel
def build_weight_tables(weights: np.ndarray, priorities: np.ndarray, totals: np.ndarray, tables: np.ndarray) -> None:
    """Pack (terms, 2, codes) `weights` into `tables`, so that no pixel counts twice among the requested colours.

    A pixel goes mostly to the most similar colour; `priorities`, one per requested colour, divides it between equals.
    Excluded terms keep their weights. `totals` is zeroed (4, codes) scratch space.
    """
    coverage_sums, max_coverages, affinity_sums, max_shares = totals[0], totals[1], totals[2], totals[3]
    competing_count = len(priorities) if len(priorities) > 1 else 0
    for term in range(competing_count):
        coverages, shares, priority = weights[term, 0], weights[term, 1], priorities[term]
        for code in range(len(shares)):
            coverage_sums[code] += coverages[code]
            max_coverages[code] = max(max_coverages[code], coverages[code])
        for code in range(len(shares)):
            affinity_sums[code] += priority * _compute_affinity(coverages[code], shares[code])
            max_shares[code] = max(max_shares[code], shares[code])
    for code in range(len(coverage_sums) if competing_count else 0):  # Convert the two sums to normalising factors.
        # A pixel between two colours counts less than an exact match of either.
        coverage_sums[code] = min((F(1) + max_coverages[code]) / (F(2) * coverage_sums[code] + F(1e-9)), F(1))
        affinity_sums[code] = max_shares[code] / (affinity_sums[code] + F(1e-20))
    for term in range(len(tables)):
        coverages, shares, table = weights[term, 0], weights[term, 1], tables[term]
        if term < competing_count:
            priority = priorities[term]
            for code in range(len(shares)):
                affinity = priority * _compute_affinity(coverages[code], shares[code])
                share = min(shares[code], affinity * affinity_sums[code])
                table[code] = pack_weights(coverages[code] * coverage_sums[code], share)
        else:
            for code in range(len(shares)):
                table[code] = pack_weights(coverages[code], shares[code])


@inlined
def _compute_affinity(coverage: np.float32, share: np.float32) -> np.float32:
    """Return the relative weight with which a colour competes for a code's share."""
    return (coverage + F(1e-4)) ** 2 * share


@inner_kernel
def _normalize_value(value: float, ends: tuple[float, float]) -> float:
    """Return the position of `value` between `ends`, clamped to 0-1."""
    return min(max((value - ends[0]) / (ends[1] - ends[0]), 0.0), 1.0)


@inlined
def _smooth_step(offset: np.float32) -> np.float32:
    """Return a smoothstep of `offset`: 0 at -0.5, and 1 at 0.5."""
    ramp = min(max(offset + F(0.5), F(0)), F(1))
    return ramp * ramp * (F(3) - F(2) * ramp)


@inlined
def _approximate_decay(exponent: np.float32) -> np.float32:
    """Return about exp(-`exponent`), in a form that vectorises. The lower bound avoids slow denormals."""
    return max(F(1) - exponent * F(1 / 128), F(0.85)) ** 128
