"""`train-memorability` trains on a directory of scored images, and accepts any spreadsheet's CSV dialect."""

import pytest
from click.testing import CliRunner
from PIL import Image, ImageDraw

from colorsearch.commands.training.memorability import command
from colorsearch.commands.training.score_list import read_scored_photos
from extraction.memorability.model import load_region_model

IMAGE_COUNT = 24


def draw_disc(radius):
    image = Image.new("RGB", (96, 64), "gray")
    ImageDraw.Draw(image).circle((48, 32), radius, "blue")
    return image


@pytest.fixture
def dataset(tmp_path):
    for index in range(IMAGE_COUNT):
        draw_disc(index + 1).save(tmp_path / f"{index}.png")
    (tmp_path / "scores.csv").write_text(
        "path,score\n" + "".join(f"{index}.png,{index / IMAGE_COUNT}\n" for index in range(IMAGE_COUNT))
    )
    return tmp_path


def run_training(dataset, *options):
    return CliRunner().invoke(command, [str(dataset), str(dataset / "weights.npz"), *options])


def test_trained_weights_reproduce_the_score_order(dataset):
    result = run_training(dataset, "--folds", "2")

    model = load_region_model(dataset / "weights.npz")
    assert model.score_image(draw_disc(3)) < model.score_image(draw_disc(12)) < model.score_image(draw_disc(22))
    assert "Not tested" in result.output  # Half of these photos are too few to train on.
    assert result.exit_code == 0


def test_invalid_rows_are_reported_and_the_rest_are_read(dataset):
    (dataset / "broken.png").write_text("not a picture")
    lines = ["Score;File", "0,5;1.png", "72%;2.png", "nan;3.png", "1;gone.png", "1;broken.png", "0;./1.png", "1;"]
    (dataset / "scores.csv").write_text("\r\n".join(lines), encoding="utf-16")

    photos = read_scored_photos(dataset / "scores.csv", pytest.fail)

    assert (photos.scores.tolist(), len(photos.images)) == ([0.5, 0.72], 2)
    assert [problem.split(",")[0] for problem in photos.problems] == [f"line {line}" for line in range(4, 9)]


@pytest.mark.parametrize(
    ("csv_text", "message"), [("path,score\n1.png,1\n", "at least 20"), ("path,mark\n1.png,1\n", "path and score")]
)
def test_failure_does_not_overwrite_existing_weights(dataset, csv_text, message):
    (dataset / "scores.csv").write_text(csv_text)
    (dataset / "weights.npz").write_text("earlier")

    result = run_training(dataset)

    assert (result.exit_code, (dataset / "weights.npz").read_text()) == (1, "earlier")
    assert message in result.output
