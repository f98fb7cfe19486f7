"""Compare product recognition with the RootSIFT baseline (the peer), and ablate it, on the held-out queries.

python -m benchmarks.products.accuracy DATA [rates] [peer] [parts] [plain] [cutout]

Times are CPU times of one thread, from the file to the ranked products.
"""

import itertools
import tempfile
import time
from pathlib import Path

import click
import cv2
import faiss
import numpy as np
from PIL import Image
from tqdm import tqdm

from benchmarks.products import plain_products
from benchmarks.products.baseline import ProductBaseline
from benchmarks.products.datasets import (
    HELD_OUT,
    list_unknown_samples,
    load_default_embedder,
    open_cached_embedder,
    read_samples,
)
from colorsearch.experiments.descriptors import DESCRIPTORS
from colorsearch.experiments.evaluation.products import report
from colorsearch.experiments.evaluation.products.experiment import (
    ExperimentSettings,
    ProductExperiment,
    ProductSample,
    QueryResult,
)
from colorsearch.experiments.evaluation.products.metrics import compute_product_rate, is_correct
from colorsearch.experiments.evaluation.tables import format_markdown_table
from extraction.subject.cutout import segment_subject

CACHE_DIRECTORY = Path(tempfile.gettempdir(), "colorsearch-products-benchmark")
QUERY_KINDS = ("packages", "produce")
REFERENCE_LISTS = ("T10", "catalog")
ABLATIONS = {
    **{name.replace("_", " ").capitalize(): ExperimentSettings(name, crop=0) for name in DESCRIPTORS},
    "Their combination": ExperimentSettings("combination", crop=0),
    "Their combination, cropped": ExperimentSettings("combination"),
    "SURF, whole frame": ExperimentSettings("surf", crop=0),
    "+ cropping": ExperimentSettings("surf"),
    "+ tilted references": ExperimentSettings("tilts"),
    "+ colours around keypoints, colour histogram": ExperimentSettings("colors"),
    "+ check of colour and detail after alignment, and inspection": ExperimentSettings(),
    "+ boundary for every picture": ExperimentSettings("boundary"),
}


def format_rates(results: list[QueryResult]) -> str:
    """Format RR_P(1) and RR_P(3) as percentages."""
    return " / ".join(report.format_percent(compute_product_rate(results, n)) for n in (1, 3))


def compute_mean_ms(results: list[QueryResult]) -> float:
    return 1000 * float(np.mean([result.seconds for result in results]))


def report_rates(data: Path) -> None:
    directory, rows = data / "products", []
    queries = read_samples(directory, "all-queries")[HELD_OUT]
    by_kind = {kind: [q for q in queries if ("produce" in q.path.parts) == (kind == "produce")] for kind in QUERY_KINDS}
    with open_cached_embedder(CACHE_DIRECTORY) as embed:
        for name in ("catalog", "T10", "all-T10"):
            experiment = ProductExperiment(read_samples(directory, name), embed=embed)
            for kind, method in itertools.product(
                QUERY_KINDS if name == "all-T10" else QUERY_KINDS[:1], ("default", "no-model")
            ):
                known, missing = (
                    experiment.run_queries(by_kind[kind], ExperimentSettings(method), leave_out)
                    for leave_out in (False, True)
                )
                fruit = (
                    experiment.run_queries(list_unknown_samples(directory)[HELD_OUT], ExperimentSettings(method))
                    if name != "all-T10"
                    else []
                )
                groups = [r for r in known if is_correct(r)], [r for r in known if not is_correct(r)], missing, fruit
                recognized_cells = [f"{sum(r.grade == 'product' for r in group)} of {len(group)}" for group in groups]
                similar_counts = [sum(result.grade == "similar" for result in group) for group in (missing, fruit)]
                rows.append([name, kind, method, format_rates(known), *recognized_cells, *similar_counts])
    recognized = [f"Recognised: {group}" for group in ("right", "wrong", "left out", "fruit")]
    print(
        format_markdown_table(
            ["References", "Queries", "Method", "RR_P(1 / 3)", *recognized, "Similar: left out", "fruit"], rows
        )
    )


