"""Voting: each query keypoint votes for the products that have a similar keypoint with similar surrounding colours."""

from dataclasses import dataclass, field

import numpy as np

from colorsearch.products.recognition.config import (
    COLOR_WEIGHTS,
    DEFAULT_COLOR_TERM,
    DISTANCE_WEIGHT,
    FOCUS_WEIGHT,
    LOG_SCALE_WEIGHT,
    MARGIN_WEIGHT,
    MAX_KEYPOINT_SCALE,
    MIN_VOTE_MARGIN,
    NO_MATCH_PROBABILITY,
    PAIR_BIAS,
    RESCORED_PAIRS,
    RESCORED_REFERENCES,
    VOTE_NEIGHBORS,
)
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.products.recognition.index import ProductCatalog
from colorsearch.search.match.engine import ratios
from colorsearch.search.match.engine.constants import UNRELATED_DISTANCE
from colorsearch.search.match.engine.neighbors import find_neighbors
from extraction.local.codes import unpack_geometry
from extraction.subject.keypoint_colors import compare_ring_colors


@dataclass(frozen=True)
class ProductVotes:
    """Vote totals by product ID and by reference ID, each in descending order."""

    products: dict[int, float] = field(default_factory=dict)
    references: dict[int, float] = field(default_factory=dict)  # Counts geometrically consistent pairs only.


def compute_votes(catalog: ProductCatalog, view: ProductImage) -> ProductVotes:
    """Return the votes of `view`. A keypoint's vote is split among products, which discounts a shared brand logo."""
    points = view.points
    if not len(points) or not catalog.features.segments:
        return ProductVotes()
    hits = find_neighbors(catalog.features, view.config.codebook, points.vectors, catalog.indexed_ids, VOTE_NEIGHBORS)
    baselines = UNRELATED_DISTANCE + np.bincount(hits.features, hits.distances - UNRELATED_DISTANCE) / VOTE_NEIGHBORS
    margins = baselines[hits.features] - hits.distances
    rows = np.flatnonzero(margins > MIN_VOTE_MARGIN)
    if not len(rows):
        return ProductVotes()
    features, references = hits.features[rows], hits.photos[rows]

    priors = LOG_SCALE_WEIGHT * np.log(np.abs(points.frames).clip(max=MAX_KEYPOINT_SCALE))
    priors += FOCUS_WEIGHT * view.focus.sample_weights(points.positions)
    log_odds = PAIR_BIAS + priors[features] + DISTANCE_WEIGHT * hits.distances[rows] + MARGIN_WEIGHT * margins[rows]
    color_errors = compare_ring_colors(view.surroundings[features], hits.records["surroundings"][rows])
    log_odds += color_errors @ COLOR_WEIGHTS if view.config.colors else DEFAULT_COLOR_TERM
    probabilities = (1 / (1 + np.exp(-log_odds))).astype(np.float32)

    order = np.argsort(-probabilities, kind="stable")
    features, references, probabilities = features[order], references[order], probabilities[order]
    source, target = (points.positions[features], points.frames[features]), hits.records["place"][rows[order]]
    return ProductVotes(
        _sum_product_votes(features, catalog.get_product_ids(references), probabilities),
        _score_references(references, probabilities, (*source, *unpack_geometry(target))),
    )


def _sum_product_votes(features: np.ndarray, products: np.ndarray, probabilities: np.ndarray) -> dict[int, float]:
    """Sum votes by product, counting each keypoint's best pair per product. `probabilities` must be descending."""
    _, best = np.unique(products << 16 | features, return_index=True)
    features, probabilities = features[best], probabilities[best]
    shares = probabilities / (np.bincount(features, probabilities)[features] + NO_MATCH_PROBABILITY)
    product_ids, inverse = np.unique(products[best], return_inverse=True)
    return _sort_by_score(product_ids.tolist(), np.bincount(inverse, probabilities * shares).tolist())


def _score_references(
    references: np.ndarray, probabilities: np.ndarray, geometry: tuple[np.ndarray, ...]
) -> dict[int, float]:
    """Score the top `references` by the length-ratio check. `geometry` is query and reference positions and frames."""
    order = np.argsort(references, kind="stable")
    starts = np.flatnonzero(np.diff(references[order].astype(np.int64), prepend=-1, append=-1))
    weights, geometry = probabilities[order], tuple(column[order] for column in geometry)
    rescored = np.argsort(-np.add.reduceat(weights**2, starts[:-1]), kind="stable")[:RESCORED_REFERENCES]
    scores = []
    for group in rescored.tolist():
        top = slice(starts[group], min(starts[group + 1], starts[group] + RESCORED_PAIRS))
        scores.append(
            float(ratios.compute_support(*(column[top] for column in geometry), weights[top]) @ weights[top]) ** 0.5
        )
    return _sort_by_score(references[order[starts[rescored]]].tolist(), scores)


def _sort_by_score(ids: list[int], scores: list[float]) -> dict[int, float]:
    return dict(sorted(zip(ids, scores, strict=True), key=lambda pair: -pair[1]))
