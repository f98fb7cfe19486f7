"""Colour search for stock photography."""
