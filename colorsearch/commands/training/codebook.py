"""`colorsearch train-codebook`: train the local feature codebook, or restore the shipped one with `--reset`."""

import click

from colorsearch.bootstrap import open_library


@click.command("train-codebook")
@click.option("--reset", is_flag=True, help="Go back to the shipped codebook.")
def command(reset: bool) -> None:
    """Learn the hash codes from your own photos.

    Trains on up to 400 of the library's public photos, then indexes every photo and product again. Until that is
    done, the match and product searches find only what has been indexed so far.
    """
    open_library()
    from colorsearch.search.match import codebook_training, local_features
    from colorsearch.server import worker

    try:
        codebook = None if reset else codebook_training.train_codebook()
    except ValueError as error:
        raise click.ClickException(str(error)) from error
    codebook_training.install_codebook(codebook)
    with worker.run_workers():
        worker.wait_until_done()
    fingerprint = local_features.get_codebook().fingerprint
    click.echo(f"The library uses the {'shipped' if reset else 'new'} codebook, {fingerprint}.")
