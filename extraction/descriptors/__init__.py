"""Global descriptors: one vector for a whole image, compared by Euclidean distance."""
