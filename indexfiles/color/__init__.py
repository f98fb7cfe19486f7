"""The colour index: Bloom filters with a bit-sliced scan, and the search of palettes by cost."""
