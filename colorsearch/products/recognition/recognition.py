"""The recognition pipeline: match print at the image centre, else use the embedding, else search off-centre."""

from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from colorsearch.products.recognition.confidence import WEIGHTS_WITH_EMBEDDING, WEIGHTS_WITHOUT_EMBEDDING
from colorsearch.products.recognition.config import (
    LOCATE_MIN_INLIERS,
    LOCATE_MIN_VOTES,
    MIN_PRINT_LOG_INLIERS,
    OFF_CENTER_MIN_OFFSET,
    OFF_CENTER_MIN_SPREAD,
    OFF_CENTER_THRESHOLD,
    RECOGNITION_THRESHOLD,
    SIMILAR_CONFIDENCE,
    SIMILAR_COSINE,
)
from colorsearch.products.recognition.evidence import MatchFeatures, ProductEvidence
from colorsearch.products.recognition.image_features import ProductImage
from colorsearch.products.recognition.index import ProductCatalog

Grade = Literal["product", "similar", "unknown"]


@dataclass(frozen=True)
class ProductCandidate:
    product: int
    confidence: float
    references: list[int]  # Reference IDs, most similar to the query first.
    features: MatchFeatures = field(default_factory=MatchFeatures)


@dataclass(frozen=True)
class RecognitionResult:
    evidence: ProductEvidence
    candidates: list[ProductCandidate]  # Best first.
    by_barcode: bool = False

    @classmethod
    def from_evidence(cls, evidence: ProductEvidence, with_model: bool = False) -> RecognitionResult:
        """Rank the candidate products of `evidence`. `with_model` adds the embedding features."""
        table, references = evidence.features_by_product, evidence.candidates
        if with_model:
            table = evidence.features_with_embedding
            references = references | {
                product: score.references for product, score in evidence.embedding_scores.items()
            }
        confidences = (
            (WEIGHTS_WITH_EMBEDDING if with_model else WEIGHTS_WITHOUT_EMBEDDING)
            .compute_confidences(np.array(list(table.values())))
            .tolist()
        )
        candidates = [
            ProductCandidate(product, confidence, references[product], features)
            for (product, features), confidence in zip(table.items(), confidences, strict=True)
        ]
        return cls(evidence, sorted(candidates, key=lambda candidate: -candidate.confidence))

    @property
    def confidence(self) -> float:
        """The first candidate's confidence. It counts as recognised from RECOGNITION_THRESHOLD upwards."""
        return self.candidates[0].confidence if self.candidates else 0

    @property
    def grade(self) -> Grade:
        if self.confidence >= RECOGNITION_THRESHOLD:
            return "product"
        return "similar" if any(map(_is_similar, self.candidates)) else "unknown"


def recognize_product(catalog: ProductCatalog, view: ProductImage) -> RecognitionResult:
    """Rank the products of `catalog` by the probability that `view` shows them."""
    evidence = ProductEvidence(catalog, view)
    if not len(catalog.indexed_ids):
        return RecognitionResult(evidence, [])
    central = RecognitionResult.from_evidence(evidence)
    has_print = max(features.inliers for features in evidence.features_by_product.values()) >= MIN_PRINT_LOG_INLIERS
    if view.embed and not has_print and not catalog.is_all_print and catalog.classifier:
        central = RecognitionResult.from_evidence(evidence, with_model=True)
    if has_print or central.confidence >= RECOGNITION_THRESHOLD or view.has_reliable_mask or not view.config.crop:
        return central
    if (center := _locate_product(catalog, view)) is None or abs(center - view.center) < OFF_CENTER_MIN_OFFSET:
        return central
    off_center = RecognitionResult.from_evidence(ProductEvidence(catalog, replace(view, center=center)))
    is_subject = off_center.candidates[0].features.spread >= OFF_CENTER_MIN_SPREAD
    return off_center if is_subject and off_center.confidence >= OFF_CENTER_THRESHOLD else central


def _is_similar(candidate: ProductCandidate) -> bool:
    features = candidate.features
    return (
        candidate.confidence >= SIMILAR_CONFIDENCE
        or features.inliers >= MIN_PRINT_LOG_INLIERS
        or features.cosine >= SIMILAR_COSINE
    )


def _locate_product(catalog: ProductCatalog, view: ProductImage) -> complex | None:
    """Match the whole frame and return the best reference's position, as fractions of width + i height, or None."""
    full_frame = ProductEvidence(catalog, replace(view, config=replace(view.config, crop=0)))
    reference, votes = next(iter(full_frame.votes.references.items()), (0, 0))
    if votes < LOCATE_MIN_VOTES or not (alignment := full_frame.align_reference(reference)):
        return None
    weights = catalog.read_focus(reference).sample_weights(alignment.photo_points)
    if weights.sum() < LOCATE_MIN_INLIERS:
        return None
    centroid = np.average(alignment.query_points, weights=weights) * max(view.image.size)
    return complex(centroid.real / view.image.width, centroid.imag / view.image.height)
