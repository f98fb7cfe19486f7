"""Fixture data and drivers that several test modules share."""
