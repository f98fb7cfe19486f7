"""Colour words: their spellings, their regions, and the word for a shade."""

import numpy as np
import pytest

from colorsearch.search.color.engine.names import get_color_name, get_vocabulary
from colorsearch.search.color.engine.plan import plan_query, unpack_weights
from colorsearch.search.color.engine.query import CSS_NAMES, ColorQuery, parse_color
from extraction.color.codebook import get_codebook


def get_share_weight(word, shade):
    return unpack_weights(plan_query(ColorQuery(c=[word])))[
        0, get_codebook().encode_colors(np.array(parse_color(shade).rgb)), 1
    ]


def test_the_word_table_has_a_column_for_each_code():
    assert get_vocabulary().answers.shape[1] == len(get_codebook().rgb)


@pytest.mark.parametrize(
    ("word", "inside", "outside"),
    [
        ("blue", "0000ff 4a86d8 a8d0f0 102050", "808080 800080 2e8b57"),
        ("purple", "800080 b090d8 401050", "2d3a3f 0000ff ffc0cb"),
        ("yellow", "ffff00 f5c400 f8f0a0", "70a030 ff8000 ffffff"),
        ("brown", "6b4423 a0703c", "c02020 404040"),
        ("burgundy", "681020", "ff0000 402810"),
        ("mustard", "c8a818", "ffff00 6b4423"),
        ("cream", "fdf5d0", "ffff00 c0c0c0"),
        ("terracotta", "c06040", "ff0000 402810"),
        ("navy", "000080 101c48", "4a86d8 000000"),
    ],
)
def test_a_word_covers_its_shades_and_no_others(word, inside, outside):
    assert min(get_share_weight(word, shade) for shade in inside.split()) > 0.9
    assert max(get_share_weight(word, shade) for shade in outside.split()) < 0.1


@pytest.mark.parametrize("spellings", ["sky blue,SkyBlue, sky-blue ,sky_blue", "gray,Grey", "navy,navy blue"])
def test_spellings_of_a_word_parse_to_one_color(spellings):
    (color,) = {parse_color(text) for text in spellings.split(",")}
    assert color.is_word


def test_every_css_name_and_word_parses():
    assert [parse_color(word).name for word in get_vocabulary().words] == get_vocabulary().words
    assert all(map(parse_color, CSS_NAMES))
    assert (parse_color("Papaya Whip").hex, parse_color("papayawhip").is_word) == ("#ffefd5", False)


@pytest.mark.parametrize(("typo", "expected"), [("teel", "teal"), ("burgandy", "burgundy"), ("sky bleu", "sky blue")])
def test_a_typo_error_suggests_the_word(typo, expected):
    with pytest.raises(ValueError, match=f"Did you mean {expected}"):
        parse_color(typo)


def test_common_shades_get_their_usual_names():
    names = {"#ff0000": "red", "#800080": "purple", "#000000": "black", "#ffffff": "white", "#008080": "teal"}
    assert {shade: get_color_name(shade) for shade in names} == names
