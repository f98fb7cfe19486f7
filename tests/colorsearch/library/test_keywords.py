"""Keyword search. Run with TESTS_ON_POSTGRESQL too: both databases must return the same photos."""

import os
import subprocess
import sys

import pytest

from colorsearch.library import keywords
from colorsearch.library.models import Photo
from indexfiles.store import PhotoIdBitmap
from tests.helpers.images import make_stripes

RED_IMAGE = make_stripes("red")
TITLES = [
    *("blue skies", "skiing in Tromsø", "Łódź", "Große Straße", "İzmir", "Ελλάδα", "autumn leaves", "a child"),
    *("दिल्ली का किला", "काला", "कल", "ข้าวผัดกุ้ง", "แมวสีขาว", "مَدْرَسَة", "مُدُن", "שָׁלוֹם", "서울의 야경", "ｶﾞﾗｽの塔", "カラス"),
]


def search_titles(client, query):
    response = client.get("/api/v1/search/color", {"q": query})
    assert response.status_code == 200, response.content
    return {result["title"] for result in response.json()["results"]}


def test_word_matches_only_its_own_photo_in_any_script(library, client):
    for title in TITLES:
        library.add_photos(RED_IMAGE, title=title)
    expected = {
        **{"sky": "blue skies", "ski": "skiing in Tromsø", "tromso": "skiing in Tromsø", "lodz": "Łódź"},
        **{"ŁÓDŹ": "Łódź", "strasse": "Große Straße", "izmir": "İzmir", "ελλαδα": "Ελλάδα"},
        **{"किला": "दिल्ली का किला", "काला": "काला", "कल": "कल", "ข้าว": "ข้าวผัดกุ้ง", "ขาว": "แมวสีขาว"},
        **{"مدرسة": "مَدْرَسَة", "مدن": "مُدُن", "שלום": "שָׁלוֹם", "서울": "서울의 야경"},
        **{"ガラス": "ｶﾞﾗｽの塔", "カラス": "カラス", "leaf": "autumn leaves", "children": "a child"},
    }
    assert {word: search_titles(client, word) for word in expected} == {
        word: {title} for word, title in expected.items()
    }


def test_a_minus_excludes_a_word_or_a_phrase(library, client):
    for title in ("beach", "beach at sunset", "New York beach", "sun-dried"):
        library.add_photos(RED_IMAGE, title=title)

    assert search_titles(client, "beach -sunsets") == {"beach", "New York beach"}
    assert search_titles(client, 'beach -"new york"') == {"beach", "beach at sunset"}
    assert (
        search_titles(client, "-beach")
        == search_titles(client, "sun-dried")
        == search_titles(client, "sun - dried")
        == {"sun-dried"}
    )
    (new_photo,) = library.add_photos(RED_IMAGE, title="dune")
    assert search_titles(client, "-beach") == {"sun-dried", "dune"}
    new_photo.tags = ["beach"]
    new_photo.save()
    assert search_titles(client, "-beach") == {"sun-dried"}


@pytest.mark.parametrize("q", ["ann lee", "norway", "RedBarn0042.jpg", "redbarn0042", "0042", "barn"])
def test_credit_place_and_file_name_are_searched(library, client, q):
    library.add_photos(RED_IMAGE, title="wanted", credit="Ann Lee", place="Oslo, Norway", filename="RedBarn0042.jpg")
    library.add_photos(RED_IMAGE, title="other")

    assert search_titles(client, q) == {"wanted"}


def test_phrase_does_not_match_across_tags(library, client):
    library.add_photos(RED_IMAGE, tags=["엽서", "울산"])

    assert search_titles(client, "서울") == set()


def test_very_long_text_is_indexed(library, client):
    library.add_photos(RED_IMAGE, title="long", description="x" * 5000 + " ﷺ" * 40_000)

    assert search_titles(client, "long") == {"long"}


def test_photos_are_scored_by_their_matching_words(library):
    common, *_ = library.add_photos(RED_IMAGE, RED_IMAGE, RED_IMAGE, title="a red door", index=None)
    (rare,) = library.add_photos(RED_IMAGE, tags=["tractor"], index=None)
    (both,) = library.add_photos(RED_IMAGE, title="tractor, red with rust", index=None)
    (named,) = library.add_photos(RED_IMAGE, filename="DSC0412.jpg", title="A red tractor", index=None)
    library.add_photos(RED_IMAGE, title="a gate", index=None)
    corpus = PhotoIdBitmap.from_ids(Photo.objects.values_list("id", flat=True))

    def find_exact_matches(text):
        matches = keywords.score_matches(text, corpus)
        return matches.ids[matches.exact].tolist()

    scores = dict(zip(*keywords.score_matches("a red tractor", corpus)[:2], strict=True))
    assert len(scores) == 6 and scores[both.id] == 1 > scores[rare.id] > scores[common.id]
    assert (
        find_exact_matches("a red tractor")
        == find_exact_matches("0412")
        == find_exact_matches("dsc0412.JPG")
        == [named.id]
    )
    assert find_exact_matches("tractor") == find_exact_matches("whale") == find_exact_matches("?") == []


UPGRADE_SCRIPT = """
from colorsearch import bootstrap

bootstrap.start_django()
from django.db import connection
from django.db.migrations.executor import MigrationExecutor

old = MigrationExecutor(connection).migrate([("library", "0003_sharing_and_limits")]).apps
photo = old.get_model("library", "Photo").objects.create(filename="a.jpg", title="Skies", tags=["Łódź"], credit="Ann")
bootstrap.apply_migrations()
from colorsearch.library.keywords import search_phrase

assert [search_phrase(word, None).tolist() for word in ("sky", "lodz", "ann", "ski")] == [[photo.id]] * 3 + [[]]
"""


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_upgrade_rebuilds_the_keyword_index(database, request, tmp_path):
    environment = (
        request.getfixturevalue("postgresql").create_database() if database == "postgresql" else {"DATABASE_URL": ""}
    )

    subprocess.run(
        [sys.executable, "-c", UPGRADE_SCRIPT],
        env=os.environ | environment | {"COLORSEARCH_HOME": str(tmp_path)},
        check=True,
    )
