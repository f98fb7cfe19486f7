"""The image-text model, for commands that use no library."""

import click

from colorsearch import environment
from extraction.embedding.source import DEFAULT_MODEL, ModelSource, resolve_model_source


def find_installed_model() -> ModelSource | None:
    """Return the model that COLORSEARCH_MODEL names, or None if it is off or (with a warning) not installed."""
    name = environment.read_text("COLORSEARCH_MODEL") or DEFAULT_MODEL
    try:
        source = None if name.lower() == "off" else resolve_model_source(name)
    except ValueError as error:
        raise click.ClickException(f"COLORSEARCH_MODEL: {error}.") from error
    if source and not source.is_ready():
        click.echo("Doing without the image-text model. `colorsearch serve` installs it.", err=True)
        return None
    return source
