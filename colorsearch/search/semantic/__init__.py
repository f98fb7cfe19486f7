"""Search by description, with the embedding model."""
