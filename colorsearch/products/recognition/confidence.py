"""The logistic models that turn match features into probabilities. benchmarks/products/fit_weights.py fits them.

They are fitted on grocery photos, weighted as if most showed a product outside the catalogue, so they are conservative.
"""

from typing import NamedTuple

import numpy as np

from colorsearch.products.recognition.config import (
    DEFAULT_SCORE_MARGIN,
    MAX_INSPECTION_LOG_ODDS,
    MAX_SCORE_MARGIN,
    MIN_INSPECTION_LOG_ODDS,
    MIN_PRINT_LOG_INLIERS,
)
from colorsearch.products.recognition.evidence import MatchFeatures


class ConfidenceModel(NamedTuple):
    identity_weights: MatchFeatures  # Softmax weights: which product it is, given that it is in the catalogue.
    presence_weights: MatchFeatures  # Logistic weights on the best product's features: is it in the catalogue?
    margin_weight: float  # Logistic weight on its score margin over the runner-up.
    bias: float

    def compute_confidences(self, features: np.ndarray) -> np.ndarray:
        """Return the probability of each of P products from `features` (P, len(MatchFeatures)). The sum is below 1."""
        scores = features @ self.identity_weights
        odds = np.exp(scores - scores.max())
        best = MatchFeatures(*features[scores.argmax()])
        log_odds = np.dot(best, self.presence_weights) + self.margin_weight * compute_margin(scores) + self.bias
        if best.inliers >= MIN_PRINT_LOG_INLIERS:
            log_odds = min(log_odds, (2 * best.agreement - 1) * MAX_INSPECTION_LOG_ODDS - MIN_INSPECTION_LOG_ODDS)
        return odds / odds.sum() / (1 + np.exp(-log_odds))


def compute_margin(scores: np.ndarray) -> float:
    """Return the difference between the top two `scores`, capped at MAX_SCORE_MARGIN."""
    return min(float(np.ptp(np.sort(scores)[-2:])), MAX_SCORE_MARGIN) if len(scores) > 1 else DEFAULT_SCORE_MARGIN


WEIGHTS_WITHOUT_EMBEDDING = ConfidenceModel(
    identity_weights=MatchFeatures(
        votes=1.7,
        layout=0.5,
        colors=11.8,
        aligned=-2.6,
        inliers=1.5,
        detail=1.0,
        spread=0.1,
        agreement=2.2,
        conflict=-0.2,
        boundary=10.1,
        look=1.7,
    ),
    presence_weights=MatchFeatures(
        votes=0.1,
        colors=0.8,
        aligned=-1.7,
        detail=0.9,
        color_error=-0.7,
        spread=0.9,
        mean_agreement=4.6,
        conflict=-0.2,
        outlined=0.2,
        boundary=4.8,
        studio=0.9,
    ),
    margin_weight=0.11,
    bias=-3.2,
)
WEIGHTS_WITH_EMBEDDING = ConfidenceModel(
    identity_weights=MatchFeatures(
        votes=0.4,
        layout=0.7,
        colors=8.6,
        aligned=-1.1,
        inliers=0.6,
        shared_detail=1.1,
        agreement=0.9,
        conflict=-0.3,
        boundary=5.9,
        look=0.9,
        closeness=10.6,
        cosine=1.6,
    ),
    presence_weights=MatchFeatures(
        colors=3.0, color_error=-0.4, outlined=1.6, boundary=5.0, closeness=0.4, cosine=4.5, studio=1.4
    ),
    margin_weight=0.26,
    bias=-8.6,
)
