"""Each photo's memorability and its map, through the HTTP client."""

import io
from dataclasses import replace

import pytest
from django.test import override_settings
from PIL import Image
from skimage import data

from colorsearch.library import embedding_model, jobs
from colorsearch.library.models import Job, Photo
from extraction.memorability.model import load_region_model
from tests.helpers.embedding_model import real_model  # noqa: F401

ROCKET = Image.fromarray(data.rocket())


def get_score(client, photo):
    return client.get(f"/api/v1/photos/{photo.id}").json()["memorability"]


def test_score_is_computed_after_the_color_stage(library, client):
    (photo,) = library.add_photos(ROCKET)
    assert get_score(client, photo) is None

    library.run_pending_tasks()

    assert get_score(client, photo) == pytest.approx(load_region_model().score_image(ROCKET), abs=1e-4)


def test_semantic_score_is_used_with_the_model_and_survives_reindexing(library, client, real_model):  # noqa: F811
    (photo,) = library.add_photos(ROCKET, index="all")
    expected = pytest.approx(load_region_model().semantic.score_vector(embedding_model.embed_image(ROCKET)), abs=0.04)
    assert get_score(client, photo) == expected != load_region_model().score_image(ROCKET)

    jobs.enqueue_photos(Photo.objects.all(), ["features"])
    library.run_pending_tasks()

    assert get_score(client, photo) == expected


def test_map_is_an_overlay_with_the_photo_aspect_ratio(library, client):
    (photo,) = library.add_photos(ROCKET)

    overlay = Image.open(io.BytesIO(client.get(f"/api/v1/photos/{photo.id}/memorability-map").content))

    assert overlay.width / overlay.height == pytest.approx(ROCKET.width / ROCKET.height, abs=0.01)
    min_alpha, max_alpha = overlay.getchannel("A").getextrema()
    assert min_alpha < 10 and 100 < max_alpha < 255


def test_only_staff_see_a_private_photos_map(library, client, staff_client):
    (photo,) = library.add_photos(ROCKET, published=False)
    url = f"/api/v1/photos/{photo.id}/memorability-map"

    assert (client.get(url).status_code, staff_client.get(url).status_code) == (404, 200)


def test_setting_selects_custom_weights(library, client, tmp_path):
    with (tmp_path / "own.npz").open("wb") as file:
        replace(load_region_model(), weights=load_region_model().weights * 0, bias=0.25).save_weights(file)

    with override_settings(MEMORABILITY_MODEL=file.name):
        (photo,) = library.add_photos(ROCKET, index="all")

    assert get_score(client, photo) == 0.25


@pytest.mark.parametrize("content", [None, b"", b"path,score\n", b"PK\x03\x04 cut short"])
def test_invalid_weights_block_indexing_and_fail_no_photo(library, tmp_path, content):
    if content is not None:
        (tmp_path / "own.npz").write_bytes(content)

    with override_settings(MEMORABILITY_MODEL=str(tmp_path / "own.npz")):
        library.add_photos(ROCKET.reduce(8), index="all")

    job = Job.objects.get()
    assert "COLORSEARCH_MEMORABILITY_MODEL" in job.error
    assert (job.failed, job.attempts) == (False, 0)
