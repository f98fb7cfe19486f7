"""Local feature extraction: keypoint detection, descriptors, and their quantisation to hash codes."""
