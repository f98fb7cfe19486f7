"""`colorsearch search`."""

import json
from typing import Any

import click

from colorsearch.bootstrap import open_library
from colorsearch.commands import query_options
from colorsearch.commands.terminal import format_swatch, sanitize_text

BAR_CELLS = 24


@click.command("search", cls=query_options.QueryCommand, query="colorsearch.search.color.service:ColorSearch")
@click.argument("c", metavar="[COLOR]...", nargs=-1)
@query_options.add_image_options
@click.option("--mode", metavar="palette|look|match|product", help="What to find from the picture. Default: palette.")
@click.option("--credits", is_flag=True, help="Print each photo's credit line too.")
@click.option("--json", "as_json", is_flag=True, help="Print the API's response.")
def command(
    image: Any, photo: int | None, mode: str | None, crop: str, credits: bool, as_json: bool, **options: Any
) -> None:
    """Find photos by colour, as in: colorsearch search ff7f50:40 "sky blue"

    A COLOR is a word, which covers every shade of that name, or one shade in hex or rgb(). It may be followed by a
    share (:40) or a range (:1-5), and then by a region (@top).
    """
    open_library()
    from colorsearch.core.responses import encode_json
    from colorsearch.search.color import service

    options = query_options.drop_unset(options)
    with query_options.convert_usage_errors():
        if image or photo:
            response = query_options.search_by_image(mode or "palette", image, photo, crop, options)
        elif mode or crop:
            raise click.UsageError("--mode and --crop need a picture. Add --image or --photo.")
        else:
            response = service.run_color_search(service.ColorSearch(**options))
    if as_json:
        click.echo(json.dumps(json.loads(encode_json(response)), indent=2))
    else:
        _print_response(response, credits)


def _print_response(response: dict, credits: bool) -> None:
    for result in response.get("results", []):
        click.echo(_format_result(result))
        if credits:
            click.echo(f"{'':>8} {sanitize_text(result['credit_line'])}")
    for product in response.get("products", []):
        click.echo(f"{product['confidence']:4.0%} {sanitize_text(product['product'])}")
    if response.get("message") or response.get("results") == []:
        click.echo(response.get("message") or "No photo matches.")
    if response.get("notice"):
        click.echo(sanitize_text(response["notice"]))
    for relaxation in response.get("relax", []):
        click.echo(f"To find full matches: {sanitize_text(relaxation['message'])}.")


def _format_result(result: dict) -> str:
    shares = ", ".join(f"{term['share']:.0%} {term['name']}" for term in result.get("shares", []))
    parts = [
        f"{result['id']:>8}",
        shares and f"{result['match']:4.0%}",
        _format_palette(result["palette"]),
        sanitize_text(result["filename"]),
        sanitize_text(result["title"]),
        shares and f"[{shares}]",
        result.get("partial") and "(partial)",
    ]
    return " ".join(filter(None, parts))


def _format_palette(palette: list[dict]) -> str:
    """Return `palette` as a bar of BAR_CELLS cells, each colour as wide as its share."""
    bar, filled, total_share = "", 0, 0.0
    for swatch in palette:
        total_share += swatch["share"]
        cells = round(total_share * BAR_CELLS) - filled
        bar, filled = bar + format_swatch(swatch["hex"], cells), filled + cells
    return bar
