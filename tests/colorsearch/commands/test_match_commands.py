"""`evaluate match`, `compact-query` and `train-codebook`."""

import json

import pytest
from click.testing import CliRunner

from colorsearch.cli import main
from colorsearch.experiments.evaluation.matching import compute_average_precision
from colorsearch.search.match import local_features
from extraction.local.codebook import load_default_codebook
from tests.helpers.live_server import find_free_port
from tests.helpers.textured_images import SAMPLE_NAMES, load_sample_image, make_noise_image, make_perspective_view


def run_cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


def test_average_precision_counts_missing_photos():
    assert compute_average_precision([5, 1, 6, 2], {1, 2, 3}) == pytest.approx((1 / 2 + 2 / 4) / 3)


def test_evaluate_scores_a_labelled_directory(tmp_path):
    assert "share a label" in run_cli("evaluate", "match", tmp_path).output
    for subdirectory in ("query", "reference"):
        (tmp_path / subdirectory).mkdir()
    for name in SAMPLE_NAMES[:4]:
        load_sample_image(name).save(tmp_path / "reference" / f"{name}.jpg")
        make_perspective_view(load_sample_image(name.replace("camera", "coffee")))[0].save(
            tmp_path / "query" / f"{name}.jpg"
        )

    lines = run_cli("evaluate", "match", tmp_path).output.splitlines()

    assert lines[:3] == ["4 queries among 4 photos", "Rank-1 rate: 75.0%", "mAP of the results: 0.750"]
    assert lines[-1] == "Results with another label: 1"


def test_compact_query_searches_a_server_and_reports_its_errors(library, live_url, tmp_path):
    library.add_photos(load_sample_image("coffee"), filename="cup.png", index="all")
    make_perspective_view(load_sample_image("coffee"))[0].save(photo := tmp_path / "snap.jpg")
    arguments = ["compact-query", photo, "--server"]

    result = run_cli(*arguments, live_url)

    assert result.stderr == "Sent 4,216 bytes.\n"
    assert result.stdout.endswith("points  cup.png\n")
    assert "No photo shows" in run_cli(*arguments, live_url, "--filter", "q", "tea").stdout
    assert "answered 400: limit" in run_cli(*arguments, live_url, "--filter", "limit", "0").stderr
    assert "cannot be reached" in run_cli(*arguments, f"http://127.0.0.1:{find_free_port()}").stderr


def test_after_retraining_photos_are_found_with_the_new_codebook(library, live_url, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    monkeypatch.setenv("COLORSEARCH_WORKERS", "1")
    (coffee,) = library.add_photos(load_sample_image("coffee"), index="all")
    make_perspective_view(load_sample_image("coffee"))[0].save(photo := tmp_path / "snap.jpg")
    assert "Add more photos" in run_cli("train-codebook").stderr
    library.add_photos(*map(make_noise_image, range(21)))

    try:
        assert run_cli("train-codebook").exit_code == 0
        assert local_features.get_codebook().fingerprint != load_default_codebook("surf").fingerprint
        response = json.loads(run_cli("compact-query", photo, "--server", live_url, "--json").stdout)
        assert [result["id"] for result in response["results"]] == [coffee.id]
    finally:
        local_features.replace_codebook(None)
    assert local_features.get_codebook() is load_default_codebook("surf")
