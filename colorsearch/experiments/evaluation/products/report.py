"""Present the protocol's results as Markdown tables and as plots."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from statistics import fmean
from typing import Any

from colorsearch.experiments.evaluation.products import metrics
from colorsearch.experiments.evaluation.products.experiment import ExperimentSettings, QueryResult
from colorsearch.experiments.evaluation.tables import format_markdown_table
from colorsearch.products.recognition.recognition import RECOGNITION_THRESHOLD

ResultsBySettings = Mapping[ExperimentSettings, Sequence[QueryResult]]

PRODUCT_RANKS, IMAGE_RANKS = (1, 2, 3, 10), (1, 3, 10, 20)
AXES = {"method": "Method", "per_product": "References", "crop": "Crop", "resize": "Resize"}
MAX_CONFUSIONS = 8
THRESHOLDS = sorted({0.3, RECOGNITION_THRESHOLD, 0.7, 0.9})


def format_rates(results: ResultsBySettings) -> str:
    headings = [*AXES.values(), *(f"RR_P({n})" for n in PRODUCT_RANKS), *(f"RR_I({n})" for n in IMAGE_RANKS), "ms"]
    rows = [
        [
            *(_format_value(setting, axis) for axis in AXES),
            *(format_percent(metrics.compute_product_rate(group, n)) for n in PRODUCT_RANKS),
            *(format_percent(metrics.compute_image_rate(group, n)) for n in IMAGE_RANKS),
            f"{1000 * fmean(result.seconds for result in group):.0f}",
        ]
        for setting, group in results.items()
    ]
    return format_markdown_table(headings, rows)


def format_confusions(group: Sequence[QueryResult]) -> str:
    rows = [[truth, predicted, count] for (truth, predicted), count in metrics.count_confusions(group)[:MAX_CONFUSIONS]]
    return (
        format_markdown_table(["Product", "Taken for", "Queries"], rows)
        if rows
        else "No product was taken for another."
    )


def format_rejection(known: Sequence[QueryResult], negatives: Mapping[str, Sequence[QueryResult]]) -> str:
    """Return a table of the percentage recognised at each threshold, for `known` and each group of `negatives`."""
    groups = {
        "Ranked first rightly": [result for result in known if metrics.is_correct(result)],
        "Ranked wrongly": [result for result in known if not metrics.is_correct(result)],
        **negatives,
    }
    rows = [
        [
            name,
            len(group),
            *(format_percent(metrics.compute_acceptance_rate(group, threshold)) for threshold in THRESHOLDS),
        ]
        for name, group in groups.items()
        if group
    ]
    headings = [f"At {threshold}{' (default)' * (threshold == RECOGNITION_THRESHOLD)}" for threshold in THRESHOLDS]
    return format_markdown_table(["% recognised", "Queries", *headings], rows)


def format_calibration(group: Sequence[QueryResult]) -> str:
    rows = [
        [f"{low} to {high}", count, format_percent(confidence), format_percent(accuracy)]
        for low, high, count, confidence, accuracy in metrics.compute_calibration(group)
    ]
    return format_markdown_table(["Confidence", "Queries", "Mean confidence, %", "Right, %"], rows)


def format_percent(fraction: float) -> str:
    return f"{100 * fraction:.1f}"


def plot_rates(results: ResultsBySettings, path: Path) -> None:
    """Save plots to `path` of each rate against n, and of RR_P against each varied parameter. Needs matplotlib."""
    from matplotlib.figure import Figure

    varied = [axis for axis in AXES if len({getattr(setting, axis) for setting in results}) > 1]
    numeric = [axis for axis in varied if axis != "method"]
    figure = Figure(figsize=(4.5 * (2 + len(numeric)), 4), layout="constrained")
    panels = figure.subplots(1, 2 + len(numeric), sharey=True)
    ranks = range(1, max(IMAGE_RANKS) + 1)
    for panel, (title, rate) in zip(
        panels, {"RR_P(n)": metrics.compute_product_rate, "RR_I(n)": metrics.compute_image_rate}.items(), strict=False
    ):
        for setting, group in results.items():
            panel.plot(ranks, [100 * rate(group, n) for n in ranks], label=_format_label(setting, varied))
        panel.set(title=title, xlabel="n", xticks=[1, *ranks[4::5]])
    for panel, axis in zip(panels[2:], numeric, strict=True):
        _plot_parameter(panel, results, axis, [other for other in varied if other != axis])
    for panel in panels:
        panel.grid(alpha=0.3)
        panel.legend(fontsize="small")
    panels[0].set_ylabel("% of queries")
    figure.savefig(path)


def _plot_parameter(panel: Any, results: ResultsBySettings, axis: str, other_axes: list[str]) -> None:
    lines = defaultdict(list)
    for setting in results:
        lines[replace(setting, **{axis: None})].append(setting)  # type: ignore[arg-type]
    for settings in lines.values():
        for n, style in ((1, "o-"), (3, "o:")):
            points = sorted(
                (getattr(setting, axis), 100 * metrics.compute_product_rate(results[setting], n))
                for setting in settings
            )
            panel.plot(*zip(*points, strict=True), style, label=f"{_format_label(settings[0], other_axes)}, n = {n}")
    panel.set(title="RR_P(n)", xlabel=AXES[axis])


def _format_label(setting: ExperimentSettings, axes: list[str]) -> str:
    numbers = [f"{AXES[axis].lower()} {_format_value(setting, axis)}" for axis in axes if axis != "method"]
    return ", ".join([setting.method, *numbers])


def _format_value(setting: ExperimentSettings, axis: str) -> str:
    return "all" if (value := getattr(setting, axis)) is None else str(value)
