"""The admin pages of the delivery app. Importing each module registers its models."""

from colorsearch.delivery.admin import clients, licenses, site

__all__ = ["clients", "licenses", "site"]
