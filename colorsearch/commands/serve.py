"""`colorsearch serve`."""

from pathlib import Path

import click

from colorsearch.bootstrap import open_library
from colorsearch.server import precompile
from colorsearch.tasks.supervisor import handle_stop_signals


@click.command("serve")
@click.argument("paths", metavar="[FOLDER]...", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 picks a free one.")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--workers", type=click.IntRange(0), help="Indexing processes. Default: COLORSEARCH_WORKERS.")
@click.option("--albums", is_flag=True, help="Make an album of each subfolder, from now on.")
def command(paths: tuple[Path, ...], port: int, host: str, workers: int | None, albums: bool) -> None:
    """Run the web server and the workers, and keep the library up to date with each FOLDER."""
    click.get_current_context().with_resource(precompile.precompile_in_background())
    open_library()
    from django.conf import settings
    from django.db import connection

    from colorsearch.imports import lifecycle
    from colorsearch.server import checks, initial_superuser, launcher, watcher, worker

    host, port = launcher.resolve_free_address(host, port)
    checks.print_warnings(host)
    if files := [path for path in paths if not path.is_dir()]:
        lifecycle.import_paths(files)
    with (
        handle_stop_signals() as wait,
        watcher.watch_directories([path for path in paths if path not in files], albums),
        launcher.run_web_server(host, port, settings.WEB_PROCESSES),
        worker.run_workers(workers),
    ):
        url = launcher.wait_for_url(host, port)
        if password := initial_superuser.create_superuser():
            click.echo(f"Admin login for {url}/admin/ (shown only now): {initial_superuser.USERNAME} / {password}")
            click.echo("The first start compiles the search code, so it is slower than later ones.")
        connection.close()
        click.echo(f"Serving {url}. Press Ctrl+C to stop.")
        wait()
