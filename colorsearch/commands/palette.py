"""`colorsearch palette`."""

from typing import IO, Any

import click

from colorsearch.bootstrap import open_library
from colorsearch.commands import query_options
from colorsearch.commands.terminal import format_swatch

Row = tuple[str, float | None, str]  # A hex colour, its share of an image, and a note to print beside it.


@click.command("palette", cls=query_options.QueryCommand, query="colorsearch.search.facets:PaletteFilters")
@click.argument("colors", metavar="[COLOR]...", nargs=-1)
@click.option("--harmonies", is_flag=True, help="Add the colours that go with each COLOR.")
@query_options.add_image_options
@click.option("--format", type=click.Choice(["css", "json", "ase"]), help="Write a palette file, not a list.")
@click.option("-o", "--output", type=click.File("wb"), help="Where --format writes. Default: the terminal.")
def command(
    colors: tuple[str, ...],
    harmonies: bool,
    image: Any,
    photo: int | None,
    crop: str,
    format: Any,
    output: IO[bytes] | None,
    **options: Any,
) -> None:
    """Show or export a palette: of a picture, of COLORs, or else of the photos that pass the filters."""
    open_library()
    from colorsearch.search import facets
    from colorsearch.search.color.engine.names import get_color_name
    from colorsearch.search.color.engine.swatches import FORMATS, Swatch

    options = query_options.drop_unset(options)
    background = query_options.drop_unset({"background": options.pop("background", None)})
    if sum(map(bool, [colors, image or photo, options])) > 1:
        raise click.UsageError("Give only one of: colours, a picture, or filters.")
    if (crop or background) and not (image or photo):
        raise click.UsageError("--crop and --background need a picture. Add --image or --photo.")
    if harmonies and not colors:
        raise click.UsageError("--harmonies needs a colour, as in: colorsearch palette teal --harmonies")
    if output and not format:
        raise click.UsageError("--output needs --format.")
    with query_options.convert_usage_errors():
        if image or photo:
            result = query_options.search_by_image("palette", image, photo, crop, background | {"limit": 1})
            rows: list[Row] = [(item["hex"], item["share"], f"{item['share']:.1%}") for item in result["palette"]]
        elif colors:
            rows = _build_color_rows(colors, harmonies)
        else:
            result = facets.get_color_facets(facets.PaletteFilters(**options))
            total = result["photos"]
            rows = [(item["hex"], None, f"{item['count']:,} of {total:,} photos") for item in result["colors"]]
    if not rows:
        raise click.ClickException("There are no colours: no photo passes the filters, or the picture is transparent.")
    if format:
        click.echo(FORMATS[format].write([Swatch(color, share) for color, share, _ in rows]), output, nl=False)
    else:
        for color, _, note in rows:
            click.echo(f"{format_swatch(color, 4)} {color} {note}".rstrip() + f" ({get_color_name(color)})")


def _build_color_rows(texts: tuple[str, ...], with_harmonies: bool) -> list[Row]:
    from colorsearch.search.color.engine.swatches import compute_harmonies, parse_swatch

    rows: list[Row] = []
    for swatch in map(parse_swatch, texts):
        rows.append((swatch.hex, swatch.share, f"{swatch.share:.1%}" if swatch.share else ""))
        if with_harmonies:
            rows += [(color, None, name) for name, colors in compute_harmonies(swatch.hex).items() for color in colors]
    return rows
