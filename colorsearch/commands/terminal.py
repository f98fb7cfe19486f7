"""Formatting of untrusted text and of colours for a terminal."""

import click


def sanitize_text(text: str) -> str:
    """Replace the unprintable characters of `text`, as a title or filename could hold terminal escapes."""
    return "".join(char if char.isprintable() else " " if char.isspace() else "?" for char in text)


def format_swatch(color: str, cells: int) -> str:
    """Return `cells` spaces on the background `color` ("#rrggbb"). click drops the colour outside a terminal."""
    red, green, blue = bytes.fromhex(color[1:])
    return click.style(" " * cells, bg=(red, green, blue))
