"""The image-text model's benchmarks: `speed`, `memory`, and `search` among a million vectors."""
