"""The paper's semantic feature: a ridge regression on a photo's embedding from the image-text model."""

from dataclasses import dataclass

import numpy as np

REGULARIZATION = 0.3  # For unit vectors. Chosen by cross-validation on LNSIM, where 0.1 to 0.6 do nearly as well.


@dataclass(frozen=True)
class SemanticModel:
    """A linear model on embeddings. Its field names are stored as keys of the weights file."""

    space: str  # The embedding space of its input vectors.
    weights: np.ndarray
    bias: float

    @classmethod
    def fit_ranks(cls, space: str, vectors: np.ndarray, ranks: np.ndarray) -> SemanticModel:
        """Fit a ridge regression from the (N, D) `vectors` to the (N,) `ranks`, which are from 0 to 1."""
        mean = vectors.mean(axis=0)
        centered = vectors - mean
        gram = centered.T @ centered + REGULARIZATION * np.eye(len(mean))
        weights = np.linalg.solve(gram, centered.T @ (ranks - ranks.mean())).astype(np.float32)
        return cls(space, weights, float(ranks.mean() - weights @ mean))

    def score_vector(self, vector: np.ndarray) -> float:
        """Return a score from 0 to 1. It uses tanh, because clipping would make the most memorable photos tie."""
        return float(0.5 + np.tanh(2 * (self.bias + self.weights @ vector - 0.5)) / 2)
