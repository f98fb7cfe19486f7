"""Keywords, filters, and the endpoints that describe the library."""

import io

import numpy as np
import pytest
from PIL import Image

from colorsearch.library import catalog, changelog, edits
from colorsearch.library.models import Album
from tests.helpers.images import make_scene, make_stripes

RED = make_stripes("red")


def get_json(client, path, **parameters):
    response = client.get(f"/api/v1/{path}", parameters)
    assert response.status_code == 200, response.content
    return response.json()


def search_ids(client, **parameters):
    return {result["id"] for result in get_json(client, "search/color", **parameters)["results"]}


def test_keywords_are_found_in_title_description_and_tags(library, client):
    (titled,) = library.add_photos(RED, title="Evening SKY over São Paulo")
    (described,) = library.add_photos(RED, description="Two horses under a clear sky.")
    (tagged,) = library.add_photos(RED, tags=["sky", "New York", "東京タワー"])
    library.add_photos(RED, title="Skyscraper", tags=["york", "new"])
    expected = {
        "sky": [titled, described, tagged],
        "sky horse": [described],
        "Sky, SAO": [titled],
        '"new york"': [tagged],
        "“new york”": [tagged],
        "東京": [tagged],
        "sky whale": [],
    }
    for words, photos in expected.items():
        assert search_ids(client, q=words) == {photo.id for photo in photos}, words


def test_keywords_are_never_query_syntax(library, client):
    (photo,) = library.add_photos(RED, title="Cats AND dogs: it's 100% near")
    for words in ["cats AND", '"cats', "dogs:*", "it's", "100%", "NEAR (cats dogs)", "cats\0"]:
        assert search_ids(client, q=words) == {photo.id}, words
    for words in ["cats OR mice", "*", '""', "'; --"]:
        assert search_ids(client, q=words) == set(), words


def test_filters_apply_before_the_limit(library, client):
    (rare,) = library.add_photos(make_stripes(("gray", 0.9), ("purple", 0.1)), tags=["orchid"])
    library.add_photos(*[make_stripes("purple", size=(20 + index, 20)) for index in range(30)])
    for rank in ("match", "score"):
        assert search_ids(client, c="purple", q="orchid", limit=1, rank=rank) == {rare.id}


def test_orientation_and_minimum_size_filters(library, client):
    wide, tall, square = library.add_photos(
        *(make_stripes("red", size=size) for size in [(900, 600), (300, 700), (500, 505)])
    )
    assert search_ids(client, orientation="landscape") == {wide.id}
    assert search_ids(client, orientation="portrait") == {tall.id}
    assert search_ids(client, orientation="square") == {square.id}
    assert search_ids(client, min_width=500) == {wide.id, square.id}
    assert search_ids(client, min_width=500, min_height=600) == {wide.id}


def test_shape_accepts_photos_that_can_be_cropped_to_it(library, client):
    sizes = [(960, 540), (900, 600), (600, 600), (400, 600), (1200, 500), (1500, 300)]
    exact, wide, square, tall, wider, _ = (
        photo.id for photo in library.add_photos(*(make_stripes("red", size=size) for size in sizes))
    )
    assert search_ids(client, shape="16:9") == search_ids(client, shape=" 1920 x 1080") == {exact, wide, wider}
    assert search_ids(client, shape="1:1") == {wide, square, tall}
    assert search_ids(client, shape="9:16") == {tall}
    assert search_ids(client, shape="16:9", min_width=900) == {exact, wide}  # The widest would be cropped to 889.
    for shape in ("wide", "16:0", "16:9:1"):
        assert "as in 16:9" in client.get("/api/v1/search/color", {"shape": shape}).json()["message"]


def test_saturation_lightness_and_temperature_filters(library, client):
    color_pairs = [("#ff7a00", "#e02010"), ("#a09888", "#8a9490"), ("#04102a", "#102840"), ("#e4f2ff", "#b8dcf4")]
    fire, stone, night, ice = (
        photo.id for photo in library.add_photos(*(make_stripes(*colors) for colors in color_pairs))
    )
    library.add_photos(make_stripes("#606060", "#909090"))
    assert (search_ids(client, saturation="vivid"), search_ids(client, temperature="warm")) == ({fire}, {fire})
    assert search_ids(client, saturation="muted") == {stone}
    assert search_ids(client, lightness="dark") == {night}
    assert search_ids(client, temperature="cool") == {night, ice}
    assert search_ids(client, lightness="light", temperature="cool") == {ice}


