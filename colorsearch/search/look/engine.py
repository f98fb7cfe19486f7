"""The "Similar look" search without the model: nearest neighbours by global edge, colour and texture descriptors."""

from collections.abc import Mapping

import numpy as np
from PIL import Image

from extraction.descriptors.combination import compute_descriptors
from indexfiles.lookup import read_field
from indexfiles.nearest import build_sketch_layout, find_nearest_vectors
from indexfiles.store import PhotoIdBitmap, Snapshot

# Each factor normalises a descriptor's spread over typical photos, weights it (edges 1, layout 0.5, colours 2,
# Gabor 1) and scales it to int8. Tamura is omitted because it adds nothing to these (benchmarks/look/search.py).
DESCRIPTOR_SCALES = {"edge_histogram": 18.6, "color_layout": 11.0, "color_histogram": 53.5, "gabor": 222.0}
VECTOR_LENGTH = 466
LOOK_LAYOUT = build_sketch_layout(VECTOR_LENGTH, fingerprint=f"look 1 {DESCRIPTOR_SCALES}")
UNRELATED_SQUARED_DISTANCE = 8100  # The mean between two photos picked at random.


def compute_look_record(image: Image.Image) -> np.ndarray:
    """Return the index record of `image` as an array of length 1. It also serves as a query."""
    record = np.zeros(1, LOOK_LAYOUT.record)
    record["vector"] = build_look_vector(compute_descriptors(image, DESCRIPTOR_SCALES))
    return record


def read_look_record(snapshot: Snapshot, photo_id: int) -> np.ndarray | None:
    """Return the indexed record of `photo_id`, or None. This avoids decoding the original file."""
    is_indexed, vectors = read_field(snapshot, np.array([photo_id]), "vector")
    return vectors[0].view(LOOK_LAYOUT.record) if is_indexed[0] else None


def build_look_vector(descriptors: Mapping[str, np.ndarray]) -> np.ndarray:
    """Scale and concatenate `descriptors`, keyed by name, into an int8 vector."""
    scaled = np.concatenate([descriptors[name] * factor for name, factor in DESCRIPTOR_SCALES.items()], axis=-1)
    return np.rint(scaled).clip(-127, 127).astype(np.int8)


def search_look(
    snapshot: Snapshot, query: np.ndarray, allowed: PhotoIdBitmap, limit: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the IDs nearest to the record `query`, and their similarity: 1 if identical, about 0.1 if unrelated."""
    ids, squared_distances = find_nearest_vectors(snapshot, query["vector"][0], allowed, limit)
    return ids, distance_to_similarity(squared_distances)


def distance_to_similarity(squared_distances: np.ndarray) -> np.ndarray:
    return 0.1 ** (squared_distances / UNRELATED_SQUARED_DISTANCE)


def warm_up_look_search(snapshot: Snapshot) -> None:
    """Compile or load the numba kernels needed to search `snapshot`."""
    search_look(snapshot, compute_look_record(Image.new("RGB", (8, 8))), PhotoIdBitmap.from_ids([]), 1)
