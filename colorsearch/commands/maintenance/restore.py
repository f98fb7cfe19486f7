"""`colorsearch restore`."""

from pathlib import Path

import click

from colorsearch.bootstrap import start_django


@click.command("restore")
@click.argument("file", type=click.Path(exists=True, dir_okay=False, path_type=Path))
def command(file: Path) -> None:
    """Fill a new library from a backup. This also moves a library to PostgreSQL or S3."""
    start_django()  # Without migrating: the tables must first match the backup's schema.
    from colorsearch.backups import restore
    from colorsearch.delivery.models import ClientLink
    from colorsearch.library.models import Photo, Token
    from colorsearch.server import worker

    restore.restore_backup(file)
    click.echo(f"Restored the library. Photos: {Photo.objects.count():,}.")
    disabled_counts = {
        "Client links": ClientLink.objects.filter(enabled=False, revoked=False).count(),
        "Tokens": Token.objects.filter(enabled=False).count(),
    }
    for admin_page, count in disabled_counts.items():
        if count:
            click.echo(
                f"{admin_page} disabled, as they may have been revoked after the backup: {count:,}. In the admin, "
                f"open “{admin_page}”, select the valid ones and choose “Enable selected {admin_page.lower()}”."
            )
    click.echo("Accounts, passwords and each photo's visibility are as they were at the time of the backup.")
    if pending_count := worker.count_pending():
        click.echo(f"Still to be indexed, by `colorsearch serve` or `colorsearch worker`: {pending_count:,}.")
