"""Relaxations for a colour search with no full match, and palette searches with excluded colours."""

from unittest.mock import Mock

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.http import QueryDict

from colorsearch.search.semantic import service as semantic_service
from tests.helpers.images import encode_image, make_scene, make_stripes


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("c=orange:30@bottom", "Allow orange anywhere"),
        ("c=orange:1-5", "Allow more or less orange"),
        ("c=orange&c=20a030", "Do without green (#20a030)"),
        ("c=orange&not=navy", "Allow navy"),
        ("c=ff8828&tolerance=strict", "Allow less similar shades"),
        ("c=d06000", "Allow any shade of orange"),
        ('c=orange&q=sky "polar bear"', "Drop the keyword “polar bear”"),
        ("c=orange&min_width=5000", "Allow any width"),
        ("q=???", "Drop the keyword “???”"),
        ("c=orange&q=sky&license=commercial&orientation=portrait", "Allow any licence and allow any orientation"),
    ],
)
def test_relaxation_leads_to_a_full_match(library, client, query, message):
    library.add_photos(make_stripes(("orange", 0.3), ("navy", 0.7), horizontal=True), tags=["sky"])
    relaxations = client.get(f"/api/v1/search/color?{query}").json()["relax"]
    assert message in [relaxation["message"] for relaxation in relaxations]
    for relaxation in relaxations:
        response = client.get("/api/v1/search/color", dict(QueryDict(query).lists()) | relaxation["changes"]).json()
        assert not response["results"][0]["partial"]
        assert response["relax"] == []


def test_empty_library_has_no_relaxation(client):
    assert client.get("/api/v1/search/color?c=red&q=sky").json() == {"results": [], "next": None, "relax": []}


def search_by_image(client, image, query):
    return client.post(
        f"/api/v1/search/palette?{query}", {"image": SimpleUploadedFile("a.png", encode_image(image))}
    ).json()


def test_excluding_a_color_drops_it_from_an_image(library, client):
    mood_board = make_stripes("teal", "wheat", "#d02020")
    _, without_red = library.add_photos(mood_board, make_stripes("teal", "wheat"))
    response = search_by_image(client, mood_board, "not=red")
    assert len(response["palette"]) == 3
    assert {swatch["hex"] for swatch in response["colors"]} == {"#008080", "#f5deb3"}
    assert [(result["id"], result["partial"]) for result in response["results"]] == [(without_red.id, False)]
    assert search_by_image(client, make_stripes("red"), "not=red")["results"] == []


def test_query_images_backdrop_can_be_ignored(library, client):
    response = search_by_image(client, make_scene("white", ("navy", (0.3, 0.3, 0.7, 0.7))), "background=ignore")
    assert response["palette"] == [{"hex": "#000080", "name": "royal blue", "share": 1.0}]


def test_no_color_is_dropped_if_a_lower_share_suffices(library, client):
    library.add_photos(make_stripes(("hotpink", 0.015), ("green", 0.2), ("white", 0.78)))
    relaxations = client.get("/api/v1/search/color?c=pink&c=green").json()["relax"]
    (lower_share,) = (relaxation for relaxation in relaxations if relaxation["message"] == "Accept less pink")
    assert (lower_share["changes"], lower_share["colors"][0]["name"]) == ({"c": ["pink:10", "green:50"]}, "pink")
    assert not any("without" in relaxation["message"] for relaxation in relaxations)


def test_loose_tolerance_does_not_widen_exclusions(library, client):
    library.add_photos(make_stripes("teal", "#8a7060"))
    assert client.get("/api/v1/search/color?c=teal&not=dc2626&tolerance=loose").json()["results"]


def test_semantic_search_tries_a_bounded_number_of_relaxations(library, client, monkeypatch):
    library.add_photos(make_stripes("white"), tags=["kite"])
    monkeypatch.setattr(semantic_service, "has_full_match", spy := Mock(wraps=semantic_service.has_full_match))
    colors = [f"{name}:10@top" for name in ("red", "orange", "yellow", "green", "blue", "purple", "pink", "brown")]
    query = {"about": "kite", "c": colors, "q": " ".join(f"-word{index}" for index in range(20))}

    relaxations = client.get("/api/v1/search/color", query).json()["relax"]

    assert [relaxation["changes"] for relaxation in relaxations] == [{"c": []}]
    assert spy.call_count <= 24
