"""The ranking of photos by embedding, keywords and colours together."""
