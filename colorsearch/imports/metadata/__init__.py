"""Import of metadata from CSV files and sidecars."""
