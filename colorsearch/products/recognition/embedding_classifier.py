"""Classification of image embeddings among the catalogue's products, by shrinkage linear discriminant analysis."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from colorsearch.products.recognition.config import LDA_SHRINKAGE
from indexfiles.store import IndexLayout


@cache
def get_embedding_layout(length: int, space: str) -> IndexLayout:
    return IndexLayout(_build_record_dtype(length), f"product content 1 {space}")


def build_embedding_record(vector: np.ndarray) -> np.ndarray:
    return np.array([(vector,)], _build_record_dtype(len(vector)))


def _build_record_dtype(length: int) -> np.dtype:
    return np.dtype([("vector", "<f2", length)])


@dataclass(frozen=True)
class EmbeddingScore:
    """The similarity of one product to a query embedding."""

    closeness: float  # Negative log of the squared Mahalanobis distance, shifted so that the nearest product has 0.
    cosine: float  # Cosine similarity to the product's nearest reference.
    references: list[int]  # Reference IDs, nearest first.


class EmbeddingClassifier:
    """A nearest-mean classifier that down-weights within-product variation, such as lighting and viewpoint."""

    def __init__(self, references: np.ndarray, products: np.ndarray, vectors: np.ndarray) -> None:
        order = np.argsort(products, kind="stable")
        self._references, self._vectors = references[order], vectors[order].astype(np.float32)
        self._products, starts, counts = np.unique(products[order], return_index=True, return_counts=True)
        self._bounds = np.append(starts, len(order))
        means = np.add.reduceat(self._vectors, starts) / counts[:, None].astype(np.float32)
        deviations = self._vectors - means.repeat(counts, axis=0)
        scatter = deviations.T @ deviations + LDA_SHRINKAGE * np.eye(means.shape[1], dtype=np.float32)
        self._whitening = np.linalg.inv(np.linalg.cholesky(scatter)).T
        self._means = means @ self._whitening

    def rank_products(self, vector: np.ndarray, count: int) -> dict[int, EmbeddingScore]:
        """Return the scores of the `count` products nearest to the unit `vector`, by product ID, best first."""
        distances = np.log(np.square(self._means - vector @ self._whitening).sum(axis=1) + 1e-2)
        scores = {}
        for index in np.argsort(distances, kind="stable")[:count].tolist():
            rows = slice(self._bounds[index], self._bounds[index + 1])
            cosines = self._vectors[rows] @ vector
            references = self._references[rows][np.argsort(-cosines, kind="stable")].tolist()
            closeness = float(distances.min() - distances[index])
            scores[int(self._products[index])] = EmbeddingScore(closeness, float(cosines.max()), references)
        return scores
