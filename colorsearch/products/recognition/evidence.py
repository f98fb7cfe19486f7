"""The evidence for each candidate product, pooled over its reference images."""

import math
from collections import Counter, defaultdict
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import cv2
import numpy as np

from colorsearch.products.recognition.config import (
    ALIGNMENTS_PER_PRODUCT,
    COLOR_CANDIDATES,
    EMBEDDING_CANDIDATES,
    MAX_INSPECTION_LOG_ODDS,
    MIN_ALIGNMENT_EVIDENCE,
    MIN_DETAIL_FRACTION,
    MIN_VOTE_FRACTION,
    UNRELATED_BOUNDARY_DISTANCE,
)
from colorsearch.products.recognition.embedding_classifier import EmbeddingScore
from colorsearch.products.recognition.image_features import HISTOGRAM_SCALE, ProductImage
from colorsearch.products.recognition.index import ProductCatalog
from colorsearch.products.recognition.votes import ProductVotes, compute_votes
from colorsearch.search.look.engine import UNRELATED_SQUARED_DISTANCE
from colorsearch.search.match.engine.candidates import read_feature_points
from colorsearch.search.match.engine.verification import Alignment, Correspondences
from extraction.subject.agreement import predict_agreement
from extraction.subject.cell_comparison import AlignedPair, align_pair, compare_cells
from extraction.subject.overlay import Overlay, SurfaceMaps, compute_overlay, compute_pooling_weights, pool_overlays
from indexfiles.nearest import find_nearest_vectors


class MatchFeatures(NamedTuple):
    """The inputs of the confidence model for one product. A feature that could not be measured is 0."""

    votes: float = 0  # Log of the product's keypoint votes.
    layout: float = 0  # Log of the best reference's geometrically consistent votes.
    colors: float = 0  # Colour histogram similarity, which needs no texture.
    aligned: float = 0  # 1 if a reference was aligned with the query. The next eight fields require that.
    inliers: float = 0  # Log of the highest inlier count on the product in one alignment.
    detail: float = 0  # Correlation of fine detail over the best reference's whole product.
    shared_detail: float = 0  # The same over the region that all candidates have in common.
    color_error: float = 0  # Over that common region.
    spread: float = 0  # Square root of the fraction of the frame that the inliers span; small for background items.
    agreement: float = 0  # The best inspection score among the references, from 0 to 1.
    mean_agreement: float = 0  # The mean inspection score.
    conflict: float = 0  # High if many points match although part of the pack differs.
    outlined: float = 0  # 1 if the query and a reference have reliable masks. The next two fields require that.
    boundary: float = 0  # Similarity of their outlines, from -0.5 to 0.5.
    look: float = 0  # Similarity of their global descriptors, likewise.
    closeness: float = 0  # Embedding classifier score, from 0 to 1; the nearest product has 1.
    cosine: float = 0  # Embedding cosine with the nearest reference.
    studio: float = 0  # 1 if the aligned reference is a catalogue image, which a phone photo never matches as well.


