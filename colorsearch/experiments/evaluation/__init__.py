"""Metrics and protocols that call the real search functions."""
