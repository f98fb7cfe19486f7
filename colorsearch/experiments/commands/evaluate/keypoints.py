"""`evaluate keypoints`: matching accuracy against index size, for each keypoint selection policy."""

from pathlib import Path

import click

from colorsearch.experiments.commands.evaluate.plots import validate_plot_path


@click.command("keypoints")
@click.argument("folder", type=click.Path(exists=True, file_okay=False, path_type=Path))
@click.option("--prefix", type=click.IntRange(1), help="How many characters of a file name are its label.")
@click.option("--method", "methods", multiple=True, type=click.Choice(["surf", "rootsift"]), help="[default: both]")
@click.option(
    "--policy", "policies", multiple=True, help="strength, spread, edge, random or memorability. [default: all]"
)
@click.option("--keep", default="50%,25%,12%,6%", show_default=True, help="Shares of the keypoints, or budgets (500).")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the curves: .png, .svg or .pdf.")
def command(
    folder: Path, prefix: int | None, methods: tuple[str, ...], policies: tuple[str, ...], keep: str, plot: Path | None
) -> None:
    """Accuracy against features per photo.

    Indexes the labelled photos in FOLDER with fewer and fewer keypoints, chosen by each policy. A photo's label is its
    subfolder or its name; photos in a subfolder `query` are looked for in `reference`. The library is not touched.
    """
    from tqdm import tqdm

    from colorsearch.experiments.evaluation import keypoints
    from colorsearch.experiments.evaluation.labelled_sets import read_labelled_set
    from colorsearch.search.match.engine.keypoint_policies import POLICIES
    from extraction.local.codebook import load_default_codebook
    from extraction.local.features import FEATURE_METHODS

    policy_names = [click.Choice(list(POLICIES))(policy) for policy in dict.fromkeys(policies or POLICIES)]
    if plot:
        validate_plot_path(plot)
    curves = {}
    try:
        amounts, dataset = keypoints.parse_amounts(keep), read_labelled_set(folder, prefix)
        for method in methods or FEATURE_METHODS:
            measurements = keypoints.measure_policies(
                dataset, method, load_default_codebook(method), policy_names, amounts
            )
            points = list(tqdm(measurements, method, 1 + len(policy_names) * len(amounts), leave=False, disable=None))
            click.echo(
                f"{method}, {len(dataset.queries):,} queries: mAP (rank-1 rate)\n\n{keypoints.format_table(points)}\n"
            )
            curves[f"{folder.resolve().name}, {method}"] = points
        if plot:
            keypoints.plot_curves(curves, plot)
    except (OSError, ValueError) as error:
        raise click.ClickException(str(error)) from error
