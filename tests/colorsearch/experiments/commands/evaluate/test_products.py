"""Tests of `colorsearch evaluate products` and its metrics."""

import pytest
from click.testing import CliRunner
from PIL import Image

from colorsearch.cli import main
from colorsearch.experiments.evaluation.products import metrics
from colorsearch.experiments.evaluation.products.experiment import QueryResult
from tests.helpers.product_images import PRODUCTS, draw_product, draw_shelf, simulate_phone_photo, write_catalog


@pytest.fixture(scope="module")
def input_paths(tmp_path_factory):
    directory = tmp_path_factory.mktemp("products")
    for seed, name in enumerate(PRODUCTS):
        (directory / "queries" / name).mkdir(parents=True)
        simulate_phone_photo(draw_product(name), seed).save(directory / "queries" / name / "photo.jpg")
    (directory / "queries" / "Soap" / "broken.jpg").write_text("Not a picture.")
    (directory / "unknown").mkdir()
    draw_shelf(9).save(directory / "unknown" / "shelf.jpg")
    return write_catalog(directory), directory / "queries"


def run_evaluation(*arguments):
    return CliRunner().invoke(main, ["evaluate", "products", *map(str, arguments)])


def parse_table(output):
    return [[cell.strip() for cell in line.split("|")[1:-1]] for line in output.splitlines() if line.startswith("|")]


def test_metrics_rank_images_and_products_separately():
    results = [
        QueryResult("a", images=["b", "b", "a"], products=["b", "a"], seconds=0, confidence=0.6),
        QueryResult("b", images=["b", "a"], products=["b", "a"], seconds=0, confidence=1.0),
        QueryResult("a", images=["b"], products=["b"], seconds=0, confidence=0.5),
        QueryResult("c", images=[], products=[], seconds=0, confidence=0.0),
    ]

    assert [metrics.compute_image_rate(results, n) for n in (1, 2, 3)] == [0.25, 0.25, 0.5]
    assert [metrics.compute_product_rate(results, n) for n in (1, 2, 3)] == [0.25, 0.5, 0.5]
    assert metrics.count_confusions(results) == [(("a", "b"), 2)]
    assert metrics.compute_acceptance_rate(results, 0.6) == 0.5
    assert metrics.compute_calibration(results) == [(0, 0.3, 1, 0, 0), (0.5, 0.7, 2, 0.55, 0), (0.9, 1, 1, 1, 1)]


def test_every_option_combination_is_run_and_plotted(input_paths, tmp_path):
    unknown, plot = input_paths[1].with_name("unknown"), tmp_path / "rates.png"
    options = ["--method", "combination,default", "--resize", "0.7,1", "--per-product", "1", "--leave-out"]

    result = run_evaluation(*input_paths, *options, "--unknown", unknown, "--plot", plot)

    assert result.exit_code == 0, result.output
    assert "broken.jpg" in result.stderr
    assert "4 queries; 4 references of 4 products" in result.stdout
    table = parse_table(result.stdout)
    assert [(row[0], row[3]) for row in table[2:6]] == [
        (m, w) for m in ("combination", "default") for w in ("0.7", "1.0")
    ]
    assert table[5][4] == "100.0"
    assert ["Unknown", "1", "0.0", "0.0", "0.0", "0.0"] in table
    assert ["Left out of the catalogue", "4"] in [row[:2] for row in table]
    assert Image.open(plot).width > 1000


@pytest.mark.parametrize(
    ("option", "value"),
    [
        ("--method", "orb"),
        ("--crop", "1"),
        ("--crop", "nan"),
        ("--resize", "x"),
        ("--per-product", "0"),
        ("--plot", "a.txt"),
    ],
)
def test_invalid_option_is_named_in_the_error(input_paths, option, value):
    result = run_evaluation(*input_paths, option, value)

    assert result.exit_code == 2
    assert option in result.stderr


def test_lists_without_a_common_product_are_rejected(input_paths):
    assert "No product of" in run_evaluation(input_paths[0], input_paths[1].with_name("unknown")).stderr
