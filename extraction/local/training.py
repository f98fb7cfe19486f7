"""Training of a feature codebook from sample descriptors."""

from collections.abc import Iterable

import numpy as np
from PIL import Image

from extraction.local.codebook import CENTER_COUNT, DIMENSIONS, HASH_BITS, FeatureCodebook, normalize_rows
from extraction.local.features import FEATURE_METHODS, extract_local_features, to_grayscale

MIN_DESCRIPTORS = 20_000
MAX_DESCRIPTORS = 200_000
WHITENING_POWER = 0.2  # Exponent of the variance dividing a component; 0.5 amplifies noise. Chosen empirically.
MAX_TRAINING_IMAGES = 400  # Enough for MAX_DESCRIPTORS.
ITERATION_COUNT = 15  # Iterations of k-means and of iterative quantisation. Chosen empirically.


def train_from_images(images: Iterable[Image.Image], method: str) -> FeatureCodebook:
    """Train a codebook for the feature `method` on up to MAX_TRAINING_IMAGES decoded `images`."""
    descriptors = [np.empty((0, FEATURE_METHODS[method].DIMENSIONS), np.float32)]
    descriptors += [extract_local_features(to_grayscale(image), method).descriptors for image in images]
    return train_codebook(np.concatenate(descriptors), FEATURE_METHODS[method].MIRROR)


def train_codebook(descriptors: np.ndarray, mirror: np.ndarray, seed: int = 0) -> FeatureCodebook:
    """Train a codebook on `descriptors` (N, D) and their mirrored versions, `descriptors[:, mirror]`."""
    distinct = np.unique(descriptors, axis=0)
    if len(distinct) < MIN_DESCRIPTORS:
        raise ValueError(
            f"Training needs {MIN_DESCRIPTORS:,} different features, and these photos have {len(distinct):,}. "
            "Add more photos first."
        )
    rng = np.random.default_rng(seed)
    sample = rng.permutation(distinct)[:MAX_DESCRIPTORS].astype(np.float32)
    sample[::2] = sample[::2, mirror]
    mean, projection, signs = _fit_pca(sample, mirror)
    vectors = normalize_rows((sample - mean) @ projection)
    coarse, residuals = _fit_k_means(vectors, rng)
    fine, residuals = _fit_k_means(residuals, rng)
    rotation = fit_itq_rotation(residuals[: MAX_DESCRIPTORS // 4], HASH_BITS, rng)
    return FeatureCodebook(
        *(np.ascontiguousarray(a, np.float32) for a in (mean, projection, signs, coarse, fine, rotation))
    )


def fit_itq_rotation(vectors: np.ndarray, bit_count: int, rng: np.random.Generator) -> np.ndarray:
    """Fit a rotation (bit_count, D) to centred `vectors` (N, D) by iterative quantisation (Gong and Lazebnik 2011).

    The rows are scaled so that `np.sign(vectors @ rotation.T) @ rotation` is the least-squares fit to `vectors`.
    """
    correlation = rng.normal(size=(bit_count, vectors.shape[1])).astype(np.float32)
    for _ in range(ITERATION_COUNT):
        left, _, right = np.linalg.svd(correlation, full_matrices=False)
        signs = np.sign(vectors @ (left @ right).T)
        correlation = signs.T @ vectors
    return np.linalg.lstsq(signs.T @ signs, correlation)[0]


def _fit_pca(sample: np.ndarray, mirror: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the PCA mean, the projection, and the sign by which mirroring multiplies each component.

    The covariance is symmetrised under the permutation `mirror`, so mirroring preserves or negates each component.
    """
    covariance = np.cov(sample.T)
    variances, axes = np.linalg.eigh(covariance + covariance[mirror][:, mirror])
    variances, axes = variances[-DIMENSIONS:], axes[:, -DIMENSIONS:]
    mean = sample.mean(axis=0)
    return (mean + mean[mirror]) / 2, axes * variances**-WHITENING_POWER, np.sign((axes * axes[mirror]).sum(axis=0))


def _fit_k_means(vectors: np.ndarray, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the centres and each vector's residual from its centre."""
    centers = rng.choice(vectors, CENTER_COUNT, replace=False)
    for _ in range(ITERATION_COUNT):
        half_norms = np.square(centers).sum(axis=1) / 2
        nearest = np.concatenate(
            [(chunk @ centers.T - half_norms).argmax(axis=1) for chunk in np.array_split(vectors, 64)]
        )
        sums = np.column_stack([np.bincount(nearest, column, CENTER_COUNT) for column in vectors.T])
        centers = (sums / np.maximum(np.bincount(nearest, minlength=CENTER_COUNT), 1)[:, None]).astype(np.float32)
    return centers, vectors - centers[nearest]
