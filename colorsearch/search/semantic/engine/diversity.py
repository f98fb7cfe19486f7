"""Near-duplicate detection, so that copies and the frames of a burst do not fill a page of results."""

import numpy as np

from colorsearch.search.look import engine
from colorsearch.search.semantic.engine.constants import DUPLICATE_COSINE, MIN_LOOK_SIMILARITY, NEAR_COSINE
from indexfiles.lookup import read_field
from indexfiles.store import Snapshot
from indexfiles.vectors import read_vectors


def count_duplicates(embeddings: Snapshot, look_index: Snapshot, ids: np.ndarray) -> np.ndarray:
    """Return, for each of the ranked `ids`, the number of its near-duplicates that precede it.

    `look_index` holds the visual descriptors of the look search, which confirm pairs with a lower embedding cosine.
    """
    embedded_ids, vectors = read_vectors(embeddings, ids)
    cosines = vectors @ vectors.T
    has_look, look_vectors = read_field(look_index, embedded_ids, "vector")
    dot_products = look_vectors.astype(np.float32) @ look_vectors.astype(np.float32).T
    squared_distances = dot_products.diagonal() + dot_products.diagonal()[:, None] - 2 * dot_products
    same_look = (engine.distance_to_similarity(squared_distances) >= MIN_LOOK_SIMILARITY) & has_look & has_look[:, None]
    duplicates = (cosines >= DUPLICATE_COSINE) | (cosines >= NEAR_COSINE) & same_look
    counts = np.zeros(len(ids), int)
    counts[np.isin(ids, embedded_ids)] = np.tril(duplicates, -1).sum(axis=1)
    return counts
