"""The storage of originals and renditions."""