def test_license_filter_matches_only_explicit_licenses(library, client):
    texts = {
        "by": "https://creativecommons.org/licenses/by/4.0/deed.en",
        "nd": "Attribution-NoDerivs License",
        "nc": "CC BY-NC-SA 2.0",
        "zero": "CC0 1.0 Universal",
        "reserved": "All Rights Reserved",
        "hedged": "Not CC BY: ask first",
        "unstated": "",
    }
    names = {library.add_photos(RED, license=text)[0].id: name for name, text in texts.items()}
    expected = {
        "commercial": {"by", "nd", "zero"},
        "modify": {"by", "nc", "zero"},
        "public-domain": {"zero"},
        "cc-by-nc-sa": {"nc"},
        "CC BY": {"by"},
    }
    for license_filter, expected_names in expected.items():
        assert {names[photo_id] for photo_id in search_ids(client, license=license_filter)} == expected_names, (
            license_filter
        )


def test_photo_has_a_formatted_credit_line(library, client):
    (photo,) = library.add_photos(RED, title="Poppies", credit="Ana Lima", license="CC BY-SA 4.0")
    response = get_json(client, f"photos/{photo.id}")
    assert response["credit_line"] == "“Poppies” by Ana Lima, CC BY-SA 4.0"
    assert response["license_url"] == "https://creativecommons.org/licenses/by-sa/4.0/"


def test_album_filter_accepts_an_id_or_a_title(library, client):
    inside, _ = library.add_photos(RED, RED)
    (hidden,) = library.add_photos(RED, published=False)
    trip, secret = (Album.objects.create(published=True, title=title) for title in ("Été 2020", "Secret"))
    trip.photos.add(inside, hidden)
    secret.photos.add(hidden)
    for name in (trip.id, "Été 2020", "ÉTÉ 2020"):
        assert search_ids(client, album=name) == {inside.id}, name
    for name in ("Secret", "9" * 30, "²"):
        assert search_ids(client, album=name) == set()
    assert get_json(client, "albums")["albums"] == [{"id": trip.id, "title": "Été 2020"}]


def test_album_id_takes_precedence_over_another_album_title(library, client):
    first, second = library.add_photos(RED, RED)
    titled = Album.objects.create(published=True, title="902020")
    titled.photos.add(first)
    assert search_ids(client, album="902020") == {first.id}
    numbered = Album.objects.create(published=True, id=902020, title="Trip")
    numbered.photos.add(second)
    assert search_ids(client, album="902020") == {second.id}
    numbered.delete()
    assert search_ids(client, album="902020") == {first.id}


def test_copy_space_and_tone_filters(library, client):
    copy_space_left = make_scene("teal", ("coral", (0.5, 0, 1, 1)), texture_box=(0.5, 0, 1, 1))
    ramp = Image.linear_gradient("L")
    sepia = Image.merge("RGB", [ramp.point(lambda level, k=k: 20 + level * k) for k in (0.9, 0.72, 0.5)])
    left, gray, toned = library.add_photos(copy_space_left, ramp.convert("RGB"), sepia)
    assert search_ids(client, copy_space="left") == {left.id}
    assert left.id not in search_ids(client, copy_space="right")
    assert [search_ids(client, tone=tone) for tone in ("color", "bw", "toned")] == [{left.id}, {gray.id}, {toned.id}]


def test_filters_reflect_edits(library, client):
    (photo,) = library.add_photos(RED, tags=["rose"], license="CC0")
    assert search_ids(client, q="rose", license="commercial") == {photo.id}
    assert search_ids(client, q="tulip") == set()
    photo.tags, photo.license = ["tulip"], "All rights reserved"
    photo.save()
    assert search_ids(client, q="tulip") == {photo.id}
    assert search_ids(client, q="rose") == search_ids(client, license="commercial") == set()


