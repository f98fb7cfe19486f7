"""Request size limits, rate limits, and the host and HTTPS handling of a public site."""

import io
import json
import re
import subprocess
import sys
import threading

import pytest
from django.conf import settings
from django.contrib.auth.models import User
from django.db import OperationalError
from django.test import Client, RequestFactory, override_settings

from colorsearch.core import admission, rate_limit
from colorsearch.library.models import RateLimitCounter, Token
from colorsearch.search import filters
from colorsearch.server import health
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import ROOT

PALETTE_URL = "/api/v1/search/palette"


class UnreadableStream(io.RawIOBase):
    def read(self, *_):
        raise AssertionError("The body was read.")


def post_unreadable_body(client, path, length, **extra):
    headers = {"CONTENT_LENGTH": str(length), "CONTENT_TYPE": "multipart/form-data; boundary=x"}
    return client.generic("POST", path, **headers, **{"wsgi.input": UnreadableStream()}, **extra)


def search_by_image(client, **extra):
    return client.post(PALETTE_URL, {"image": io.BytesIO(encode_image(make_stripes("teal")))}, **extra)


@pytest.fixture
def clock(monkeypatch):
    """Provide the rate limiter's clock, as a one-item list of seconds. It starts at the beginning of a minute."""
    now = [600]
    monkeypatch.setattr(rate_limit, "time", lambda: now[0])
    return now


@pytest.fixture
def public_site(clock):
    with override_settings(EXPOSED=True, IMAGE_SEARCHES_PER_MINUTE=2, LOGINS_PER_MINUTE=1):
        yield


def test_oversized_body_is_rejected_without_being_read(client, staff_client):
    response = post_unreadable_body(client, PALETTE_URL, settings.MAX_QUERY_BYTES + 1)

    assert (response.status_code, response.json()["parameter"]) == (413, "image")
    assert "64 MB" in response.json()["message"]
    assert post_unreadable_body(client, "/api/v1/photos", admission.MAX_SMALL_BODY_BYTES + 1).status_code == 401
    assert post_unreadable_body(client, "/admin/login/", admission.MAX_SMALL_BODY_BYTES + 1).status_code == 413
    assert post_unreadable_body(staff_client, "/api/v1/photos", settings.MAX_UPLOAD_BYTES + 1).status_code == 413
    assert post_unreadable_body(client, PALETTE_URL, "", HTTP_TRANSFER_ENCODING="chunked").status_code == 411


def test_on_loopback_there_is_no_rate_limit(client):
    with override_settings(IMAGE_SEARCHES_PER_MINUTE=1):
        assert [search_by_image(client).status_code for _ in range(3)] == [200] * 3


def test_image_search_rate_limit_is_per_ip_address(client, public_site, clock):
    responses = [search_by_image(client) for _ in range(3)]

    assert [response.status_code for response in responses] == [200, 200, 429]
    assert responses[2]["Retry-After"] == "60"
    assert search_by_image(client, HTTP_X_FORWARDED_FOR="192.0.2.9").status_code == 429
    assert search_by_image(client, REMOTE_ADDR="192.0.2.9").status_code == 200
    assert client.get("/api/v1/search/color?c=teal").status_code == 200
    clock[0] += 120
    assert search_by_image(client).status_code == 200
    assert RateLimitCounter.objects.count() == 1


def test_token_bypasses_the_rate_limit_until_it_is_revoked(client, public_site):
    token = Token(user=User.objects.create_superuser("owner"), name="test")
    header = {"HTTP_AUTHORIZATION": f"Bearer {token.issue_secret()}"}

    assert {search_by_image(client, **header).status_code for _ in range(3)} == {200}
    token.delete()
    assert [search_by_image(client, **header).status_code for _ in range(3)] == [200, 200, 429]


def test_logins_are_limited(client, public_site):
    statuses = [client.post("/admin/login/", {"username": "admin"}).status_code for _ in range(2)]

    assert statuses == [200, 429]


@pytest.mark.parametrize(
    ("proxies", "forwarded", "expected_ip"),
    [
        (0, "192.0.2.1", "127.0.0.1"),
        (1, "", "127.0.0.1"),
        (1, "192.0.2.66, 192.0.2.1", "192.0.2.1"),
        (2, "192.0.2.66, 192.0.2.1:4431, 10.0.0.1", "192.0.2.1"),
        (1, "2001:db8::7:1", "2001:db8::/64"),
        (1, "::ffff:192.0.2.1", "192.0.2.1"),
    ],
)
def test_forwarded_header_is_trusted_only_for_configured_proxies(proxies, forwarded, expected_ip):
    with override_settings(PROXIES=proxies):
        assert rate_limit.get_client_ip(RequestFactory().get("/", HTTP_X_FORWARDED_FOR=forwarded)) == expected_ip


def test_api_page_loads_its_files_from_this_site(client):
    urls = re.findall(r'(?:src|href)="([^"]+)"', client.get("/api/v1/docs").content.decode())
    assert len(urls) >= 3
    assert all(url.startswith("/static/") and client.get(url).status_code == 200 for url in urls)


@pytest.mark.parametrize("path", ["/", "/admin/login/", "/api/v1/docs", "/api/v1/search/color", "/nowhere"])
def test_content_security_policy_forbids_inline_and_third_party_scripts(client, path):
    policy = client.get(path)["Content-Security-Policy"]

    assert "default-src 'self';" in policy
    assert "unsafe" not in policy


def test_another_host_name_is_rejected_except_by_the_health_checks(library):
    other_host_client = Client(SERVER_NAME="photos.example")

    assert "COLORSEARCH_SITE_URL" in other_host_client.get("/").json()["message"]
    assert other_host_client.get("/healthz").status_code == 200


def test_server_is_ready_only_after_warm_up(client, monkeypatch):
    monkeypatch.setattr(health, "warmed_up", threading.Event())

    assert (client.get("/readyz").status_code, client.get("/readyz").json()["waiting_for"]) == (503, ["warm-up"])
    health.warmed_up.set()
    assert client.get("/readyz").status_code == 200


@pytest.mark.parametrize(
    ("error", "status"), [(OperationalError("connection to secret-host"), 503), (OSError(28, "secret-path"), 507)]
)
def test_outage_response_leaks_no_internal_details(client, monkeypatch, error, status):
    def raise_error():
        raise error

    monkeypatch.setattr(filters, "get_public_ids", raise_error)
    response = client.get("/api/v1/status")

    assert response.status_code == status
    assert "secret" not in response.json()["message"]


@pytest.mark.skipif(sys.platform != "linux", reason="Only Linux enforces the cap.")
def test_oversized_inputs_are_rejected_under_a_memory_cap(library, tmp_path):
    command = [sys.executable, "-m", "tests.colorsearch.core.oversized_inputs", tmp_path]

    report = json.loads(subprocess.check_output(command, cwd=ROOT))

    assert {name: status for name, status in report["statuses"].items() if status not in (400, 413)} == {}
    assert "zip" in report["zip"].lower()
    assert report["photos"] == 0


@pytest.mark.parametrize("path", ["/admin/login/", "/api/v1/search/color"])
def test_https_site_redirects_requests_that_the_proxy_received_over_http(client, path):
    with override_settings(HTTPS=True, SECURE_SSL_REDIRECT=True, SECURE_PROXY_SSL_HEADER=("HTTP_X_PROTO", "https")):
        assert client.get(path).status_code == 301
        assert client.get(path, HTTP_X_PROTO="https")["X-Content-Type-Options"] == "nosniff"
        assert client.get("/healthz").status_code == 200
