"""The views for photos, albums, lightboxes and site information."""