@pytest.mark.parametrize("max_change_count", [1000, 0])
def test_filters_reflect_added_edited_and_deleted_photos(library, client, monkeypatch, max_change_count):
    monkeypatch.setattr(changelog, "MAX_INCREMENTAL_PHOTOS", max_change_count)
    filters = {"min_width": 30, "license": "cc-by", "orientation": "landscape", "limit": 100}
    (first,) = library.add_photos(make_stripes("red", size=(40, 20)), license="CC BY 4.0")
    assert search_ids(client, **filters) == {first.id}

    added = library.add_photos(*(make_stripes("red", size=(width, 20)) for width in range(25, 95)), license="CC BY 4.0")
    edits.update_fields([first.id], license="CC0")
    edits.rotate_photos([added[10].id], 90)
    catalog.delete_photos([added[-1].id])
    library.run_pending_tasks()

    assert search_ids(client, **filters) == {photo.id for photo in added[5:-1]} - {added[10].id}
    assert search_ids(client, license="cc0") == {first.id}


def test_tags_are_suggested_from_public_photos_by_frequency(library, client):
    library.add_photos(RED, RED, tags=["Sky", "sea"])
    library.add_photos(RED, tags=["ski", "sky"])
    library.add_photos(RED, tags=["skeleton"], published=False)
    assert get_json(client, "tags", q="SK")["tags"] == [{"tag": "sky", "count": 3}, {"tag": "ski", "count": 1}]
    assert get_json(client, "tags", q="%")["tags"] == []


def test_tag_suggestions_reflect_edits(library, client, staff_client):
    first, second = library.add_photos(RED, make_stripes("blue"), tags=["sky", "skiff"])
    staff_client.patch(f"/api/v1/photos/{first.id}", {"tags": ["sky", "skua"]}, "application/json")
    staff_client.patch(f"/api/v1/photos/{second.id}", {"published": False}, "application/json")
    assert get_json(client, "tags", q="sk")["tags"] == [{"tag": "skua", "count": 1}, {"tag": "sky", "count": 1}]


def test_library_palette_counts_the_filtered_photos(library, client):
    assert get_json(client, "palette") == {"photos": 0, "colors": []}
    library.add_photos(make_stripes("red", "blue"), make_stripes("red", "white"), tags=["flag"])
    library.add_photos(make_stripes("red"))
    library.add_photos(make_stripes("lime"), published=False)

    def count_reds_and_colors(**filters):
        colors = get_json(client, "palette", **filters)["colors"]
        red_counts = [color["count"] for color in colors if color["hex"][1] == "f" and color["hex"][3] < "4"]
        return red_counts, len(colors)

    assert count_reds_and_colors() == ([3], 3)
    assert count_reds_and_colors(q="flag") == ([2], 3)
    assert get_json(client, "palette", q="flag")["photos"] == 2


def test_highlight_masks_all_but_the_query_colors(library, client):
    (photo,) = library.add_photos(make_stripes("coral", "teal", "white", size=(300, 100)))
    response = client.get(f"/api/v1/photos/{photo.id}/highlight?c=coral&c=white")
    opacity = np.asarray(Image.open(io.BytesIO(response.content)).getchannel("A"))
    assert (opacity[50, [50, 150, 250]] > 128).tolist() == [False, True, False]
    for color, level in [("coral", 0), ("navy", 255)]:
        overlay = client.get(f"/api/v1/photos/{photo.id}/highlight?c={color}").content
        assert Image.open(io.BytesIO(overlay)).getpixel((250, 50))[0] == level
    photo.published = False
    photo.save()
    assert client.get(f"/api/v1/photos/{photo.id}/highlight?c=coral").status_code == 404


@pytest.mark.parametrize(
    "query",
    ["license=free", "orientation=round", "min_width=-1", "ids=1,x", "tone=sepia", "q=" + "+".join("abcdefghij" * 60)],
)
@pytest.mark.parametrize("path", ["search/color", "palette"])
def test_invalid_filter_names_its_parameter(client, path, query):
    response = client.get(f"/api/v1/{path}?{query}")
    assert (response.status_code, response.json()["parameter"]) == (400, query.partition("=")[0])
