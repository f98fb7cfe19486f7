"""The papers' experiments and the capacity tests. No search or import depends on them."""