@dataclass(frozen=True)
class ProductEvidence:
    """Lazily computed comparisons of one query image with the catalogue's references."""

    catalog: ProductCatalog
    view: ProductImage

    @cached_property
    def votes(self) -> ProductVotes:
        return compute_votes(self.catalog, self.view)

    @cached_property
    def candidates(self) -> dict[int, list[int]]:
        """The reference IDs of each candidate product, most similar to the query first."""
        by_color, _ = find_nearest_vectors(
            self.catalog.appearances, self.view.colors, self.catalog.indexed_ids, COLOR_CANDIDATES
        )
        candidates = defaultdict(list)
        for reference in dict.fromkeys([*self.votes.references, *by_color.tolist()]):
            candidates[self.catalog.products[reference]].append(reference)
        return candidates

    @cached_property
    def features_by_product(self) -> dict[int, MatchFeatures]:
        """The match features of each candidate product, without the embedding features."""
        return {product: self.compute_features(references) for product, references in self.candidates.items()}

    @cached_property
    def embedding_scores(self) -> dict[int, EmbeddingScore]:
        """The embedding classifier's scores. Embedding the query takes longer than all other steps together."""
        assert self.catalog.classifier
        return self.catalog.classifier.rank_products(self.view.embedding, EMBEDDING_CANDIDATES)

    @cached_property
    def features_with_embedding(self) -> dict[int, MatchFeatures]:
        table = dict(self.features_by_product)
        for product, score in self.embedding_scores.items():
            features = table.get(product) or self.compute_features(score.references)
            table[product] = features._replace(closeness=math.exp(score.closeness), cosine=score.cosine)
        return table

    def compute_features(self, references: list[int]) -> MatchFeatures:
        """Return the match features pooled over `references`, which all belong to one product."""
        features = {
            "votes": math.log1p(10 * self.votes.products.get(self.catalog.products[references[0]], 0)),
            "layout": math.log1p(max(self.votes.references.get(ref, 0) for ref in references)),
        }
        if self.view.config.colors:
            features["colors"] = max(float(self.catalog.read_field(ref, "vector") @ self._colors) for ref in references)
        return MatchFeatures(**features, **self._measure_alignment(references), **self._measure_shape(references))

    def align_reference(self, reference: int) -> Alignment | None:
        points = read_feature_points(self.catalog.features, self.view.config.codebook, reference)
        pairs = Correspondences.from_points(self.view.points, points)
        return pairs.fit_alignment(self.view.corners) if pairs.evidence >= MIN_ALIGNMENT_EVIDENCE else None

    @cached_property
    def inspection_pairs(self) -> dict[int, AlignedPair]:
        """The references with enough correlated detail to inspect, each overlaid on the query."""
        min_detail = MIN_DETAIL_FRACTION * max((layer.mean_similarity for layer in self._overlays.values()), default=0)
        return {
            ref: align_pair(
                self.view.focus,
                self.catalog.read_focus(ref),
                fit.transform,
                fit.query_points,
                self._inlier_weights[ref],
            )
            for ref, fit in self._alignments.items()
            if self._overlays[ref].mean_similarity >= min_detail
        }

    @cached_property
    def _colors(self) -> np.ndarray:
        return self.view.colors / np.float32(HISTOGRAM_SCALE**2)

    @cached_property
    def _agreements(self) -> dict[int, float]:
        """The inspection log-odds of each inspected reference."""
        return {ref: predict_agreement(compare_cells(pair)) for ref, pair in self.inspection_pairs.items()}

    @cached_property
    def _inlier_weights(self) -> dict[int, np.ndarray]:
        """For each aligned reference, each inlier's weight for lying on the product in both images."""
        focus = self.view.focus
        return {
            ref: focus.sample_weights(fit.query_points) * self.catalog.read_focus(ref).sample_weights(fit.photo_points)
            for ref, fit in self._alignments.items()
        }

    @cached_property
    def _alignments(self) -> dict[int, Alignment]:
        votes = self.votes
        min_votes = MIN_VOTE_FRACTION * max(votes.products.values(), default=0)
        attempts_left = Counter(dict(zip(votes.products, ALIGNMENTS_PER_PRODUCT, strict=False)))
        alignments = {}
        for reference in votes.references:
            product = self.catalog.products[reference]
            if attempts_left[product] and votes.products[product] >= min_votes:
                attempts_left[product] -= 1
                if alignment := self.align_reference(reference):
                    alignments[reference] = alignment
        return alignments

    @cached_property
    def _overlays(self) -> dict[int, Overlay]:
        surface = SurfaceMaps.from_rgb(self.view.focus.rgb, self.view.focus.weights)
        return {
            ref: compute_overlay(surface, self.catalog.read_focus(ref), fit.transform)
            for ref, fit in self._alignments.items()
        }

    @cached_property
    def _common_region(self) -> np.ndarray:
        return compute_pooling_weights(self._overlays.values())

    def _measure_alignment(self, references: list[int]) -> dict[str, float]:
        fits = {ref: self._alignments[ref] for ref in references if ref in self._alignments}
        if not fits:
            return {}
        best = max(fits, key=lambda ref: self._inlier_weights[ref].sum())
        weights = self._inlier_weights[best]
        spread = _compute_spread(fits[best].query_points[weights >= weights.max() / 10])
        features = {"aligned": 1, "inliers": math.log1p(weights.sum()), "spread": spread}
        features["studio"] = float(self.catalog.read_field(best, "outlined"))
        if self.view.config.overlay:
            overlays = [self._overlays[ref] for ref in fits]
            features["detail"] = max(layer.mean_similarity for layer in overlays)
            features["shared_detail"], features["color_error"] = pool_overlays(overlays, self._common_region)
            log_odds = [self._agreements[ref] for ref in fits if ref in self.inspection_pairs]
            features |= compute_inspection_features(log_odds, features["inliers"])
        return features

    def _measure_shape(self, references: list[int]) -> dict[str, float]:
        """Compare outlines (He et al. 2012) and global descriptors, for images with reliable masks."""
        outlined = [ref for ref in references if self.view.uses_outline and self.catalog.read_field(ref, "outlined")]
        if not outlined:
            return {}
        boundary = np.linalg.norm(self._read_fields(outlined, "boundary") - self.view.boundary, axis=1).min()
        look = np.square(self._read_fields(outlined, "look") - self.view.look).sum(axis=1).min()
        return {
            "outlined": 1,
            "boundary": math.exp(-boundary / UNRELATED_BOUNDARY_DISTANCE) - 0.5,
            "look": math.exp(-look / UNRELATED_SQUARED_DISTANCE) - 0.5,
        }

    def _read_fields(self, references: list[int], field: str) -> np.ndarray:
        return np.array([self.catalog.read_field(ref, field) for ref in references], np.float32)


def compute_inspection_features(agreements: list[float], inliers: float) -> dict[str, float]:
    """Return the inspection fields of MatchFeatures from `agreements`, the log-odds of one product's references."""
    scaled = [min(max(log_odds / MAX_INSPECTION_LOG_ODDS, -1), 1) for log_odds in agreements] or [-1]
    return {
        "agreement": (max(scaled) + 1) / 2,
        "mean_agreement": (sum(scaled) / len(scaled) + 1) / 2,
        "conflict": max(-max(scaled), 0) * inliers,
    }


def _compute_spread(points: np.ndarray) -> float:
    """Return the square root of the area of the convex hull of complex `points`."""
    return math.sqrt(cv2.contourArea(cv2.convexHull(points.view(np.float32).reshape(-1, 2))))
