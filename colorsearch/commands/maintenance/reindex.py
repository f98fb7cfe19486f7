"""`colorsearch reindex`."""

import click

from colorsearch.bootstrap import open_library


@click.command("reindex")
@click.option("--repair", is_flag=True, help="Only replace what is damaged or missing.")
def command(repair: bool) -> None:
    """Rebuild the indexes while searches go on."""
    open_library()
    from colorsearch.indexing.repair import rebuild_indexes
    from colorsearch.library import extraction_settings
    from colorsearch.server import worker

    extraction_settings.store_environment()
    rebuild_indexes(everything=not repair)
    with worker.run_workers(None if worker.count_pending() else 0):
        worker.wait_until_done()
    click.echo("The indexes are up to date.")
