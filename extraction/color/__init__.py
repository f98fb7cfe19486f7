"""Colour extraction: the perceptual colour space, and palettes of clustered pixels."""
