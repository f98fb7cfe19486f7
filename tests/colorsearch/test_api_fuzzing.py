"""Generated input gets a result or a validation error, never a crash. HYPOTHESIS_EXAMPLES sets the run length."""

import json
import os
from contextlib import suppress
from functools import cache
from urllib.parse import urlencode

import orjson
import pytest
import schemathesis
from django.contrib.auth.models import User
from django.core.handlers.wsgi import WSGIHandler
from hypothesis import HealthCheck, Phase, given, settings
from hypothesis import strategies as st
from schemathesis.checks import not_a_server_error

from colorsearch.api import api
from colorsearch.imports.flickr import names, records
from colorsearch.library.models import Token
from tests.helpers.images import make_stripes

EXAMPLE_COUNT = int(os.environ.get("HYPOTHESIS_EXAMPLES", 100))
SHARED_FIXTURE_SETTINGS = {"suppress_health_check": list(HealthCheck), "phases": [Phase.explicit, Phase.generate]}
OPERATIONS = [(path, method) for path, item in api.get_openapi_schema()["paths"].items() for method in item]


def build_text_strategy(*tokens):
    """Return a strategy for text made of grammar `tokens`, which reaches deeper into a parser than random text."""
    return st.lists(st.sampled_from(tokens) | st.characters(), max_size=8).map("".join)


NUMBERS = ["0", "1", "40", "100", "101", "0.001", ".", "-", "1e999", "nan", "inf", "٣", "²", "9" * 5000]
COLOR = st.tuples(
    st.sampled_from(["teal", "#f80", "ff7f50", "rgb(1,2,3)", "rgb(", "hsl(", ""]),
    st.sampled_from(["", ":"]),
    build_text_strategy(*NUMBERS, ":", "@", "top", ",", ")", "%", " ")
    | st.sampled_from(["", "40", "1-5", "100@top", "0", "0-0"]),
).map("".join)
NAME = build_text_strategy(
    *NUMBERS, "_", "_o", ".jpg", ".zip", "/", "data-download-", "_part", "photo_", ".json", "53012345678"
)
TEXT = build_text_strategy(
    *NUMBERS, "<", ">", "<![", "<!--", "&#x", ";", "<a href=", "\ud800", "\0", "2020-01-01 ", "00:00:00", "+14"
)
KEYS = ["id", "name", "description", "tags", "tag", "albums", "title", "photos", "date_taken", "original", "rotation"]
VALUE = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | TEXT,
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.sampled_from(KEYS), inner, max_size=3),
    max_leaves=5,
)


@pytest.mark.parametrize(("path", "method"), OPERATIONS)
def test_schemathesis_finds_no_server_error(path, method, library):
    (photo,) = library.add_photos(make_stripes("teal", "gold", size=(32, 32)), title="Harbour", tags=["sea"])
    token = Token(user=User.objects.create_superuser("owner"), name="test").issue_secret()
    operation = load_schema()[path][method]
    modes = schemathesis.GenerationMode

    @settings(max_examples=EXAMPLE_COUNT // 8, **SHARED_FIXTURE_SETTINGS)
    @given(st.one_of(*(operation.as_strategy(generation_mode=mode) for mode in modes)), st.booleans())
    def check_response(case, use_existing_id):
        if use_existing_id and "id" in (case.path_parameters or {}):
            case.path_parameters["id"] = photo.id
        case.call_and_validate(headers={"Authorization": f"Bearer {token}"}, checks=[not_a_server_error])

    check_response()


@cache
def load_schema():
    return schemathesis.openapi.from_wsgi("/api/v1/openapi.json", WSGIHandler())


def test_any_color_query_succeeds_or_names_the_invalid_parameter(library, client):
    library.add_photos(make_stripes("teal", "gold"))

    @settings(max_examples=2 * EXAMPLE_COUNT, **SHARED_FIXTURE_SETTINGS)
    @given(
        st.lists(COLOR, max_size=3), st.lists(COLOR, max_size=1), st.just("") | build_text_strategy(*NUMBERS, "_", "A")
    )
    def check_response(colors, excluded_colors, cursor):
        query = {"c": colors, "not": excluded_colors, "cursor": cursor}
        response = client.get(f"/api/v1/search/color?{urlencode(query, doseq=True, errors='surrogatepass')}")
        assert response.status_code == 200 or (response.status_code == 400 and response.json()["parameter"] in query)

    check_response()


@settings(max_examples=EXAMPLE_COUNT, **SHARED_FIXTURE_SETTINGS)
@given(st.dictionaries(st.sampled_from(KEYS), VALUE, max_size=4), st.none() | st.integers(0, 80))
def test_any_export_record_is_storable_or_rejected(fields, max_length):
    content = json.dumps({"id": "53012345678"} | fields).encode()[:max_length]
    for parse in (records.parse_record, records.parse_albums, records.parse_credit):
        with suppress(records.InvalidRecordError):
            assert b"\\u0000" not in orjson.dumps(parse(content)).replace(b"\\\\", b"")  # Rejects lone surrogates.


@settings(max_examples=2 * EXAMPLE_COUNT, **SHARED_FIXTURE_SETTINGS)
@given(st.lists(NAME, min_size=1, max_size=3))
def test_any_file_name_is_parsed_without_error(file_names):
    for name in file_names:
        names.is_part(name), names.get_export_name(name), names.is_original(name)
        assert all(
            flickr_id.isascii() and flickr_id.isdigit()
            for flickr_id in names.get_candidate_ids(names.get_media_stem(name))
        )
    assert len(names.find_missing_parts(file_names)) < 20_000
