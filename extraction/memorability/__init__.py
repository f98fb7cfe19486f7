"""Memorability prediction from image regions (Khosla et al. 2012), and from image embeddings."""
