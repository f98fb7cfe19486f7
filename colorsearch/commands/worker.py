"""`colorsearch worker`."""

import click

from colorsearch.bootstrap import open_library
from colorsearch.tasks.supervisor import handle_stop_signals


@click.command("worker")
@click.option("--processes", type=click.IntRange(1), help="How many to run. Default: COLORSEARCH_WORKERS.")
@click.option("--single", is_flag=True, hidden=True, help="Be one of those processes.")
def command(processes: int | None, single: bool) -> None:
    """Run Celery workers alone, without the web server."""
    open_library()
    from colorsearch.server import checks, worker

    if single:
        worker.run_worker()
        return
    checks.print_warnings()
    with handle_stop_signals() as wait, worker.run_workers(processes):
        click.echo("Waiting for photos to index. Press Ctrl+C to stop.")
        wait()
