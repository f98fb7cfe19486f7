"""Decide whether two files contain the same image: exactly, by a digest, or perceptually, by a fingerprint."""
