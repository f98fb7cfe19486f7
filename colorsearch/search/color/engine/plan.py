"""Query planning: converting a ColorQuery to a ColorPlan, with a term and a weight table for each colour.

`indexfiles.color.costs` defines how a term's fields determine the cost; `constants` has the tuned values.
"""

import numpy as np

from colorsearch.search.color.engine import constants
from colorsearch.search.color.engine.constants import Favor, Tolerance
from colorsearch.search.color.engine.query import (
    NOT_A_WORD,
    SHARE_TOLERANCE,
    Color,
    ColorOptions,
    ColorQuery,
    parse_term,
)
from colorsearch.search.color.engine.similarity import (
    ColorBoundary,
    ColorLookupTables,
    build_weight_tables,
    compute_shade_weights,
    compute_word_weights,
    get_lookup_tables,
    look_up_code,
)
from extraction.color.codebook import get_codebook
from indexfiles.color.costs import FULL_WEIGHT, PARTIAL_FLAG, REGIONS, REJECTED_FLAG, TERM, ColorPlan, strength_to_cost
from indexfiles.color.keys import ACCURACY_COUNT
from indexfiles.color.records import FULL_SHARE
from indexfiles.color.scan import PROBE_COUNT, SCORE_COLUMN, plan_probes
from indexfiles.jit import MonomorphicKernel, inner_kernel, kernel

NORMAL_TOLERANCE = constants.TOLERANCES["normal"]

# One colour of the query, as input to the planning kernel. An excluded colour has share 0.
TERM_INPUT = np.dtype(
    [
        *((channel, "i8") for channel in ("red", "green", "blue")),
        ("word", "i8"),  # Index in the vocabulary, or NOT_A_WORD.
        ("share", "f8"),
        ("range_min", "f8"),
        ("range_max", "f8"),  # 0 without a range.
        ("region", "i8"),  # Index into REGIONS; 0 without a region.
        ("explicit_share", "f8"),  # The share in the query text, before `distribute_shares`; 0 if there is none.
    ]
)


def plan_query(query: ColorQuery, source_palette: np.ndarray | None = None) -> ColorPlan:
    """Return the plan for `query`. An image with `source_palette`, if that is given, becomes a perfect match."""
    inputs = [
        (
            *color.rgb,
            color.word_index,
            share,
            *(share_range or (0, 0)),
            REGIONS.index(region),
            parse_term(text).share or 0,
        )
        for text, (color, share, share_range, region) in zip(query.c, query.terms, strict=True)
    ] + [(*color.rgb, color.word_index, 0, 0, 0, 0, 0) for color in query.excluded]
    settings = constants.TOLERANCES[query.tolerance], constants.FAVORS[query.favor]
    plan = ColorPlan(*_plan_kernel.call(np.array(inputs, TERM_INPUT), len(query.c), *settings, get_lookup_tables()))
    if query.without:
        _exempt_narrower_words(plan, query)
    if source_palette is not None:  # Coverage fades with distance, so even the source image misses its own shares.
        weights = unpack_weights(plan)[: len(query.c), get_codebook().encode_colors(source_palette["rgb"])]
        coverages, shares = weights.transpose(2, 0, 1) @ source_palette["share"] / FULL_SHARE
        terms = plan.terms[: len(query.c)]
        terms["target"], terms["min_share"] = np.maximum(coverages, 1e-4), np.minimum(terms["min_share"], shares / 2)
    return plan


def unpack_weights(plan: ColorPlan) -> np.ndarray:
    """Return (terms, codes, 2) floats, 0-1: each code's coverage weight and share weight for each term."""
    return _view_weights(plan) / FULL_WEIGHT


def is_color_excluded(color: Color, options: ColorOptions) -> bool:
    """Return True if the exclusions in `options` cover `color`, so that requesting it would find nothing."""
    plan = plan_query(ColorQuery(without=options.without, tolerance=options.tolerance))
    return bool((unpack_weights(plan)[:, get_codebook().encode_colors(np.array(color.rgb)), 1] > 0.1).any())


def _view_weights(plan: ColorPlan) -> np.ndarray:
    """Return a writable (terms, codes, 2) integer view of the packed coverage and share weights."""
    return plan.tables.view(np.uint32).reshape(*plan.tables.shape, 2)


