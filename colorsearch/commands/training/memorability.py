"""`colorsearch train-memorability`."""

from dataclasses import replace
from pathlib import Path

import click

from colorsearch.commands.terminal import sanitize_text


@click.command("train-memorability")
@click.argument("scores", type=click.Path(exists=True, path_type=Path))
@click.argument("output", type=click.Path(dir_okay=False, path_type=Path))
@click.option("--folds", type=click.IntRange(0, 20), default=5, show_default=True, help="For the test; 0 skips it.")
def command(scores: Path, output: Path, folds: int) -> None:
    """Learn memorability from scored photos.

    SCORES is a CSV file with the columns path and score, or a folder that holds one named scores.csv. Paths are
    relative to it, and a higher score is more memorable. The weights are written to OUTPUT.
    """
    from colorsearch.commands.training.installed_model import find_installed_model
    from colorsearch.commands.training.score_list import read_scored_photos
    from extraction.memorability import training
    from extraction.memorability.semantic import SemanticModel

    if folds == 1:
        raise click.BadParameter("Testing needs at least 2 folds.", param_hint="--folds")
    if not output.parent.is_dir():
        raise click.BadParameter(f"The folder {output.parent} does not exist.", param_hint="OUTPUT")
    source = find_installed_model()
    embedder = source.load_model() if source else None
    try:
        photos = read_scored_photos(
            scores / "scores.csv" if scores.is_dir() else scores,
            lambda warning: click.echo(sanitize_text(warning), err=True),
            embedder.embed_image if embedder else None,
        )
        for problem in photos.problems:
            click.echo(f"Skipped: {sanitize_text(problem)}", err=True)
        model = training.train_region_model(photos.images, photos.scores)
        if source:
            ranks = training.compute_ranks(photos.scores)
            model = replace(model, semantic=SemanticModel.fit_ranks(source.space, photos.vectors, ranks))
        with click.open_file(output, "wb", atomic=True) as file:
            model.save_weights(file)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
    click.echo(f"Learned from {len(photos.images):,} photos.")
    click.echo(f"To use it, set COLORSEARCH_MEMORABILITY_MODEL={output.resolve()} and run `colorsearch reindex`.")
    if folds:
        try:
            correlation = training.cross_validate_regions(photos.images, photos.scores, folds)
        except ValueError as error:
            click.echo(f"Not tested, because too little is left without one fold. {error}", err=True)
        else:
            click.echo(f"Spearman correlation on photos not trained on ({folds} folds): {correlation:.3f}")
            if source:
                correlation = training.cross_validate_semantic(photos.vectors, photos.scores, folds)
                click.echo(f"With the image-text model: {correlation:.3f}")
