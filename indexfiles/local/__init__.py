"""The inverted index of local features: rows sorted by visual word, and the Hamming-distance scan."""