def _exempt_narrower_words(plan: ColorPlan, query: ColorQuery) -> None:
    """Remove each requested word's codes from any broader excluded word: `c=navy&not=blue` means no other blue."""
    shares, breadths = _view_weights(plan)[..., 1], get_lookup_tables().breadths
    for term_index, requested in enumerate(query.terms):
        for excluded_index, excluded in enumerate(query.excluded, len(query.c)):
            color = requested.color
            is_narrower = (
                color.is_word and excluded.is_word and breadths[color.word_index] < breadths[excluded.word_index]
            )
            if (
                is_narrower
                and shares[excluded_index, get_codebook().encode_colors(np.array(color.rgb))] > FULL_WEIGHT / 2
            ):
                shares[excluded_index, shares[term_index] > 0] = 0


@kernel
def _build_plan(
    inputs: np.ndarray, requested_count: int, tolerance: Tolerance, favor: Favor, lookup: ColorLookupTables
) -> tuple:
    """Return the fields of a ColorPlan. The first `requested_count` of `inputs` are requested, the rest excluded."""
    code_count = lookup.planes.shape[1]
    terms, probes = np.zeros(len(inputs), TERM), np.empty((requested_count, PROBE_COUNT, SCORE_COLUMN + 1), np.uint16)
    weights, priorities = np.empty((len(inputs), 2, code_count), np.float32), np.empty(requested_count, np.float32)
    key_anchors = np.empty(ACCURACY_COUNT, np.int64)
    total_share = total_weight = 0.0
    for spec in inputs[:requested_count]:
        total_share, total_weight = total_share + spec.share, total_weight + _compute_raw_weight(spec)

    for index in range(len(inputs)):
        spec, term = inputs[index], terms[index]
        if index < requested_count:
            weight = _compute_raw_weight(spec) / total_weight
            boundary = _build_requested_term(spec, weight, total_share, tolerance, favor, term)
            priorities[index] = 1 / (constants.SHADE_BREADTH if spec.word == NOT_A_WORD else lookup.breadths[spec.word])
            nearest = lookup.nearest_anchors[look_up_code(spec.red, spec.green, spec.blue, lookup)]
            for accuracy in range(ACCURACY_COUNT):
                key_anchors[accuracy] = nearest[accuracy] if spec.word == NOT_A_WORD else spec.word
            plan_probes(lookup.bits, key_anchors, term.target, probes[index])
        else:
            boundary = _build_excluded_term(spec, tolerance, term)
        if spec.word == NOT_A_WORD:
            compute_shade_weights(spec.red, spec.green, spec.blue, boundary, lookup, term, weights[index])
        else:
            compute_word_weights(spec.word, boundary, lookup, term, weights[index])
    tables = np.empty((len(inputs), code_count), np.uint64)
    build_weight_tables(weights, priorities, np.zeros((4, code_count), np.float32), tables)
    return terms, tables, probes, strength_to_cost(_compute_min_strength(inputs, requested_count, favor))


_plan_kernel = MonomorphicKernel(_build_plan)


@inner_kernel
def _compute_min_strength(inputs: np.ndarray, requested_count: int, favor: Favor) -> float:
    """Return the strength, 0-1, that a full match needs."""
    strength = constants.BASE_STRENGTH
    if requested_count > 1 and favor.sigma_ratio <= 1:
        strength = constants.TWO_SHADE_STRENGTH + constants.EXTRA_SHADE_STRENGTH * (min(requested_count, 4) - 2)
    for index in range(requested_count):
        if inputs[index].range_max:
            strength = min(strength, constants.BASE_STRENGTH)
        elif inputs[index].word != NOT_A_WORD:
            strength = min(strength, constants.WORD_STRENGTH)
    return strength


@inner_kernel
def _compute_raw_weight(spec: np.record) -> float:
    """Return a term's weight before normalisation: its share, with a lower bound that depends on its constraints."""
    if spec.range_max:
        return max(spec.share, constants.MIN_RANGE_WEIGHT)
    return max(spec.share, constants.MIN_REGION_WEIGHT if spec.region else constants.MIN_WEIGHT)


