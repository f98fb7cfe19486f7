"""`evaluate products`: Chen and Hennebert's protocol for product recognition."""

import itertools
from pathlib import Path
from typing import TYPE_CHECKING

import click

from colorsearch.commands.terminal import sanitize_text
from colorsearch.experiments.commands.evaluate.plots import validate_plot_path

if TYPE_CHECKING:
    from colorsearch.experiments.evaluation.products.experiment import ProductSample

EXISTING_PATH = click.Path(exists=True, path_type=Path)


@click.command("products")
@click.argument("references", type=EXISTING_PATH)
@click.argument("queries", type=EXISTING_PATH)
@click.option("--method", default="default", show_default=True, help="Names from docs/products.md, or all.")
@click.option("--per-product", default="", help="Use only each product's first references: 1,2,5,10.")
@click.option("--crop", default="", help="The share of the width and height that is cut off: 0,0.2,0.4.")
@click.option("--resize", default="", help="Factors for the pictures' size: 0.5,0.7,1.")
@click.option("--unknown", type=click.Path(exists=True, file_okay=False, path_type=Path), help="Photos of no product.")
@click.option("--leave-out", is_flag=True, help="Also try each query with its product left out of the catalogue.")
@click.option("--plot", type=click.Path(dir_okay=False, path_type=Path), help="Draw the curves: .png, .svg or .pdf.")
def command(
    references: Path,
    queries: Path,
    method: str,
    per_product: str,
    crop: str,
    resize: str,
    unknown: Path | None,
    leave_out: bool,
    plot: Path | None,
) -> None:
    """Recognition rates RR_P(n) and RR_I(n).

    REFERENCES and QUERIES are CSV files of path,product, or have a folder for each product. Options take several
    values with commas between, and every combination is run. Confusions, rejection and calibration are those of the
    last. The library is not touched.
    """
    from tqdm import tqdm

    from colorsearch.commands.training.installed_model import find_installed_model
    from colorsearch.experiments.evaluation.labelled_sets import list_images
    from colorsearch.experiments.evaluation.products import report
    from colorsearch.experiments.evaluation.products.experiment import (
        METHODS,
        ExperimentSettings,
        ProductExperiment,
        ProductSample,
    )

    settings = [
        ExperimentSettings(*values)
        for values in itertools.product(
            METHODS
            if method == "all"
            else _parse_values("--method", method, click.Choice(METHODS), ExperimentSettings.method),
            _parse_values("--crop", crop, click.FloatRange(0, 0.9), ExperimentSettings.crop),
            _parse_values("--resize", resize, click.FloatRange(0.1, 1), ExperimentSettings.resize),
            _parse_values("--per-product", per_product, click.IntRange(1), None),
        )
    ]
    if plot:
        validate_plot_path(plot)
    catalog, query_samples = _load_samples(references), _load_samples(queries)
    names = {sample.product for sample in catalog}
    known = [sample for sample in query_samples if sample.product in names]
    if not known:
        raise click.ClickException(f"No product of {queries} has a picture in {references}.")
    negatives = [sample for sample in query_samples if sample.product not in names]
    negatives += _filter_readable([ProductSample(path) for path in list_images(unknown)] if unknown else [])

    model = source.load_model() if (source := find_installed_model()) else None
    with tqdm(total=len(settings) * len(known), unit=" queries", leave=False, disable=None) as progress:
        experiment = ProductExperiment(catalog, progress.update, model.embed_image if model else None)
        results = {setting: experiment.run_queries(known, setting) for setting in settings}
        sections = [
            f"{len(known):,} queries; {len(catalog):,} references of {len(names):,} products. Rates are in %.",
            report.format_rates(results),
            report.format_confusions(last := results[settings[-1]]),
        ]
        if last[0].confidence is not None:
            rejections = {"Unknown": experiment.run_queries(negatives, settings[-1])}
            if leave_out:
                rejections["Left out of the catalogue"] = experiment.run_queries(known, settings[-1], leave_out=True)
            sections += [
                report.format_rejection(last, rejections),
                report.format_calibration(last + rejections["Unknown"]),
            ]
    click.echo("\n\n".join(sections))
    if plot:
        report.plot_rates(results, plot)


def _parse_values(option: str, text: str, value_type: click.ParamType, default: object) -> list:
    """Parse the comma-separated `text` of `option` into distinct values, or return [`default`] if it is empty."""
    try:
        values = [value_type(value.strip()) for value in text.split(",") if value.strip()]
    except click.BadParameter as error:
        raise click.BadParameter(error.message, param_hint=option) from error
    if any(value != value for value in values):
        raise click.BadParameter("nan is not a number.", param_hint=option)
    return list(dict.fromkeys(values)) or [default]


def _load_samples(path: Path) -> list[ProductSample]:
    from colorsearch.experiments.evaluation.products.experiment import ProductSample
    from colorsearch.products.list_parser import ProductListError, open_items

    try:
        with open_items(path, _report_skipped, lambda warning: click.echo(sanitize_text(warning), err=True)) as items:
            files = [(item.image.path, item.product) for item in items if item.image]
    except ProductListError as error:
        raise click.ClickException(str(error)) from error
    if not all(file for file, _ in files):
        raise click.ClickException(f"Unzip {path} first.")
    return _filter_readable([ProductSample(file, product) for file, product in files if file])


def _filter_readable(samples: list[ProductSample]) -> list[ProductSample]:
    """Return the `samples` that decode and report the others, so that a bad file cannot abort a long run."""
    from extraction.decoding import UnreadableImageError, decode_image

    readable = []
    for sample in samples:
        try:
            decode_image(sample.path, 1)
            readable.append(sample)
        except UnreadableImageError as error:
            _report_skipped(str(sample.path), str(error))
    return readable


def _report_skipped(location: str, reason: str) -> None:
    click.echo(sanitize_text(f"Left out {location}: {reason}"), err=True)
