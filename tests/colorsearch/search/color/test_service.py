"""GET /search/color, through the HTTP client."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from colorsearch.library import catalog
from colorsearch.library.models import Photo
from colorsearch.search.color.service import ColorSearchResponse
from tests.helpers.images import encode_image, make_stripes


def get_search(client, query):
    response = client.get(f"/api/v1/search/color?{query}")
    assert response.status_code == 200, response.content
    ColorSearchResponse.model_validate_json(response.content, strict=True)
    return response.json()


def search_ids(client, query, partial=False):
    """Return the ids of the full matches on the first page, or of the partial matches if `partial`."""
    return [result["id"] for result in get_search(client, query)["results"] if result["partial"] == partial]


def collect_all_ids(client, query):
    photo_ids, cursor = [], ""
    while cursor is not None:
        page = get_search(client, f"{query}&cursor={cursor}")
        photo_ids, cursor = photo_ids + [result["id"] for result in page["results"]], page["next"]
    return photo_ids


def test_shares_decide_the_order(library, client):
    mostly_coral, even, mostly_teal, coral = library.add_photos(
        make_stripes(("coral", 0.8), ("teal", 0.2)),
        make_stripes("coral", "teal"),
        make_stripes(("coral", 0.2), ("teal", 0.8)),
        make_stripes("coral"),
    )
    assert search_ids(client, "c=coral:80&c=teal") == [mostly_coral.id, even.id, mostly_teal.id]
    assert search_ids(client, "c=coral:20&c=teal")[0] == mostly_teal.id
    assert search_ids(client, "c=coral&c=teal")[0] == even.id
    assert search_ids(client, "c=coral&c=teal", partial=True) == [coral.id]


def test_result_includes_shares_score_and_palette(library, client):
    library.add_photos(make_stripes(("coral", 0.2), ("teal", 0.8)))
    (result,) = get_search(client, "c=ff7f50:20&c=008080")["results"]
    assert result["shares"] == [
        {"hex": "#ff7f50", "name": "orange", "share": pytest.approx(0.2, abs=0.02)},
        {"hex": "#008080", "name": "teal", "share": pytest.approx(0.8, abs=0.02)},
    ]
    assert result["score"] == 3 * 2**3 + 3 * 2**4
    assert result["match"] > 0.9
    assert [swatch["hex"] for swatch in result["palette"]] == ["#008080", "#ff7f50"]
    assert (result["width"], result["height"], result["filename"]) == (200, 100, "0.png")


@pytest.mark.parametrize(
    "spelling", ["F00", "%23ff0000", "Red", "rgb(255,0,0)", "rgb(255 0 0)", "+red+", "red:99.5%25"]
)
def test_every_spelling_of_a_color_works(library, client, spelling):
    red, _ = library.add_photos(make_stripes("red"), make_stripes("blue"))
    assert search_ids(client, f"c={spelling}") == [red.id]


def test_range_finds_a_small_accent(library, client):
    accent, _, _ = library.add_photos(
        make_stripes(("gray", 0.98), ("yellow", 0.02)), make_stripes("gray", "yellow"), make_stripes("gray")
    )
    assert search_ids(client, "c=yellow:1-5") == [accent.id]


def test_region_restricts_where_a_color_matches(library, client):
    above, below = library.add_photos(
        make_stripes("blue", "tan", horizontal=True), make_stripes("tan", "blue", horizontal=True)
    )
    assert search_ids(client, "c=blue:50@top") == [above.id]
    assert search_ids(client, "c=blue@bottom") == [below.id]


def test_excluded_color_removes_a_photo_from_the_results(library, client):
    clean, _ = library.add_photos(make_stripes("teal", "white"), make_stripes(("teal", 0.95), ("red", 0.05)))
    assert collect_all_ids(client, "c=teal&not=red") == collect_all_ids(client, "not=red") == [clean.id]
    assert collect_all_ids(client, "c=teal&not=red&rank=score") == [clean.id]


def test_backdrop_can_be_ignored(library, client):
    product = Image.new("RGB", (200, 200), "white")
    product.paste("navy", (70, 70, 130, 130))
    product, half = library.add_photos(product, make_stripes("navy", "orange", "navy", "green"))
    assert search_ids(client, "c=navy")[0] == half.id
    assert search_ids(client, "c=navy&background=ignore")[0] == product.id


def test_tolerance_and_favor_trade_accuracy_against_abundance(library, client):
    exact, abundant = library.add_photos(make_stripes(("#008080", 0.35), ("white", 0.65)), make_stripes("#30b0b0"))
    assert search_ids(client, "c=008080&tolerance=strict") == [exact.id]
    assert search_ids(client, "c=008080&favor=accuracy")[0] == exact.id
    assert search_ids(client, "c=008080&favor=abundance")[0] == abundant.id


@pytest.mark.parametrize("query", ["", "c=red", "c=red&rank=score", "c=red&order=memorable", "not=blue"])
def test_pagination_returns_each_photo_once(library, client, query):
    photos = library.add_photos(
        *(make_stripes(("red", 0.2 + index % 8 / 10), ("white", 0.1), size=(20, 4)) for index in range(57))
    )
    photo_ids = collect_all_ids(client, f"{query}&limit=8")
    assert sorted(photo_ids) == [photo.id for photo in photos]
    assert photo_ids == collect_all_ids(client, f"{query}&limit=200")


def test_without_a_color_the_newest_come_first(library, client):
    first, second = library.add_photos(make_stripes("red"), make_stripes("blue"))
    assert search_ids(client, "") == [second.id, first.id]


def test_ids_filter_preserves_its_order(library, client):
    first, second, third = (
        photo.id for photo in library.add_photos(make_stripes("red"), make_stripes("blue"), make_stripes("teal"))
    )
    assert collect_all_ids(client, f"ids={second},{first},999,{third},{second}&limit=2") == [second, first, third]
    assert collect_all_ids(client, f"ids={second},{first},{third}&not=red") == [second, third]


@pytest.mark.parametrize("query", ["", "c=red", "not=blue", "about=png"])
def test_memorable_order_sorts_all_matches_and_reflects_updates(library, client, query):
    photo_ids = [photo.id for photo in library.add_photos(*(make_stripes("red", size=(8, 8)) for _ in range(52)))]
    for index, photo_id in enumerate(photo_ids[:-1]):
        Photo.objects.filter(id=photo_id).update(memorability=1 - index / 100)
    assert search_ids(client, f"{query}&order=memorable&limit=52") == photo_ids

    Photo.objects.filter(id=photo_ids[-1]).update(memorability=0.995)
    assert search_ids(client, f"{query}&order=memorable&limit=2") == [photo_ids[0], photo_ids[-1]]


def test_query_without_full_matches_suggests_relaxations(library, client):
    library.add_photos(make_stripes("red"), tags=["rose"])
    library.add_photos(make_stripes("blue"), tags=["sky"])
    relaxations = get_search(client, "c=red&q=sky&orientation=landscape")["relax"]
    assert [relaxation["changes"] for relaxation in relaxations] == [{"q": []}, {"c": []}]


def test_unpublishing_and_deleting_take_effect_immediately(library, client):
    hidden, deleted, remaining = library.add_photos(make_stripes("red"), make_stripes("red"), make_stripes("red"))
    url = get_search(client, f"ids={hidden.id}")["results"][0]["thumbnail_url"]
    assert client.get(url).status_code == 200
    hidden.published = False
    hidden.save()
    catalog.delete_photos([deleted.id])
    assert search_ids(client, "c=red&limit=1") == search_ids(client, "") == [remaining.id]
    assert client.get("/api/v1/status").json()["photos"] == 1
    assert client.get(url).status_code == client.get(f"/api/v1/photos/{hidden.id}").status_code == 404


@pytest.mark.parametrize(
    ("query", "parameter"),
    [
        ("c=notacolour", "c"),
        ("c=", "c"),
        ("c=red:0", "c"),
        ("c=red:101", "c"),
        ("c=red:nan", "c"),
        ("c=red:5-1", "c"),
        ("c=red@middle", "c"),
        ("c=red:70&c=blue:70", "c"),
        ("c=red&" * 9, "c"),
        ("not=nope", "not"),
        ("c=gray:30&not=Grey", "c"),
        ("ids=1&cursor=x", "cursor"),
        ("limit=201", "limit"),
        ("cursor=!", "cursor"),
        ("tolerance=any", "tolerance"),
        ("license=mine", "license"),
        ("min_width=-1", "min_width"),
        ("album=%00", "album"),
    ],
)
def test_bad_input_names_its_parameter(client, query, parameter):
    response = client.get(f"/api/v1/search/color?{query}")
    assert response.status_code == 400
    assert response.json()["parameter"] == parameter
    assert response.json()["message"].startswith(f"{parameter}: ")


def test_query_image_is_searched_by_palette_and_not_stored(library, client):
    both, teal = library.add_photos(make_stripes("coral", "teal"), make_stripes("teal"))

    def post_palette_search(**form):
        image = SimpleUploadedFile("q.png", encode_image(make_stripes("teal", "coral")))
        return client.post("/api/v1/search/palette", {"image": image, **form}).json()

    assert {swatch["hex"] for swatch in post_palette_search()["palette"]} == {"#ff7f50", "#008080"}
    assert post_palette_search()["results"][0]["id"] == both.id
    assert post_palette_search(crop="0,0,0.4,1")["results"][0]["id"] == teal.id
    assert post_palette_search(crop="1,0,0,1")["parameter"] == "crop"
    assert client.post("/api/v1/search/palette", {"photo": teal.id}).json()["results"][0]["id"] == teal.id
    assert Photo.objects.count() == 2


def test_invalid_query_image_names_its_parameter(client):
    response = client.post("/api/v1/search/palette", {"image": SimpleUploadedFile("q.jpg", b"words")})
    assert (response.status_code, response.json()["parameter"]) == (400, "image")
    assert client.post("/api/v1/search/palette").json()["parameter"] == "image"
