"""`evaluate keypoints` prints and plots accuracy against features per photo."""

import pytest
from click.testing import CliRunner
from PIL import Image
from skimage import data

from colorsearch.experiments.commands.evaluate.keypoints import command


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    directory = tmp_path_factory.mktemp("labelled")
    for side in ("query", "reference"):
        (directory / side).mkdir()
    for name in ("astronaut", "coffee", "chelsea"):
        photo = Image.fromarray(getattr(data, name)()).reduce(2)
        photo.save(directory / "reference" / f"{name}.jpg")
        photo.rotate(20, Image.Resampling.BICUBIC).save(directory / "query" / f"{name}.jpg")
    return directory


def run_command(*arguments):
    return CliRunner().invoke(command, [str(argument) for argument in arguments])


def parse_table(output):
    cells = [[cell.strip() for cell in line.strip("|").split("|")] for line in output.splitlines() if "|" in line]
    return {row[0]: row[1:] for row in cells}


def test_each_policy_is_measured_at_each_amount(dataset, tmp_path):
    table = parse_table(
        run_command(dataset, "--method", "surf", "--keep", "50%,2", "--plot", tmp_path / "curves.png").output
    )

    assert table["Kept"][1:] == ["strength", "spread", "edge", "random", "memorability"]
    assert table["100%"][1:] == table["50%"][1:] == ["1.000 (100%)"] * 5
    assert int(table["50%"][0].replace(",", "")) == pytest.approx(int(table["100%"][0].replace(",", "")) / 2, abs=1)
    assert table["2"][0] == "2"
    assert all(cell.endswith("(0%)") for cell in table["2"][1:])  # Two keypoints cannot be verified.
    assert Image.open(tmp_path / "curves.png").width == 500


def test_both_methods_are_measured_by_default(dataset):
    output = run_command(dataset, "--policy", "spread", "--keep", "200").output

    assert [line.split(",")[0] for line in output.splitlines() if "3 queries" in line] == ["surf", "rootsift"]
    assert parse_table(output)["200"][1] == "1.000 (100%)"


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--keep", "150%"], "'150%' is neither"),
        (["--keep", "0"], "'0' is neither"),
        (["--policy", "luck"], "'luck' is not one of"),
        (["--plot", "curves.doc"], ".png, .svg or .pdf"),
    ],
)
def test_invalid_option_value_is_reported(dataset, options, message):
    result = run_command(dataset, *options)

    assert result.exit_code
    assert message in result.output


def test_unlabelled_directory_error_explains_the_layout(tmp_path):
    assert "Give each object or place a subfolder" in run_command(tmp_path).output
