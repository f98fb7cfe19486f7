"""The library's admin pages. Each module registers its own."""

from colorsearch.library.admin import accounts, albums, photo_queues, photos, tokens

__all__ = ["accounts", "albums", "photo_queues", "photos", "tokens"]
