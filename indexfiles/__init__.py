"""Index files: writing arrays to them, and searching them for (photo id, score) pairs."""
