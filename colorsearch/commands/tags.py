"""`colorsearch tags`."""

import click

from colorsearch.bootstrap import open_library
from colorsearch.commands.terminal import sanitize_text


@click.command("tags")
@click.argument("start", default="")
@click.option("--limit", type=click.IntRange(1, 1_000_000), default=20, show_default=True)
def command(start: str, limit: int) -> None:
    """List the commonest tags, or those that begin with START, with their numbers of photos."""
    open_library()
    from colorsearch.library.keywords.tags import suggest_tags

    for row in suggest_tags(sanitize_text(start), limit):
        click.echo(f"{row['count']:>8} {sanitize_text(row['tag'])}")
