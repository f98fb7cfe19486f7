"""Photos and albums: their models, file storage and edit operations."""
