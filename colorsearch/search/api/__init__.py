"""The search endpoints."""
