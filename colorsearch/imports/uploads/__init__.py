"""Chunked uploads from the browser."""
