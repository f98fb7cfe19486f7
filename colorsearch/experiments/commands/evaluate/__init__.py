"""The `colorsearch evaluate` group, with one subcommand per evaluation protocol."""

import click

from colorsearch.experiments.commands.evaluate import keypoints, match, products

command = click.Group(
    "evaluate",
    [keypoints.command, match.command, products.command],
    help="Measure search quality on your own labelled photos.",
)
