"""The data and scripts that are embedded in the search page."""

import json
import re

import pytest

from colorsearch.image_modes import IMAGE_MODES
from colorsearch.search.image_search import ImageSearchMode, SearchTab
from tests.helpers.images import make_stripes

EXTRA_MODE = ImageSearchMode("extra", 64, dict, tab=SearchTab("Extra", "Find more", "Any picture will do."))


def parse_embedded_json(response):
    return json.loads(re.search('id="sent">(.*?)</script>', response.text)[1])


def test_registered_mode_gets_its_tab_heading_and_parameters(client, monkeypatch):
    monkeypatch.setitem(IMAGE_MODES, "extra", EXTRA_MODE)
    response = client.get("/")
    assert 'data-tab="extra">Extra</a>' in response.text
    assert "<h2>Find more</h2>" in response.text
    modes = parse_embedded_json(response)["modes"]
    assert ("license" in modes["extra"], "c" in modes["extra"], "c" in modes["look"]) == (True, False, True)


def test_every_tab_has_a_cacheable_script(client):
    page = client.get("/")
    script = client.get(re.search(r'src="([^"]*search/main.js)"', page.text)[1])
    assert "max-age=31536000" in script["Cache-Control"]
    source = script.getvalue().decode()
    for mode in parse_embedded_json(page)["modes"]:
        assert f'import * as {mode} from "./modes/{mode}.js"' in source
        assert re.search(f'rel="modulepreload" href="[^"]*/modes/{mode}.js"', page.text)


def test_page_embeds_the_first_public_results_of_the_api(staff_client, library):
    library.add_photos(make_stripes("teal"), make_stripes("teal", "red"), make_stripes("teal", "white"))
    library.add_photos(make_stripes("teal", "black"), published=False)
    query = "c=teal:50&not=red&orientation=landscape"
    results = parse_embedded_json(staff_client.get(f"/?{query}"))["reply"]["results"]
    assert (results, len(results)) == (staff_client.get(f"/api/v1/search/color?{query}").json()["results"], 2)


@pytest.mark.parametrize("query", ["c=teel", "c=%00", "not=" + "x" * 5000, "min_width=-1", "shape=0:0", "album=%00"])
def test_invalid_query_still_renders_the_page(client, query):
    assert parse_embedded_json(client.get(f"/?{query}"))["reply"] is None


def test_brief_endpoint_parses_text_up_to_its_length_limit(client):
    response = client.get("/api/v1/brief", {"text": "orange"}).json()
    assert response == {"parameters": {"c": ["orange"]}, "other_reading": {"about": ["orange"]}}
    assert client.get("/api/v1/brief", {"text": "x" * 501}).json()["parameter"] == "text"
