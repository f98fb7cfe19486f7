"""Listing and classification of the files in directories and zips."""
