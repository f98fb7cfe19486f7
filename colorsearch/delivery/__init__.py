"""Delivery of photos: downloads, lightboxes, client links, enquiries and site settings."""
