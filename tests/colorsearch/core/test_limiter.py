"""The limiter's queue, and which requests it applies to."""

import io
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import pytest
from django.core.files.storage import default_storage
from django.test import override_settings

from colorsearch.core import admission, limiter, rate_limit
from colorsearch.core.limiter import CAPACITY, Cost, Limiter
from colorsearch.core.rate_limit import TooManyRequestsError
from colorsearch.library.models import Photo
from colorsearch.library.storage import renditions
from colorsearch.search import image_search
from extraction.decoding import UnreadableImageError
from tests.helpers.delivery import read_image
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import wait_until


@pytest.fixture
def process_limiter(monkeypatch):
    """Provide a new process-wide limiter, which rejects a request that would have to wait."""
    monkeypatch.setattr(limiter, "_limiter", instance := Limiter(CAPACITY, limiter.MAX_TASKS))
    monkeypatch.setattr(limiter, "QUEUE_TIMEOUT_SECONDS", 0)
    return instance


def test_flow_with_a_backlog_neither_fills_the_queue_nor_delays_another_flow():
    instance, order = Limiter(capacity=1, max_tasks=6), []

    def run_task(flow):
        with instance.acquire(flow, 1, 60):
            order.append(flow)

    with ThreadPoolExecutor(3) as pool, instance.acquire("flood", 1, 0):
        pool.map(run_task, ["flood"] * 2)
        wait_until(lambda: instance.queue_length == 2)
        with pytest.raises(TooManyRequestsError):
            run_task("flood")
        pool.submit(run_task, "other")
        wait_until(lambda: instance.queue_length == 3)

    assert order == ["other", "flood", "flood"]


def test_two_large_images_are_never_decoded_at_once(process_limiter):
    cost = limiter.estimate_decoding_cost(Photo(width=18_000, height=12_000))

    with process_limiter.acquire("first", cost, 0):
        with pytest.raises(TooManyRequestsError), process_limiter.acquire("second", cost, 0):
            pass
        with process_limiter.acquire("third", Cost.IMAGE, 0):
            pass


def test_all_expensive_requests_share_one_limiter(library, client, process_limiter):
    photo, without_thumbnail = library.add_photos(make_stripes("red", size=(900, 450)), make_stripes("blue"))
    default_storage.delete(renditions.get_storage_name(without_thumbnail.rendition, "thumbnail"))
    paths = ["/?about=kite", "/api/v1/search/color?%61bout=kite", f"/photos/{without_thumbnail.id}/thumbnail/x"]
    paths += [f"/api/v1/photos/{photo.id}/{name}" for name in ("download", "memorability-map")]

    def send_requests():
        search = client.post("/api/v1/search/palette", {"image": io.BytesIO(encode_image(make_stripes("teal")))})
        return [search, client.post("/admin/login/"), *map(client.get, paths)]

    with process_limiter.acquire("other", CAPACITY, 0):
        assert {(response.status_code, response["Retry-After"]) for response in send_requests()} == {(429, "10")}
        assert client.get("/api/v1/search/color?c=red&about=").status_code == 200
        fallback = client.get(f"/photos/{photo.id}/preview/x")
        assert read_image(fallback).width == 448 and "no-store" in fallback["Cache-Control"]

    assert {response.status_code for response in send_requests()} == {200}
    assert read_image(client.get(f"/photos/{photo.id}/preview/x")).width == 900
    with process_limiter.acquire("other", CAPACITY, 0):
        assert read_image(client.get(f"/photos/{photo.id}/preview/x")).width == 900  # It is stored now.


def test_unread_responses_hold_no_slot(library, client, process_limiter):
    (photo,) = library.add_photos(make_stripes("red"))
    paths = [f"/api/v1/download?ids={photo.id}", f"/api/v1/photos/{photo.id}/download"]

    responses = [client.get(path) for path in paths * 15]

    assert all(next(response.streaming_content) for response in responses)
    with process_limiter.acquire("other", CAPACITY, 0):
        for response in responses:
            response.close()


def test_semantic_searches_are_rate_limited(client, monkeypatch):
    monkeypatch.setattr(rate_limit, "time", lambda: 600)
    monkeypatch.setattr(admission, "TEXT_SEARCHES", admission.TEXT_SEARCHES._replace(max_count=2))
    paths = ["/api/v1/search/color?about=kite", "/?about=sea", "/api/v1/search/color?about=sun", "/?c=red"]

    with override_settings(EXPOSED=True):
        assert [client.get(path).status_code for path in paths] == [200, 200, 429, 200]
    assert not rate_limit.RateLimitCounter.objects.exists()


def test_product_uploads_wait_for_a_slot(staff_client, process_limiter):
    paths = ["/api/v1/products/1/references", "/admin/products/product/add/"]

    with process_limiter.acquire("other", CAPACITY, 0):
        assert [staff_client.post(path).status_code for path in paths] == [429, 429]


def test_crop_search_renders_no_preview_above_the_query_memory_limit(library, client, monkeypatch):
    (photo,) = library.add_photos(make_stripes("red", "blue", size=(3000, 2000)))
    monkeypatch.setattr(image_search, "QUERY_MEMORY_BYTES", 1_000_000)

    response = client.post("/api/v1/search/palette", {"photo": photo.id, "crop": "0,0,0.4,1"})

    assert [swatch["name"] for swatch in response.json()["palette"]] == ["red"]
    assert not default_storage.exists(renditions.get_storage_name(photo.rendition, "preview"))


def test_huge_photo_is_rendered_in_a_child_process(library, client, monkeypatch):
    (photo,) = library.add_photos(make_stripes("red"))
    monkeypatch.setattr(limiter, "MAX_IN_PROCESS_PIXELS", 1000)

    assert read_image(client.get(f"/api/v1/photos/{photo.id}/download?shape=1:1")).size == (100, 100)
    with pytest.raises(UnreadableImageError, match="not enough memory"):
        limiter.run_rendering(photo, partial(signal.raise_signal, signal.SIGKILL))  # Simulates the OOM killer.
