"""The rate limits of delivery. They apply once the site has a public host name, and never to staff."""

from colorsearch.core.rate_limit import RateLimit

DOWNLOADS = RateLimit("downloads a minute", 60)
ZIPS = RateLimit("zips an hour", 30, 60)
LIGHTBOXES = RateLimit("new lightboxes an hour", 30, 60)
EDITS = RateLimit("changes to lightboxes a minute", 240)
ENQUIRIES = RateLimit("enquiries an hour", 5, 60)
