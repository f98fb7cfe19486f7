"""`colorsearch ingest`."""

from pathlib import Path
from typing import IO, TYPE_CHECKING

import click

from colorsearch.bootstrap import open_library
from colorsearch.commands.terminal import sanitize_text

if TYPE_CHECKING:
    from colorsearch.imports.models import Import

MAX_LISTED_FILES = 10  # Per report section. Failures are all listed.


@click.command("ingest")
@click.argument("paths", nargs=-1, type=click.Path(exists=True, path_type=Path))
@click.option("--products", is_flag=True, help="Each path is a CSV of path,product, or has a folder for each product.")
@click.option("--unpublished", is_flag=True, help="Keep the new photos from visitors.")
@click.option("--restore", is_flag=True, help="Bring back photos that were deleted from the library.")
@click.option("--albums", is_flag=True, help="Make an album of each subfolder.")
@click.option("--report", "csv", type=click.File("wb", lazy=False), help="Write each file's outcome to this CSV.")
def command(
    paths: tuple[Path, ...], products: bool, unpublished: bool, restore: bool, albums: bool, csv: IO[bytes] | None
) -> None:
    """Add files, folders, zips and the parts of a Flickr export, and wait until searches find them.

    Folders are indexed in place. A second run picks up only what has changed.
    """
    if not paths:
        raise click.UsageError("Name at least one file, folder or zip.")
    if products and (unpublished or restore or albums or csv):
        raise click.UsageError("--products goes with no other option.")
    open_library()
    if products:
        return _ingest_products(paths)
    from colorsearch.imports import lifecycle, report, tasks
    from colorsearch.imports.metadata.csv_io import iter_csv_lines
    from colorsearch.imports.models import ImportPart
    from colorsearch.indexing import completeness
    from colorsearch.library import embedding_model, extraction_settings, jobs
    from colorsearch.server import worker

    run = lifecycle.import_paths(paths, publish=not unpublished, restore=restore, albums=albums)
    old_settings = extraction_settings.load_settings()
    extraction_settings.store_environment()
    tasks.read_until_jobs_exist(run)
    if (
        extraction_settings.load_settings() != old_settings
        or embedding_model.get_state().name not in ("ready", "off")
        or lifecycle.count_pending_files()
        or jobs.get_runnable().exists()
        or completeness.find_incomplete_steps()
    ):
        with worker.run_workers():
            worker.wait_until_done(lambda: lifecycle.get_blocking_error(run))
    _print_report(run)
    if csv:
        csv.writelines(line.encode() for line in iter_csv_lines(report.iter_rows(run)))
    if run.parts.filter(state=ImportPart.State.CANCELLED).exists():
        raise click.ClickException("The import was cancelled in the admin.")
    if not run.parts.exclude(state=ImportPart.State.FAILED).exists():
        raise click.ClickException("Nothing could be read.")


def _ingest_products(paths: tuple[Path, ...]) -> None:
    from colorsearch.products.importer import import_path
    from colorsearch.products.list_parser import ProductListError
    from colorsearch.server import worker

    with worker.run_workers():
        for path in paths:
            try:
                report = import_path(path)
            except ProductListError as error:
                raise click.ClickException(str(error)) from error
            for line in [*report.rejections, *report.notes, str(report)]:
                click.echo(sanitize_text(line))
            if report.rejections and not report.used_count:
                raise click.ClickException(f"Nothing in {path} could be used.")
        worker.wait_until_done()


def _print_report(run: Import) -> None:
    from colorsearch.imports import report
    from colorsearch.library import embedding_model

    for section, count in report.count_sections(run):
        click.echo(f"{section.label}: {count:,}{'. ' * bool(section.advice)}{section.advice}")
        limit = None if section is report.FAILED else MAX_LISTED_FILES
        for location, detail, _ in report.iter_files(run, section, limit) if section.lists_files else ():
            click.echo(sanitize_text(f"  {location}{': ' * bool(detail)}{detail}"))
        if section.lists_files and limit and count > limit:
            click.echo(f"  and {count - limit:,} more, which --report lists")
    if gaps := report.find_missing_parts(run):
        click.echo(f"Missing from the export: {', '.join(gaps)}.")
    if message := embedding_model.get_status(detailed=True)["message"]:
        click.echo(sanitize_text(message))
