"""Parsing the file and part names of a Flickr export."""

import pytest

from colorsearch.imports.flickr import names


@pytest.mark.parametrize(
    ("name", "ids"),
    [
        ("red-barn_41234567890_o.jpg", ["41234567890"]),
        ("41234567890_0a1b2c3d4e_o.jpg", ["41234567890"]),
        ("waves_41234567891.mov", ["41234567891"]),
        ("20200102_cam123_12345678_o (2).JPG", ["12345678"]),
        ("old_41111111111_ojpg_42222222222_o 2.jpg", ["42222222222"]),
        ("41234567890_1123456789_o.jpg", ["1123456789", "41234567890"]),
        ("_41234567890_o", ["41234567890"]),
        ("41234567890_o.jpg", ["41234567890"]),
        ("barn.jpg", []),
    ],
)
def test_candidate_ids_are_parsed_from_media_names(name, ids):
    assert names.get_candidate_ids(names.get_media_stem(name)) == ids


@pytest.mark.parametrize("name", ["IMG_20200102.jpg", "100002.jpeg", "hello_o.jpg", "take_2_o.jpg"])
def test_ordinary_names_are_not_flickr_originals(name):
    assert not names.is_original(name)


def test_gaps_in_part_numbers_are_reported():
    parts = ["data-download-2.zip", "data-download-6 (1)", "72157712345678901_0a1b2c3d4e5f_part2.zip", "other.zip"]

    assert names.find_missing_parts(parts) == ["media part 1", "media parts 3 to 5", "account data part 1"]
