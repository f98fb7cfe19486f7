"""Parsing a free-text query into search parameters."""
