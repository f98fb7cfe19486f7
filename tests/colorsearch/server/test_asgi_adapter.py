"""The adapter's timeouts, with the real application. test_serve.py tests it under the real server."""

import asyncio
from urllib.parse import urlsplit

import pytest
from django.core.handlers.wsgi import WSGIHandler
from django.test import override_settings
from urllib3 import encode_multipart_formdata

from colorsearch.core import rate_limit
from colorsearch.server import asgi_adapter
from tests.helpers.images import encode_image, make_stripes

PALETTE_URL = "/api/v1/search/palette"


def run_request(url, headers=None, incoming=(), max_messages=100):
    """Return the messages sent to a client that stalls after `incoming`, and stops reading after `max_messages`."""
    path, query = urlsplit(url)[2:4]
    scope = {
        "method": "POST" if headers else "GET",
        "scheme": "http",
        "raw_path": path.encode(),
        "query_string": query.encode(),
        "server": ("127.0.0.1", 80),
        "client": ("127.0.0.1", 5000),
        "headers": [(name.encode(), str(value).encode()) for name, value in (headers or {}).items()],
    }
    requests, responses = asyncio.Queue(), asyncio.Queue(max_messages)
    for message in incoming:
        requests.put_nowait(message)
    asyncio.run(asgi_adapter.AsgiAdapter(WSGIHandler())(scope, requests.get, responses.put))
    return [responses.get_nowait() for _ in range(responses.qsize())]


@pytest.mark.parametrize("final_messages", [[], [{"type": "http.disconnect"}]])
def test_upload_that_stalls_or_disconnects_is_ended(library, monkeypatch, final_messages):
    monkeypatch.setattr(asgi_adapter, "RECEIVE_TIMEOUT_SECONDS", 0.05)
    incoming = [{"type": "http.request", "body": b"--x", "more_body": True}, *final_messages]

    assert run_request(PALETTE_URL, {"content-length": 1000}, incoming)[0]["status"] == 408


def test_large_upload_counts_once_and_is_rejected_unread_past_the_rate_limit(library, monkeypatch):
    monkeypatch.setattr(rate_limit, "time", lambda: 600)
    body, content_type = encode_multipart_formdata(
        {"image": ("a.png", encode_image(make_stripes("teal")) + bytes(2_000_000))}
    )
    headers = {"content-length": len(body), "content-type": content_type}

    with override_settings(EXPOSED=True, IMAGE_SEARCHES_PER_MINUTE=1):
        assert run_request(PALETTE_URL, headers, [{"type": "http.request", "body": body}])[0]["status"] == 200
        assert run_request(PALETTE_URL, headers)[0]["status"] == 429


def test_zip_whose_client_stops_reading_is_aborted(library, monkeypatch):
    monkeypatch.setattr(asgi_adapter, "SEND_TIMEOUT_SECONDS", 0.05)
    url = f"/api/v1/download?ids={library.add_photos(make_stripes('red'))[0].id}"

    assert run_request(url)[-1]["more_body"] is False
    assert run_request(url, max_messages=2)[-1]["more_body"] is True
