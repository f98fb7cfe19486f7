"""Tests of the ridge regression on embeddings."""

import numpy as np

from extraction.memorability.semantic import SemanticModel
from extraction.memorability.training import compute_ranks, cross_validate_semantic


def test_model_fits_a_linear_signal_but_not_noise_and_top_scores_do_not_tie():
    rng = np.random.default_rng(0)
    vectors = rng.normal(size=(200, 16)) / 4

    assert cross_validate_semantic(vectors, vectors[:, 3], 5) > 0.95
    assert abs(cross_validate_semantic(vectors, rng.random(200), 5)) < 0.2
    model = SemanticModel.fit_ranks("space", vectors, compute_ranks(vectors[:, 3]))
    assert 0.8 < model.score_vector(np.eye(16)[3] * 0.9) < model.score_vector(np.eye(16)[3]) < 1
