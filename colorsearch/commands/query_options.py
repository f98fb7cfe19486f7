"""Options and error reporting shared by the commands that query the library."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pkgutil import resolve_name
from typing import IO, Any, Literal, get_args, get_origin

import click

from colorsearch.bootstrap import start_django

FLAG_ALIASES = {"q": ["-q", "--keywords"]}


class QueryCommand(click.Command):
    """A command with an option for each field of the pydantic model named by `query`, which is imported lazily."""

    def __init__(self, *args: Any, query: str, **options: Any) -> None:
        super().__init__(*args, **options)
        self.query = query

    def get_params(self, ctx: click.Context) -> list[click.Parameter]:
        start_django()
        known = {parameter.name for parameter in self.params}
        fields = resolve_name(self.query).model_fields
        self.params += (_build_option(name, field) for name, field in fields.items() if name not in known)
        return super().get_params(ctx)


def _build_option(name: str, field: Any) -> click.Option:
    flags = [*FLAG_ALIASES.get(name, []), f"--{(field.alias or name).replace('_', '-')}"]
    kind = get_origin(field.annotation) or field.annotation
    return click.Option(
        [*flags, name],
        type=kind if kind in (int, float) else str,
        multiple=kind is list,
        metavar="|".join(filter(None, get_args(field.annotation))) if kind is Literal else None,
        help=(field.description or "").replace("`", ""),
    )


def add_image_options(command: Callable) -> Callable:
    """Decorate `command` with the options that select a query image."""
    options = (
        click.option("--image", type=click.File("rb"), help="Start from this picture file."),
        click.option("--photo", type=click.IntRange(1, 2**31 - 1), metavar="ID", help="Start from this library photo."),
        click.option("--crop", default="", metavar="L,T,R,B", help="The part of the picture to use, in fractions."),
        click.option("--background", metavar="ignore", help="Take shares of the subject, without a plain backdrop."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def drop_unset(options: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value not in (None, ())}


def search_by_image(mode: str, image: IO[bytes] | None, photo: int | None, crop: str, options: dict) -> dict:
    from colorsearch.image_modes import IMAGE_MODES
    from colorsearch.library.models import Photo
    from colorsearch.search import image_search

    if mode not in IMAGE_MODES:
        raise click.UsageError(f"mode: Use one of: {', '.join(IMAGE_MODES)}.")
    schema = IMAGE_MODES[mode].options or image_search.ListingParams
    if unsupported := sorted(options.keys() - schema.model_fields.keys()):
        name = {"c": "A COLOR", "without": "--not"}.get(unsupported[0], f"--{unsupported[0]}")
        raise click.UsageError(f"{name} does not apply to a {mode} search from a picture.")
    if image and photo:
        raise click.UsageError("Give either --image or --photo.")
    source = Photo.objects.exclude_deleted().filter(id=photo, width__gt=0).first() if photo else None
    if photo and not source:
        raise click.UsageError(f"photo: There is no indexed photo with the id {photo}.")
    return image_search.search_by_image(IMAGE_MODES[mode], schema.model_validate(options), image, source, crop)  # type: ignore[arg-type]


@contextmanager
def convert_usage_errors() -> Iterator[None]:
    from pydantic import ValidationError

    from colorsearch.core.errors import QueryError, describe_first_error
    from extraction.decoding import UnreadableImageError

    try:
        yield
    except ValidationError as error:
        parameter, message = describe_first_error(error.errors())
        raise click.UsageError(f"{'not' if parameter == 'without' else parameter}: {message}") from error
    except QueryError as error:
        raise click.UsageError(f"{error.parameter}: {error}") from error
    except UnreadableImageError as error:
        raise click.UsageError(f"image: {error}") from error
