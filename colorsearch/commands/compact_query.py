"""`colorsearch compact-query`: a client of any server. It needs no library of its own."""

import io
import json
from http.client import HTTPException
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any
from urllib.error import HTTPError
from urllib.parse import urlencode
from urllib.request import Request, urlopen

import click
from platformdirs import user_cache_path

from colorsearch.commands.terminal import sanitize_text

if TYPE_CHECKING:
    from extraction.local.codebook import FeatureCodebook

TIMEOUT_SECONDS = 120


@click.command("compact-query")
@click.argument("photo", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--server", default="http://127.0.0.1:8000", show_default=True, help="The site's address.")
@click.option("--features", type=click.IntRange(8, 4096), default=300, show_default=True, help="14 bytes each.")
@click.option("--filter", "filters", nargs=2, multiple=True, metavar="NAME VALUE", help="As in: --filter album Paris")
@click.option("--save", type=click.File("wb"), help="Write the query to this file instead of sending it.")
@click.option("--json", "as_json", is_flag=True, help="Print the API's response.")
def command(photo: Path, server: str, features: int, filters: tuple, save: IO[bytes] | None, as_json: bool) -> None:
    """Find the same object without uploading PHOTO.

    Its features are extracted here, and only their hash codes and positions are sent: a few kB.
    """
    from colorsearch.search.match.engine.compact import pack_compact_query
    from extraction.decoding import UnreadableImageError, decode_image
    from extraction.local.features import QUERY_SIDE_PIXELS, extract_query_features

    if not server.startswith(("http://", "https://")):
        raise click.BadParameter("Give an address that starts with http:// or https://.", param_hint="--server")
    try:
        image = decode_image(photo, QUERY_SIDE_PIXELS).image
    except UnreadableImageError as error:
        raise click.UsageError(f"{photo}: {error}") from error
    api_url = f"{server.rstrip('/')}/api/v1"
    config = _parse_json(_fetch_url(f"{api_url}/match/extraction"))
    codebook = _load_codebook(api_url, config["method"], config["codebook"])
    query = pack_compact_query(extract_query_features(image, config["method"], features), codebook)
    if save:
        save.write(query)
        return
    response = _parse_json(_fetch_url(f"{api_url}/search/match/compact?{urlencode(filters)}", query))
    click.echo(f"Sent {len(query):,} bytes.", err=True)
    if as_json:
        click.echo(json.dumps(response, indent=2))
    else:
        lines = [f"{hit['id']:>8} {hit['inliers']:>4} points  {hit['filename']}" for hit in response["results"]]
        for line in lines or [response["message"]]:
            click.echo(sanitize_text(line))


def _load_codebook(api_url: str, method: str, fingerprint: str) -> FeatureCodebook:
    """Return the codebook with `fingerprint`: the default one, or the server's, downloaded once to the user's cache."""
    from extraction.local.codebook import FeatureCodebook, load_default_codebook

    if load_default_codebook(method).fingerprint == fingerprint:
        return load_default_codebook(method)
    cache_path = user_cache_path("colorsearch", ensure_exists=True) / f"{int(fingerprint, 16):016x}.npz"
    if not cache_path.exists():
        content = _fetch_url(f"{api_url}/match/codebook")
        if FeatureCodebook.from_file(io.BytesIO(content)).fingerprint != fingerprint:
            raise click.ClickException("The server has just changed its codebook. Run the command again.")
        with click.open_file(cache_path, "wb", atomic=True) as file:
            file.write(content)
    return FeatureCodebook.from_file(cache_path)


def _fetch_url(url: str, body: bytes | None = None) -> bytes:
    try:
        request = Request(url, body, {"Content-Type": "application/octet-stream"})
        with urlopen(request, timeout=TIMEOUT_SECONDS) as response:
            return response.read()
    except HTTPError as error:
        reason = _parse_json(error.read())["message"] if error.headers.get_content_subtype() == "json" else error.reason
        raise click.ClickException(f"{url} answered {error.code}: {sanitize_text(reason)}") from error
    except (OSError, HTTPException, ValueError) as error:
        raise click.ClickException(f"{url} cannot be reached: {getattr(error, 'reason', error)}") from error


def _parse_json(content: bytes) -> Any:
    try:
        return json.loads(content)
    except ValueError as error:
        raise click.ClickException("That address did not answer as a colorsearch server does.") from error
