"""Training and cross-validation of the memorability models on scored photos."""

from collections.abc import Callable, Sequence

import cv2
import numpy as np
from PIL import Image, ImageOps

from extraction.memorability.model import RegionDictionary, RegionModel, compute_memberships, pool_memberships
from extraction.memorability.patches import PATCHES, describe_patches
from extraction.memorability.semantic import SemanticModel

# Chosen by cross-validation on LNSIM.
REGION_TYPE_COUNT = 192
SAMPLED_PATCH_COUNT = 12_000
BANDWIDTH_RATIO = 0.4  # A dictionary's squared bandwidth over the mean squared distance to the nearest centre.
REGULARIZATION = 4.0
MIN_PHOTOS = 20


def train_region_model(images: Sequence[Image.Image], scores: np.ndarray, seed: int = 0) -> RegionModel:
    """Fit a model that orders `images` as `scores` do. Only the order of the scores matters."""
    if len(images) < MIN_PHOTOS:
        raise ValueError(f"Training needs at least {MIN_PHOTOS} scored photos, not {len(images)}.")
    if np.ptp(scores) == 0:
        raise ValueError("All the photos have the same score, so there is no order to learn.")
    dictionaries = _learn_dictionaries(images, seed)
    # A mirrored photo is as memorable as its original, which doubles the examples.
    views = (view for image in images for view in (image, ImageOps.mirror(image)))
    presence = np.array([pool_memberships(compute_memberships(dictionaries, view)) for view in views])
    return RegionModel(dictionaries, *_fit_ranking(presence, compute_ranks(scores).repeat(2)))


def cross_validate_regions(images: Sequence[Image.Image], scores: np.ndarray, folds: int) -> float:
    """Return Spearman's correlation between `scores` and the region model's out-of-fold predictions."""

    def predict_fold(train_ids: np.ndarray, test_ids: np.ndarray) -> list[float]:
        model = train_region_model([images[i] for i in train_ids.tolist()], scores[train_ids])
        return [model.score_image(images[i]) for i in test_ids.tolist()]

    return _score_folds(predict_fold, scores, folds)


def cross_validate_semantic(vectors: np.ndarray, scores: np.ndarray, folds: int) -> float:
    """Return Spearman's correlation between `scores` and the semantic model's out-of-fold predictions."""

    def predict_fold(train_ids: np.ndarray, test_ids: np.ndarray) -> list[float]:
        return list(
            map(
                SemanticModel.fit_ranks("", vectors[train_ids], compute_ranks(scores[train_ids])).score_vector,
                vectors[test_ids],
            )
        )

    return _score_folds(predict_fold, scores, folds)


def _score_folds(
    predict_fold: Callable[[np.ndarray, np.ndarray], list[float]], scores: np.ndarray, folds: int
) -> float:
    """Return the out-of-fold rank correlation of `predict_fold(train_ids, test_ids)` with `scores`."""
    fold_ids, predictions = np.random.default_rng(0).permutation(len(scores)) % folds, np.zeros(len(scores))
    for fold in range(folds):
        predictions[fold_ids == fold] = predict_fold(np.flatnonzero(fold_ids != fold), np.flatnonzero(fold_ids == fold))
    return float(np.corrcoef(compute_ranks(predictions), compute_ranks(scores))[0, 1])


def compute_ranks(values: np.ndarray) -> np.ndarray:
    """Return the fraction of `values` below each value, with ties counting half."""
    ordered = np.sort(values)
    return (ordered.searchsorted(values, "left") + ordered.searchsorted(values, "right")) / (2 * len(values))


def _learn_dictionaries(images: Sequence[Image.Image], seed: int) -> dict[str, RegionDictionary]:
    rng = np.random.default_rng(seed)
    patches_per_photo = min(len(PATCHES), -(-SAMPLED_PATCH_COUNT // len(images)))
    samples: dict[str, list[np.ndarray]] = {}
    for image in images:
        indices = rng.choice(len(PATCHES), patches_per_photo, replace=False)
        for name, patches in describe_patches(image).items():
            samples.setdefault(name, []).append(patches[indices])
    return {name: _cluster_patches(np.concatenate(patches), seed) for name, patches in samples.items()}


def _cluster_patches(patches: np.ndarray, seed: int) -> RegionDictionary:
    cv2.setRNGSeed(seed)
    criteria = (cv2.TERM_CRITERIA_MAX_ITER, 6, 0)
    squared_error, _, centers = cv2.kmeans(
        patches, REGION_TYPE_COUNT, np.zeros(0, np.int32), criteria, 1, cv2.KMEANS_PP_CENTERS
    )
    return RegionDictionary(centers, max(float(np.sqrt(BANDWIDTH_RATIO * squared_error / len(patches))), 1e-3))


def _fit_ranking(presence: np.ndarray, targets: np.ndarray) -> tuple[np.ndarray, float]:
    """Fit weights and a bias that predict the rank difference of each pair of photos (RankRLS, Pahikkala et al. 2007).

    The paper uses SVM-Rank. With a squared loss, the sum over all pairs is ridge regression on centred ranks.
    """
    mean = presence.mean(axis=0)
    # Scale each feature to the same total variance, so that all have equal influence.
    scales = np.sqrt(presence.var(axis=0).sum(axis=-1, keepdims=True) * len(mean)) + 1e-6
    rows = ((presence - mean) / scales).reshape(len(presence), -1)
    gram = rows.T @ rows + 2 * REGULARIZATION * np.eye(rows.shape[1])
    solution = np.linalg.solve(gram, rows.T @ (targets - targets.mean()).astype(np.float32))
    weights = (solution.reshape(mean.shape) / scales).astype(np.float32)
    return weights, float(targets.mean() - np.vdot(weights, mean))