@inner_kernel
def _build_requested_term(
    spec: np.record, weight: float, total_share: float, tolerance: Tolerance, favor: Favor, term: np.record
) -> ColorBoundary:
    """Fill in `term` for a requested colour, and return its boundary. `total_share` sums the requested shares."""
    free_share = 1 - total_share if 1 - total_share > SHARE_TOLERANCE else 0.0  # The fraction that may be any colour.
    favors_abundance, is_shade = favor.sigma_ratio > 1, spec.word == NOT_A_WORD
    term.weight, term.region, term.violation_flag = weight, spec.region, PARTIAL_FLAG
    if spec.range_max:
        term.target = constants.RANGE_TARGET_RATIO * spec.share * favor.target_ratio
        term.excess_threshold, term.excess_penalty = (spec.share + spec.range_max) / 2, weight
        term.near_miss_penalty = weight * constants.RANGE_NEAR_MISS_PENALTY
        term.min_share, term.max_share = spec.range_min, spec.range_max
    else:
        term.target = 1 if favors_abundance and free_share else spec.share * favor.target_ratio
        term.excess_threshold = constants.EXCESS_RATIO * spec.share
        term.excess_penalty = 0 if favors_abundance else weight * free_share * constants.EXCESS_PENALTY
        term.near_miss_penalty = weight * max(favor.near_miss_penalty, constants.NEAR_MISS_PENALTY * free_share)
        required = constants.REQUIRED_RATIO * spec.share * (spec.share / total_share) ** (2 if is_shade else 1)
        term.min_share = max(required, min(spec.share / 4, constants.TRACE_SHARE))
        term.max_share = 2  # Unreachable.
        if spec.region:
            term.min_share = constants.REGION_REQUIRED_RATIO * spec.share
        elif spec.share < constants.ACCENT_RATIO * total_share:
            term.min_share = 0
    term.min_share_ratio = constants.MIN_SHARE_RATIO * (weight == 1 and is_shade and not favors_abundance)
    constrained = bool(spec.range_max or spec.region)
    if constrained:
        term.min_coverage = constants.REQUIRED_COVERAGE_RATIO * term.min_share * min(favor.sigma_ratio, 1.0) ** 2
    if not is_shade and spec.explicit_share > 0.5 and not spec.range_max:  # This does not raise `min_coverage`.
        term.min_share = max(term.min_share, constants.DOMINANT_WORD_RATIO * spec.explicit_share)
    strictness = 1.0 if constrained else min(2 * term.near_miss_penalty / weight / constants.NEAR_MISS_PENALTY, 1.0)
    if not is_shade and weight < 1:
        strictness = max(strictness, constants.WORD_STRICTNESS)
    return _build_boundary(spec, tolerance, favor.sigma_ratio, constrained, strictness)


@inner_kernel
def _build_excluded_term(spec: np.record, tolerance: Tolerance, term: np.record) -> ColorBoundary:
    """Fill in `term` for an excluded colour, and return its boundary, which a loose `tolerance` does not widen."""
    term.target = term.excess_threshold = 1
    term.max_share, term.violation_flag = constants.MAX_EXCLUDED_SHARE, REJECTED_FLAG
    capped = tolerance if tolerance.radius < NORMAL_TOLERANCE.radius else NORMAL_TOLERANCE
    name_threshold = capped.name_threshold * (constants.EXCLUDED_NAME_RATIO if spec.word == NOT_A_WORD else 1)
    exclusion = Tolerance(capped.sigma, capped.radius, name_threshold, capped.shading_discount, capped.off_hue_weight)
    return _build_boundary(spec, exclusion, 1.0, True, 0.0)


@inner_kernel
def _build_boundary(
    spec: np.record, tolerance: Tolerance, sigma_ratio: float, constrained: bool, strictness: float
) -> ColorBoundary:
    """Return a colour's boundary. It is sharper if the term is `constrained` by a range, a region or an exclusion."""
    sigma, radius, name_threshold, shading, off_hue = tolerance
    softness, spill = (constants.CONSTRAINED_EDGE_RATIO, 0.0) if constrained else (1.0, constants.SPILL_RATIO)
    name_edge = (constants.SHADE_NAME_EDGE if spec.word == NOT_A_WORD else constants.WORD_NAME_EDGE) * softness
    name_edge = min(name_edge, name_threshold, 1 - name_threshold)
    radius_edge = radius * constants.RADIUS_EDGE_RATIO * softness
    return ColorBoundary(
        sigma * sigma_ratio, radius, radius_edge, name_threshold, name_edge, shading, off_hue, spill, strictness
    )
