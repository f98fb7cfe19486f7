"""Parsing free-text queries into search parameters."""

import random
from unittest.mock import Mock
from urllib.parse import parse_qs

import pytest
from hypothesis import given
from hypothesis import strategies as st

from colorsearch.search.color.engine.query import ColorQuery
from colorsearch.search.query_parser import parser
from colorsearch.search.query_parser.parser import parse_query
from colorsearch.search.query_parser.phrases import match_phrase

EXPECTED_PARAMETERS = {
    "dog on a beach, mostly blue, no red, landscape": "about=dog on a beach&c=blue:60&not=red&orientation=landscape",
    "dog on a beach mostly blue no red": "about=dog on a beach&c=blue:60&not=red",
    "autumnal and muted, #0b3d91": "about=autumnal&saturation=muted&c=0b3d91",
    "autumnal and warm": "about=autumnal&temperature=warm",
    "Teal and coral, landscape, room for text on the left, commercial use": "c=teal&c=coral&orientation=landscape"
    "&copy_space=left&license=commercial",
    "mostly grey with a touch of yellow": "c=grey:60&c=yellow:1-10",
    "mostly gray, yellow accents": "c=grey:60&c=yellow:1-10",
    "mostly blue and green": "c=blue:30&c=green:30",
    "mostly blue, 70% red": "c=blue:30&c=red:70",
    "half black, half white": "c=black:50&c=white:50",
    "sky, orange at the top": "about=sky&c=orange@top",
    "30% light blue on the left, green 10-20%": "c=light blue:30@left&c=green:10-20",
    "blue:30@top gold:1-5": "c=blue:30@top&c=gold:1-5",
    "Sky-Blue": "c=sky blue",
    "deep teal": "c=dark teal",
    "muted blue": "saturation=muted&c=blue",
    "orange": "c=orange",
    "burgundy, mustard, cream and terracotta.": "c=burgundy&c=mustard&c=cream&c=terracotta",
    "sage, sand, rust": "c=sage&c=sand&c=rust",
    "rose, mostly pink": "about=rose&c=pink:60",
    "peach and mint": "c=peach&c=mint",
    "something blue": "c=blue",
    "like this, in green": "c=green",
    "flowers in pink and white": "about=flowers&c=pink&c=white",
    "a car in orange": "about=a car&c=orange",
    "forest without red or yellow": "about=forest&not=red&not=yellow",
    "anything but red": "not=red",
    "a kitchen, no green please": "about=a kitchen&not=green",
    "a lake in blues and greys": "about=a lake&c=blue&c=grey",
    "forest -red": "about=forest&not=red",
    "red, no red": "not=red",
    "red, Red, #F00, #ff0000": "c=red&c=ff0000",
    "a #0b3d91 car": "about=a car&c=0b3d91",
    "sea rgb(255, 127, 80) 0b3d91": "about=sea&c=ff7f50&c=0b3d91",
    "black and white": "tone=bw",
    "a street in black and white": "about=a street&tone=bw",
    "a black and white photo of a cat": "about=a cat&tone=bw",
    "red, black and white": "c=red&c=black&c=white",
    "old harbour, sepia": "about=old harbour&tone=toned",
    "city, dark and cool": "about=city&lightness=dark&temperature=cool",
    "kitchen in warm tones": "about=kitchen&temperature=warm",
    "pastel colours": "saturation=muted&lightness=light",
    "mountain landscape, portrait": "about=mountain landscape&orientation=portrait",
    "landscape, green": "about=landscape&c=green",
    "a tower in portrait format": "about=a tower&orientation=portrait",
    "vertical shot of a waterfall": "about=a waterfall&orientation=portrait",
    "16:9 desert with copy space": "about=desert&shape=16:9&copy_space=any",
    "banner; 2.35:1; at least 3000 px wide": "about=banner&shape=2.35:1&min_width=3000",
    "lake, 1920x1080, public domain": "about=lake&min_width=1920&min_height=1080&license=public-domain",
    "beach -sunset": "about=beach&q=-sunset",
    'bridge “golden gate” -"red, blue"': 'about=bridge&q="golden gate" -"red, blue"',
    "street, no cars": "about=street&q=-cars",
    "a street without parked cars, mostly grey": 'about=a street&q=-"parked cars"&c=grey:60',
    "un chien sur la plage, #0b3d91": "about=un chien sur la plage&c=0b3d91",
}
SUBJECTS = """\
green landscape|red square|warm light|black & white portrait|no dark colours|dog, not too vivid
a red car|black swan|an orange|oranges|orange juice|blood orange|apple, orange, banana|rose|red wine
white sand|pink coral|dark chocolate|lemon and lime|beach, sand, sun|a bee in lavender|snow|blue sky
mostly blue sky|woman in red|red-eyed frog|navy products on white|a black and white cat|mountain landscape
landscape|landscape photo|portrait of a woman|market square|vertical garden|traffic light|shadow and light
warm bread|cool car|no entry sign|beach, no people|facade|100412|IMG_0412.jpg|red.jpg|4x4|clock at 10:30
1,000 islands|-5 degrees|a 12" record|#zzz|cachorro no parque|pelota en la red|chien sur la plage, rouge
ein rotes Auto|красная машина|海辺の犬、青|قطة سوداء"""