def report_peer(data: Path) -> None:
    directory, rows = data / "products", []
    queries = read_samples(directory, "queries")[HELD_OUT]
    for name in REFERENCE_LISTS:
        references = read_samples(directory, name)
        experiment = ProductExperiment(references, embed=load_default_embedder())
        peer = ProductBaseline([reference.path for reference in references])
        actual, baseline = [], []
        for query in queries:  # Alternate, so that changes in machine load affect both equally.
            actual += experiment.run_queries([query], ExperimentSettings())
            baseline.append(query_peer(peer, references, query))
        times = compute_mean_ms(actual), compute_mean_ms(baseline)
        rows.append(
            [
                name,
                format_rates(actual),
                format_rates(baseline),
                *(f"{ms:.1f}" for ms in times),
                f"{times[1] / times[0]:.1f}x",
            ]
        )
    print(format_markdown_table(["References", "RR_P(1 / 3)", "Peer's", "ms a query", "Peer's", "Faster"], rows))


def query_peer(peer: ProductBaseline, references: list[ProductSample], query: ProductSample) -> QueryResult:
    started = time.process_time()
    images = [references[index].product for index in np.argsort(-peer.score_references(query.path))]
    return QueryResult(query.product, images, list(dict.fromkeys(images)), time.process_time() - started)


def report_ablations(data: Path) -> None:
    queries = read_samples(data / "products", "queries")[HELD_OUT]
    experiments, rows = [ProductExperiment(read_samples(data / "products", name)) for name in REFERENCE_LISTS], []
    for title, setting in tqdm(ABLATIONS.items(), leave=False, disable=None):
        results = [experiment.run_queries(queries, setting) for experiment in experiments]
        rows.append([title, *map(format_rates, results)])
    print(format_markdown_table(["RR_P(1 / 3)", *REFERENCE_LISTS], rows))


def report_plain_products(data: Path) -> None:
    with tempfile.TemporaryDirectory() as directory:
        references, *queries = plain_products.render_samples(data / "subjects", 1, Path(directory))
        experiment = ProductExperiment(references)
        methods = {"Without boundary and global descriptors": "no-boundary", "With them (the default)": "default"}
        rows = [
            [title, *(format_rates(experiment.run_queries(q, ExperimentSettings(name))) for q in queries)]
            for title, name in methods.items()
        ]
    print(format_markdown_table(["RR_P(1 / 3)", "On a plain table", "On a photo, in the user's box"], rows))


def report_cutout(data: Path) -> None:
    """Print the cut-outs' intersection over union with the data set's ground-truth masks."""
    overlaps = []
    for path in sorted((data / "subjects").glob("*.mask.png")):
        truth = np.asarray(Image.open(path).convert("L")) > 127
        rgb = np.asarray(Image.open(path.with_name(path.name.replace(".mask.png", ".jpg"))).convert("RGB"))
        (height, width), (left, top, box_width, box_height) = truth.shape, cv2.boundingRect(truth.astype(np.uint8))
        box = left / width, top / height, (left + box_width) / width, (top + box_height) / height
        center_mask = np.zeros_like(truth)
        center_mask[height // 5 : -height // 5, width // 5 : -width // 5] = True
        overlaps.append(
            [
                (mask & truth).sum() / (mask | truth).sum()
                for mask in (center_mask, segment_subject(rgb), segment_subject(rgb, box))
            ]
        )
    titles = ["The central 60%, for comparison", "Saliency and GrabCut", "GrabCut within the subject's box"]
    rows = [
        [title, f"{np.mean(ious):.2f}", f"{np.median(ious):.2f}"]
        for title, ious in zip(titles, np.transpose(overlaps), strict=True)
    ]
    print(format_markdown_table(["Cut-out", "Mean overlap", "Median"], rows))


SECTIONS = {
    "rates": report_rates,
    "peer": report_peer,
    "parts": report_ablations,
    "plain": report_plain_products,
    "cutout": report_cutout,
}


@click.command()
@click.argument("data", type=click.Path(exists=True, path_type=Path))
@click.argument("sections", nargs=-1, type=click.Choice(list(SECTIONS)))
def main(data: Path, sections: tuple[str, ...]) -> None:
    cv2.setNumThreads(1)
    faiss.omp_set_num_threads(1)
    for name in sections or ["peer"]:
        SECTIONS[name](data)
        print(flush=True)


if __name__ == "__main__":
    main()
