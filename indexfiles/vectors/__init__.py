"""Approximate cosine-similarity search among unit vectors in a segment store."""

from indexfiles.vectors.layout import build_cosine_layout, to_vector_records
from indexfiles.vectors.search import compute_similarities, find_most_similar, read_vectors

__all__ = ["build_cosine_layout", "compute_similarities", "find_most_similar", "read_vectors", "to_vector_records"]
