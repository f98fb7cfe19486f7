"""Warnings about settings that are valid, but probably not what was meant."""

import ipaddress

import click
from django.conf import settings

from colorsearch import environment


def print_warnings(host: str | None = None) -> None:
    """Print the warnings to stderr. `host` is the address that the web server listens on, if there is one."""
    warnings = list(environment.iter_unknown_name_warnings())
    if host and not ipaddress.ip_address(host).is_loopback and not settings.EXPOSED:
        warnings += ["Only the name localhost is answered, and without rate limits, until COLORSEARCH_SITE_URL is set."]
    if host and settings.SHARED_STORAGE and not environment.read_text("COLORSEARCH_SECRET_KEY"):
        warnings += ["Without COLORSEARCH_SECRET_KEY, a login holds only on the web server that made it."]
    for warning in warnings:
        click.echo(f"Warning: {warning}", err=True)
