"""Validation of the `--plot` option."""

from importlib.util import find_spec
from pathlib import Path

import click


def validate_plot_path(path: Path) -> None:
    """Raise a click error if no plot can be written to `path`. Call it before the slow measurements."""
    if not find_spec("matplotlib"):
        raise click.ClickException("Plots need matplotlib: pip install 'stock-colorsearch[plots]'.")
    if path.suffix.lower() not in {".png", ".svg", ".pdf"} or not path.parent.is_dir():
        raise click.BadParameter("Give a .png, .svg or .pdf file in a folder that exists.", param_hint="--plot")
