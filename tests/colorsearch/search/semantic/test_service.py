"""The `about` parameter, through the HTTP client: with metadata text only, and with the real model."""

import numpy as np
import pytest
from django.utils import timezone
from PIL import Image
from skimage import data

from colorsearch.indexing import pipeline
from colorsearch.library.models import Photo
from colorsearch.search.color.service import ColorSearchResponse
from colorsearch.search.semantic.engine import pagination
from tests.helpers.embedding_model import real_model  # noqa: F401
from tests.helpers.images import make_stripes


def get_search(client, query, mode="color", **form):
    url = f"/api/v1/search/{mode}?{query}"
    response = client.post(url, form) if form else client.get(url)
    assert response.status_code == 200, response.content
    return response.json()


def get_filenames(response, partial=False):
    return [result["filename"] for result in response["results"] if result["partial"] == partial]


def add_named_photos(library, index="color", **images):
    return {name: library.add_photos(image, index=index, filename=name)[0].id for name, image in images.items()}


def test_without_the_model_metadata_is_searched_and_an_exact_title_ranks_first(library, client):
    library.add_photos(make_stripes("red"), filename="named", title="Old harbour")
    library.add_photos(make_stripes("red"), filename="tagged", tags=["harbour", "old", "boats"])
    library.add_photos(make_stripes("red"), filename="half", tags=["harbour"])
    library.add_photos(make_stripes("red"), filename="hidden", title="Old harbour", published=False)
    library.add_photos(make_stripes("red"), filename="DSC_0412.jpg", credit="Ann Lee")

    response = get_search(client, "about=old harbour")

    assert (get_filenames(response), get_filenames(response, partial=True)) == (["named", "tagged"], ["half"])
    assert "switched off" in ColorSearchResponse(**response).notice
    assert (
        get_filenames(get_search(client, "about=0412"))
        == get_filenames(get_search(client, "about=ann lee"))
        == ["DSC_0412.jpg"]
    )


def test_about_combines_with_colors_regions_and_exclusions(library, client):
    top, bottom = make_stripes("blue", "white", horizontal=True), make_stripes("white", "blue", horizontal=True)
    add_named_photos(library, kite_top=top, kite_bottom=bottom, kite_red=make_stripes("red"), sea=make_stripes("blue"))

    assert get_filenames(get_search(client, "about=kite&c=blue@top")) == ["kite_top"]
    assert sorted(get_filenames(get_search(client, "about=kite&c=blue"))) == ["kite_bottom", "kite_top"]
    assert [result["filename"] for result in get_search(client, "about=kite&not=blue")["results"]] == ["kite_red"]
    changes = [relaxation["changes"] for relaxation in get_search(client, "about=sea&c=red")["relax"]]
    assert changes == [{"c": []}, {"about": []}]


def test_pagination_neither_repeats_nor_skips_beyond_the_first_search_depth(library, client, monkeypatch):
    monkeypatch.setattr(pagination, "RANKING_DEPTHS", (4, 8, 30))
    monkeypatch.setattr(pagination, "MIN_FULL_MATCH_COUNT", 1)
    photos = library.add_photos(*[make_stripes("red", size=(8, 8))] * 11, tags=["kite"])

    photo_ids, cursor = [], ""
    while cursor is not None:
        response = get_search(client, f"about=kite&limit=3&cursor={cursor}")
        photo_ids, cursor = photo_ids + [result["id"] for result in response["results"]], response["next"]

    assert photo_ids == [photo.id for photo in reversed(photos)]
    assert client.get("/api/v1/search/color?about=kite&cursor=AAAA").json()["parameter"] == "cursor"


def test_without_the_model_image_searches_accept_text_and_colors(library, client):
    shore, fence = make_stripes("skyblue", "tan", horizontal=True), make_stripes(*["darkred", "black"] * 12)
    ids = add_named_photos(
        library, "all", shore=shore, bay=make_stripes("lightblue", "tan", horizontal=True), fence=fence
    )

    assert get_filenames(get_search(client, "about=fence", "look", photo=ids["shore"])) == ["fence"]
    assert get_filenames(get_search(client, "c=black", "look", photo=ids["shore"])) == ["fence"]
    assert get_filenames(get_search(client, "not=black", "look", photo=ids["shore"])) == ["bay"]
    assert get_search(client, "about=bay", "palette", photo=ids["shore"])["results"][0]["filename"] == "bay"


@pytest.fixture
def photo_ids(library, real_model):  # noqa: F811
    """Photo ids by file name. The names do not describe the content. Only colours and embeddings are indexed."""
    red = Image.fromarray(data.stereo_motorcycle()[0]).reduce(2)
    hue, *other_channels = red.convert("HSV").split()
    green = Image.merge("HSV", [hue.point(lambda level: (level + 85) % 256), *other_channels]).convert("RGB")
    cat, coffee = (Image.fromarray(load()).reduce(2) for load in (data.chelsea, data.coffee))
    other_red = Image.fromarray(np.fliplr(data.stereo_motorcycle()[1][60:, 150:])).reduce(2)
    ids = add_named_photos(library, p1=red, p2=green, p3=cat, p4=coffee, p5=other_red)
    while pipeline.index_batch("content"):
        pass
    return ids


def test_photos_are_found_by_content(client, photo_ids):
    assert (
        get_filenames(get_search(client, "about=a cat")) == get_filenames(get_search(client, "about=un chat")) == ["p3"]
    )
    assert get_filenames(get_search(client, "about=motorcycle&c=2f9a3c"))[0] == "p2"
    assert get_filenames(get_search(client, "about=motorcycle&c=red"))[0] in ("p1", "p5")
    assert get_filenames(get_search(client, f"about=motorcycle&limit=1&ids={photo_ids['p2']},{photo_ids['p3']}")) == [
        "p2"
    ]

    absent = get_search(client, "about=a giraffe")
    assert (get_filenames(absent), absent["notice"]) == ([], "No photo seems to show “a giraffe”. These come nearest.")
    assert get_search(client, "about=a cat&c=blue:50")["notice"] is None

    Photo.objects.filter(id=photo_ids["p4"]).update(title="A cat")
    assert get_filenames(get_search(client, "about=a cat")) == ["p4", "p3"]


def test_similar_look_ranks_by_content_accepts_colors_and_separates_duplicates(library, client, photo_ids):
    assert get_filenames(get_search(client, "", "look", photo=photo_ids["p5"]))[0] == "p1"
    assert get_filenames(get_search(client, "c=green", "look", photo=photo_ids["p5"]))[0] == "p2"

    add_named_photos(library, copy=Image.fromarray(data.stereo_motorcycle()[0]).reduce(2))
    pipeline.index_batch("content")

    filenames = get_filenames(get_search(client, "", "look", photo=photo_ids["p5"]))
    assert {filenames[0], filenames[-1]} == {"p1", "copy"}


@pytest.mark.parametrize("hidden_fields", [{"published": False}, {"deleted_at": timezone.now()}])
def test_scores_do_not_depend_on_hidden_photos(library, client, hidden_fields):
    library.add_photos(make_stripes("red"), title="Harbour")
    library.add_photos(make_stripes("gold"), title="Boats")
    expected = get_search(client, "about=harbour zzqqx")["results"]

    library.add_photos(make_stripes("blue"), make_stripes("teal"), title="Vanderbilt", **hidden_fields)

    assert len(expected) == 1
    assert get_search(client, "about=harbour vanderbilt")["results"] == expected
    assert get_search(client, "about=harbour zzqqx")["results"] == expected
