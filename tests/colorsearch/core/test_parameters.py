"""No query or form parameter is ignored silently."""

import re

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from tests.helpers.flickr_export import make_image_bytes


def test_every_endpoint_rejects_an_unknown_query_parameter(staff_client):
    paths = staff_client.get("/api/v1/openapi.json").json()["paths"]
    assert "/api/v1/lightboxes" in paths

    for path, operations in paths.items():
        for method in operations:
            url = re.sub(r"{\w+}", "1", path) + "?zzz=1"
            response = staff_client.generic(method.upper(), url, "{}", "application/json")
            assert (response.status_code, response.json()["parameter"]) == (400, "zzz"), (method, path)


@pytest.mark.parametrize(
    ("url", "expected_message"),
    [
        ("search/color?licence=commercial", "licence: There is no such query parameter. Did you mean license?"),
        ("search/color?c[]=red", "c[]: There is no such query parameter. Did you mean c?"),
        ("search/color?Q=barn", "Q: There is no such query parameter. Did you mean q?"),
        ("brief?txt=red", "txt: There is no such query parameter. Did you mean text?"),
        ("tags?prefix=a", "prefix: There is no such query parameter. This endpoint takes q."),
        ("albums?page=2", "page: There is no such query parameter. This endpoint takes none."),
    ],
)
def test_error_suggests_the_nearest_name(library, client, url, expected_message):
    response = client.get(f"/api/v1/{url}")

    assert (response.status_code, response.json()["message"]) == (400, expected_message)


@pytest.mark.parametrize(
    ("query", "form", "expected_message"),
    [
        ("", {"license": "commercial"}, "license: Send it in the query string, not in the form."),
        ("?crop=0,0,1,1", {}, "crop: Send it in the form, not in the query string."),
        ("", {"corp": "0,0,1,1"}, "corp: There is no such form field. Did you mean crop?"),
        ("", {"images": SimpleUploadedFile("b.jpg", b"x")}, "images: There is no such form field. Did you mean image?"),
    ],
)
def test_unknown_and_misplaced_form_fields_are_rejected(library, client, query, form, expected_message):
    response = client.post(
        f"/api/v1/search/palette{query}", form | {"image": SimpleUploadedFile("a.jpg", make_image_bytes(1))}
    )

    assert (response.status_code, response.json()["message"]) == (400, expected_message)


def test_raw_body_is_not_parsed_as_a_form(library, client):
    response = client.post("/api/v1/search/match/compact", b"a=b", "application/x-www-form-urlencoded")

    assert response.json()["parameter"] == "body"


def test_search_page_reports_unknown_parameters_except_for_tracking(library, client):
    page = client.get("/?licence=commercial&rights=free&utm_source=mail").text

    assert re.findall("“(.*)” was not applied", page) == ["licence", "rights"]
    assert 'href="/?rights=free&amp;utm_source=mail&amp;license=commercial">Use “license”' in page
    assert "not applied" not in client.get("/?license=commercial&mode=match&photo=1&utm_source=mail&fbclid=1").text
