"""`colorsearch backup`."""

from pathlib import Path

import click

from colorsearch.bootstrap import open_existing_library


@click.command("backup")
@click.argument("file", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--overwrite", is_flag=True, help="Replace FILE, once the new backup is complete and sound.")
def command(file: Path, overwrite: bool) -> None:
    """Save the library as it is now in one zip FILE, while it stays in use."""
    if file.exists() and not overwrite:
        raise click.ClickException(f"{file} exists. Choose another name, or pass --overwrite.")
    open_existing_library()
    from colorsearch.backups import backup

    summary = backup.write_backup(file)
    click.echo(f"Saved the library in {summary.fallback_path or file}. Photos: {summary.photo_count:,}.")
    if summary.in_place_count:
        click.echo(f"Originals indexed in place, whose folders need a backup of their own: {summary.in_place_count:,}.")
    if summary.lost_count:
        note = f" {file} may have them, and was not replaced." if summary.fallback_path else ""
        raise click.ClickException(
            f"Originals missing or damaged: {summary.lost_count:,}.{note} Run `colorsearch verify`."
        )
