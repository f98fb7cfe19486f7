"""`colorsearch synthesize`."""

import click

from colorsearch.bootstrap import open_library
from colorsearch.paths import get_home


@click.command("synthesize")
@click.argument("photos", type=click.IntRange(1, 1_000_000_000))
@click.option("--yes", is_flag=True, help="Do not ask first.")
def command(photos: int, yes: bool) -> None:
    """Pad a scratch library to this many PHOTOS, for capacity tests.

    The new ones are colour-shifted copies of its public photos, and share their pictures.
    """
    open_library()
    from tqdm import tqdm

    from colorsearch.experiments import synthetic_photos
    from colorsearch.search import filters

    sources, deficit = synthetic_photos.fetch_source_photos(), photos - len(filters.get_public_ids())
    if not sources:
        raise click.ClickException("The library has no public photos to copy. Add some with `colorsearch ingest`.")
    if deficit <= 0:
        return click.echo(f"The library already has {photos - deficit:,} photos.")
    if not yes:
        click.confirm(
            f"Add {deficit:,} made-up photos to the library in {get_home()}? Visitors will see them", abort=True
        )
    with tqdm(total=deficit, unit=" photos", disable=None) as progress:
        for added_count in synthetic_photos.add_synthetic_photos(sources, deficit):
            progress.update(added_count)
    click.echo(f"The library has {photos:,} photos.")
