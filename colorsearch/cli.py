"""The `colorsearch` command, which falls back to Django's management commands."""

from importlib import import_module
from typing import Any

import click

from colorsearch.bootstrap import open_library
from colorsearch.garbage_collection import freeze_allocations
from colorsearch.paths import configure_environment

COMMANDS = {  # The module that defines each `command`.
    "serve": "commands.serve",
    "worker": "commands.worker",
    "ingest": "commands.ingest",
    "search": "commands.search",
    "palette": "commands.palette",
    "tags": "commands.tags",
    "compact-query": "commands.compact_query",
    "backup": "commands.maintenance.backup",
    "restore": "commands.maintenance.restore",
    "verify": "commands.maintenance.verify",
    "reindex": "commands.maintenance.reindex",
    "train-codebook": "commands.training.codebook",
    "train-memorability": "commands.training.memorability",
    "evaluate": "experiments.commands.evaluate",
    "synthesize": "experiments.commands.synthesize",
}
SHORT_LIVED_COMMANDS = {"search", "palette", "tags", "compact-query"}  # Imports dominate their run time.


class MainGroup(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name in COMMANDS:
            return import_module(f"colorsearch.{COMMANDS[cmd_name]}").command
        return _wrap_django_command(cmd_name)

    def resolve_command(self, ctx: click.Context, args: list[str]) -> Any:
        if args[0] in SHORT_LIVED_COMMANDS:
            ctx.with_resource(freeze_allocations())
        return super().resolve_command(ctx, args)

    def invoke(self, ctx: click.Context) -> Any:
        """Run the command. Report a configuration, disk or database error in one line, without a traceback."""
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except Exception as error:
            from django.core.exceptions import ImproperlyConfigured
            from django.db import DatabaseError, NotSupportedError, OperationalError

            from indexfiles.store.manifest import DamagedIndexError, NewerFormatError

            # NotSupportedError is a database that is too old, and a plain DatabaseError a damaged SQLite file.
            if isinstance(error, OperationalError | NotSupportedError) or type(error) is DatabaseError:
                raise click.ClickException(f"The database cannot be used: {error}") from error
            if isinstance(error, ImproperlyConfigured | OSError | DamagedIndexError | NewerFormatError):
                raise click.ClickException(str(error)) from error
            raise


def _wrap_django_command(name: str) -> click.Command | None:
    open_library()
    from django.core.management import execute_from_command_line, get_commands

    @click.command(name, add_help_option=False, context_settings={"ignore_unknown_options": True})
    @click.argument("arguments", nargs=-1, type=click.UNPROCESSED)
    def command(arguments: tuple[str, ...]) -> None:
        execute_from_command_line(["colorsearch", name, *arguments])

    return command if name in get_commands() else None


@click.group("colorsearch", cls=MainGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="stock-colorsearch")
def main() -> None:
    """Search a photo library by colour, object and product.

    The library lives in COLORSEARCH_HOME. Django's commands, such as createsuperuser and changepassword, work too.
    """
    configure_environment()
