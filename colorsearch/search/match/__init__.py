"""Same object: search by local features."""