@pytest.mark.parametrize("text", EXPECTED_PARAMETERS)
def test_conditions_are_extracted_from_the_subject(text):
    assert parse_query(text).parameters == parse_qs(EXPECTED_PARAMETERS[text])


@pytest.mark.parametrize("text", SUBJECTS.replace("\n", "|").split("|"))
def test_plain_subject_is_unchanged(text):
    assert parse_query(text).parameters == {"about": [text]}


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("orange", {"about": ["orange"]}),
        ("rose", {"c": ["rose"]}),
        ("landscape", {"orientation": ["landscape"]}),
        ("men, no ties", {"about": ["men, no ties"]}),
        ("a red car", None),
        ("car #0b3d91 -bus -van", None),
    ],
)
def test_ambiguous_text_has_an_alternative_reading(text, expected):
    assert parse_query(text).other_reading == expected


def test_clauses_mean_the_same_in_any_order_and_case():
    clauses = {
        "mostly blue": ("c", "blue:60"),
        "no red": ("not", "red"),
        "muted": ("saturation", "muted"),
        "warm": ("temperature", "warm"),
        "square": ("orientation", "square"),
        "4:5": ("shape", "4:5"),
        "space for a headline at the top": ("copy_space", "top"),
    }
    rng = random.Random(0)
    for _ in range(200):
        subject = rng.choice(["a red car", "black swan", "mountain landscape", "ein Hund", "orange juice"])
        selected_clauses = rng.sample(sorted(clauses), rng.randint(1, len(clauses)))
        parts = rng.sample(
            [subject, *map(rng.choice([str, str.upper, str.title]), selected_clauses)], len(selected_clauses) + 1
        )
        expected = {"about": [subject]} | {name: [value] for name, value in map(clauses.get, selected_clauses)}
        assert parse_query(rng.choice([", ", ",", " ; ", "\n"]).join(parts)).parameters == expected, parts


@given(st.lists(st.from_regex("mostly|half|no|and|with|in|,|red|rose|top|-|sky blue", fullmatch=True), max_size=12))
def test_vague_amounts_and_contradictions_still_make_a_valid_search(words):
    parameters = parse_query(" ".join(words)).parameters
    query = ColorQuery(**{name: parameters.get(name, []) for name in ("c", "not")})
    assert sum(term.share_range[0] if term.share_range else term.share for term in query.terms) <= 1.01


@given(st.text(max_size=60))
def test_parameter_values_are_never_empty(text):
    assert all(values and all(values) for values in parse_query(text).parameters.values())


@pytest.mark.parametrize("phrase", ["red ", "no red ", "#fff "])
def test_number_of_phrase_lookups_is_linear_in_the_length(monkeypatch, phrase):
    def count_lookups(repeat_count):
        monkeypatch.setattr(parser, "match_phrase", spy := Mock(wraps=match_phrase))
        parse_query(f"dog {phrase * repeat_count}dog")
        return spy.call_count

    assert count_lookups(100) <= 2 * count_lookups(50)
