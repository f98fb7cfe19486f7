"""POST /search/look, through the HTTP client."""

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from PIL import Image

from colorsearch.library import catalog
from colorsearch.library.models import Photo
from colorsearch.search.look.service import LookResponse
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.stores import get_store_by_name

SHORE = make_stripes("skyblue", "tan", horizontal=True)
OTHER_SHORE = make_stripes(("lightblue", 0.55), ("tan", 0.45), horizontal=True)
FENCE = make_stripes(*["darkred", "black"] * 12)


def post_search(client, query="", image=None, **form):
    upload = {"image": SimpleUploadedFile("query.png", encode_image(image))} if image else {}
    return client.post(f"/api/v1/search/look?{query}", form | upload)


def search_ids(client, query="", **form):
    response = post_search(client, query, **form)
    assert response.status_code == 200, response.content
    return [result.id for result in LookResponse.model_validate_json(response.content, strict=True).results]


@pytest.fixture
def photo_ids(library):
    return [photo.id for photo in library.add_photos(SHORE, OTHER_SHORE, FENCE, index="all")]


def test_upload_finds_similar_photos_and_is_not_stored(client, photo_ids):
    results = post_search(client, image=SHORE).json()["results"]

    assert [result["id"] for result in results] == photo_ids
    assert results[0]["similarity"] == 1
    assert Photo.objects.count() == 3


def test_library_photo_finds_the_others(client, photo_ids):
    shore, other_shore, fence = photo_ids

    assert search_ids(client, photo=shore) == [other_shore, fence]
    assert search_ids(client, "limit=1", photo=other_shore) == [shore]


def test_unindexed_photo_can_be_the_query(library, client, photo_ids):
    (unindexed,) = library.add_photos(FENCE)

    assert search_ids(client, photo=unindexed.id)[0] == photo_ids[2]


def test_rotated_photo_is_queried_in_its_current_orientation(library, client, photo_ids):
    (upright_fence,) = library.add_photos(FENCE.transpose(Image.Transpose.ROTATE_90), index="all")
    Photo.objects.filter(id=upright_fence.id).update(rotation=90)
    catalog.reindex_photos([upright_fence.id])
    library.run_pending_tasks()
    get_store_by_name("look").merge_segments()

    assert post_search(client, photo=upright_fence.id).json()["results"][0]["similarity"] > 0.99


def test_crop_selects_the_query_region(client, photo_ids):
    pair = Image.new("RGB", (400, 100))
    pair.paste(SHORE)
    pair.paste(FENCE, (200, 0))

    assert search_ids(client, image=pair, crop="0,0,0.5,1")[0] == photo_ids[0]
    assert search_ids(client, image=pair, crop="0.5,0,1,1")[0] == photo_ids[2]


def test_filters_apply_before_the_limit(client, photo_ids):
    Photo.objects.filter(id=photo_ids[2]).update(tags=["fence"])

    assert search_ids(client, "q=fence&limit=1", image=SHORE) == [photo_ids[2]]


def test_private_photo_is_neither_found_nor_a_query(client, photo_ids):
    Photo.objects.filter(id=photo_ids[0]).update(published=False)

    assert search_ids(client, image=SHORE) == photo_ids[1:]
    assert post_search(client, photo=photo_ids[0]).json()["parameter"] == "photo"


def test_results_can_be_sorted_by_memorability(client, photo_ids):
    for score, photo_id in enumerate(photo_ids):
        Photo.objects.filter(id=photo_id).update(memorability=score / 10)

    assert search_ids(client, "order=memorable&limit=2", image=SHORE) == [photo_ids[2], photo_ids[1]]


def test_empty_library_gives_no_results(client):
    assert search_ids(client, image=Image.new("RGBA", (1, 1))) == []
