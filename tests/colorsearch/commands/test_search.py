"""The commands that query the library: search, palette and tags."""

import json
import shlex

import pytest
from click.testing import CliRunner

from colorsearch.cli import main
from tests.helpers.images import make_stripes


def run_cli(line, exit_code=0):
    result = CliRunner().invoke(main, shlex.split(line), catch_exceptions=False)
    assert result.exit_code == exit_code, result.output
    return result.output


def search_ids(line):
    """Run `colorsearch search` with the arguments in `line`, and return the ids of the full matches."""
    return [result["id"] for result in json.loads(run_cli(f"search --json {line}"))["results"] if not result["partial"]]


@pytest.fixture
def mood_board(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_stripes(("teal", 0.5), ("wheat", 0.3), ("red", 0.2)).save("board.png")


def test_result_shows_its_shares_and_credit(library):
    (photo,) = library.add_photos(
        make_stripes(("coral", 0.4), ("teal", 0.6)), title="Reef\x1b[2J", credit="Ana", license="CC0"
    )
    result, credit = run_cli("search ff7f50:40 teal --credits").splitlines()
    assert result.split()[0] == str(photo.id)
    assert result.endswith("0.png Reef?[2J [40% orange, 60% teal]")
    assert credit.strip() == "“Reef?[2J” by Ana, CC0"


def test_search_combines_colors_and_filters_in_one_command(library):
    sunset = make_stripes(("orange", 0.3), ("navy", 0.7), horizontal=True)
    (expected,) = library.add_photos(sunset, tags=["sky"], license="CC BY 4.0")
    (unlicensed,) = library.add_photos(sunset, tags=["sky"])
    library.add_photos(sunset.rotate(180), tags=["sky"], license="CC0")
    arguments = (
        "orange:20-40@top --not red -q sky --orientation landscape --min-width 100 --copy-space bottom --tone color"
    )
    assert search_ids(f"{arguments} --license commercial --tolerance strict --favor accuracy") == [expected.id]
    assert search_ids(f"{arguments} --ids {unlicensed.id}") == [unlicensed.id]
    assert (
        run_cli(f"search {arguments} --min-height 900")
        == "No photo matches.\nTo find full matches: Allow any height.\n"
    )


def test_searching_from_an_image(library, mood_board):
    with_red, without_red, red = library.add_photos(
        make_stripes("teal", "wheat", "red"), make_stripes("teal", "wheat"), make_stripes("red")
    )
    assert search_ids("--image board.png") == [with_red.id]
    assert search_ids("--image board.png --not red") == [without_red.id]
    assert search_ids("--image board.png --crop 0.85,0,1,1")[0] == red.id
    assert search_ids(f"--photo {without_red.id}") == [without_red.id, with_red.id]


def test_palette_of_an_image_is_listed_or_exported(library, mood_board, tmp_path):
    assert " ".join(run_cli("palette --image board.png").split()) == (
        "#008080 50.0% (teal) #f5deb3 30.0% (beige) #ff0000 20.0% (red)"
    )
    assert "--color-1: #008080; /* 50% */" in run_cli("palette --image board.png --format css")
    run_cli("palette teal coral --format ase -o brand.ase")
    assert (tmp_path / "brand.ase").read_bytes().startswith(b"ASEF")


def test_palette_and_tags_of_the_library(library):
    library.add_photos(make_stripes("black"), make_stripes("black"), tags=["night"])
    library.add_photos(make_stripes("white"), tags=["snow"])
    assert run_cli("palette -q night").endswith(" 2 of 2 photos (black)\n")
    assert run_cli("tags").split() == ["2", "night", "1", "snow"]
    assert run_cli("tags sn").split() == ["1", "snow"]


def test_harmonies_are_named():
    assert " Complement (cyan)" in run_cli("palette red --harmonies")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("search nope", "'nope' is not a colour"),
        ("search --not nope", "not: 'nope' is not a colour"),
        ("search red --license free", "license: 'free' is not a licence"),
        ("search red --image board.png", "A COLOR does not apply"),
        ("search --image board.png --mode match --not red", "--not does not apply"),
        ("search --image board.png --mode smell", "mode: Use one of"),
        ("search red --crop 0,0,1,1", "need a picture"),
        ("search --photo 999999", "no indexed photo"),
        (f"search --image {shlex.quote(__file__)}", "image: "),
        ("palette red -q sky", "only one of"),
        ("palette red -o brand.css", "--output needs --format"),
        ("palette --harmonies", "needs a colour"),
    ],
)
def test_usage_error_names_its_cause(library, mood_board, line, message):
    assert message in run_cli(line, exit_code=2)
