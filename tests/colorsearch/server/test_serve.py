"""`colorsearch serve` with nothing configured: a real web server, and a real Celery worker on the embedded broker."""

import re
import select
import shutil
import signal
import socket
import urllib.request
from contextlib import ExitStack
from http.client import IncompleteRead
from http.cookiejar import CookieJar
from types import SimpleNamespace
from urllib.parse import urlencode, urlsplit

import numpy as np
import psutil
import pytest
import urllib3
from PIL import Image

from colorsearch.server.asgi_adapter import THREAD_COUNT
from colorsearch.tasks.supervisor import GUARD_COMMAND
from tests.helpers.images import encode_image, make_stripes
from tests.helpers.live_server import LiveSite, find_processes, is_alive, wait_until

COLORS = ["red", "teal", "gold"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    """One running server. The tests of this module share it and depend on their order."""
    temp_directory = tmp_path_factory.mktemp("serve")
    (temp_directory / "photos").mkdir()
    for color in COLORS:
        make_stripes(color).save(temp_directory / "photos" / f"{color}.png")
    (temp_directory / "tmp").mkdir()
    site = LiveSite(temp_directory / "home", TMPDIR=str(temp_directory / "tmp"))
    with (
        (temp_directory / "log").open("w") as log,
        site.run_server(temp_directory / "photos", stdout=log, stderr=log) as server,
    ):
        site.wait_for_public_photos(len(COLORS))
        wait_until(lambda: urllib.request.urlopen(f"{site.url}/readyz"))
        yield SimpleNamespace(site=site, server=server, log=temp_directory / "log")


def search_top_filenames(site, color):
    return [photo["filename"] for photo in site.get_json(f"/search/color?c={color}&limit=1")["results"]]


def start_upload(site, length):
    """Open an upload that declares `length` bytes, send only its first line, and return the socket."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(site.url).port), timeout=120)
    head = "POST /api/v1/search/palette HTTP/1.1\r\nHost: localhost\r\nContent-Type: multipart/form-data; boundary=x"
    connection.sendall(f"{head}\r\nContent-Length: {length}\r\n\r\n--x\r\n".encode())
    return connection


def test_directory_becomes_searchable_and_nothing_is_logged(running):
    assert [search_top_filenames(running.site, color) for color in COLORS] == [[f"{color}.png"] for color in COLORS]
    assert [line.split()[0] for line in running.log.read_text().splitlines()] == ["Admin", "The", "Serving"]


def test_printed_credentials_log_in_to_the_admin(running):
    name, password = re.search(r"now\): (\S+) / (\S+)", running.log.read_text()).groups()
    browser = urllib.request.build_opener(urllib.request.HTTPCookieProcessor(cookies := CookieJar()))
    browser.open(f"{running.site.url}/admin/login/")
    form = {"username": name, "password": password, "next": "/admin/", "csrfmiddlewaretoken": next(iter(cookies)).value}

    assert browser.open(f"{running.site.url}/admin/login/", urlencode(form).encode()).url.endswith("/admin/")
    assert running.site.home.stat().st_mode & 0o077 == 0


def test_stalled_uploads_block_neither_color_searches_nor_image_searches(running):
    body, content_type = urllib3.encode_multipart_formdata({"image": ("teal.png", encode_image(make_stripes("teal")))})
    with ExitStack() as stack:
        uploads = [stack.enter_context(start_upload(running.site, 100_000)) for _ in range(THREAD_COUNT + 10)]

        assert search_top_filenames(running.site, "teal") == ["teal.png"]
        assert running.site.send_request("POST", "/search/palette", body, "", content_type)["results"]
        assert select.select(uploads, [], [], 0)[0] == []  # None was rejected.


def test_huge_body_is_rejected_before_it_is_sent(running):
    with start_upload(running.site, 10**12) as upload:
        assert upload.recv(12) == b"HTTP/1.1 413"


def test_searches_continue_after_the_temp_directory_is_deleted(running):
    shutil.rmtree(running.site.settings["TMPDIR"])
    large_content = encode_image(make_stripes("teal")) + bytes(4_000_000)  # Too large to be held in memory.

    body, content_type = urllib3.encode_multipart_formdata({"image": ("teal.png", large_content)})

    assert (
        running.site.send_request("POST", "/search/palette", body, "", content_type)["results"][0]["filename"]
        == "teal.png"
    )
    assert b'count{mode="palette"} 2' in urllib.request.urlopen(f"{running.site.url}/metrics").read()


def test_port_in_use_is_reported(running):
    port = urlsplit(running.site.url).port

    assert f"Cannot listen on port {port}" in running.site.run_command("serve", "--port", port, check=False).stderr


def test_corrupt_index_is_repaired_without_restarting_the_web_process(running):
    web_processes = find_processes(running.server, "web process")
    for segment in (running.site.home / "indexes/color").glob("*.segment"):
        segment.write_bytes(b"")

    wait_until(
        lambda: "Repairing the color index" in running.log.read_text() and search_top_filenames(running.site, "red")
    )

    assert search_top_filenames(running.site, "gold") == ["gold.png"]
    assert find_processes(running.server, "web process") == web_processes


def test_indexing_resumes_after_the_worker_is_killed_and_the_broker_file_is_corrupted(running):
    (worker,) = find_processes(running.server, "worker")

    worker.kill()
    (running.site.home / "broker.sqlite3").write_bytes(b"noise" * 1000)
    running.site.upload_photo(encode_image(make_stripes("navy")), "navy.png", running.site.create_token())

    wait_until(lambda: search_top_filenames(running.site, "navy") == ["navy.png"])


def test_paused_downloads_block_no_search_and_a_revoked_zip_is_aborted(running):
    site, token, rng = running.site, running.site.create_token(), np.random.default_rng(0)
    images = [Image.fromarray(rng.integers(0, 256, (1500, 1500, 3), np.uint8)) for _ in range(2)]
    # Each file is larger than the sockets' buffers.
    contents = [encode_image(image.resize((3000, 1500), 0), "JPEG", quality=100, subsampling=0) for image in images]
    ids = [site.upload_photo(content, "noise.jpg", token)["id"] for content in contents]
    wait_until(lambda: all(site.get_json(f"/photos/{id}") for id in ids))
    lightbox = site.send_request("POST", "/lightboxes", {"name": "Pitch", "photos": ids}, token)
    link = site.send_request("POST", f"/lightboxes/{lightbox['id']}/links", {"client": "A", "full_size": True}, token)
    original = urllib.request.Request(
        f"{site.url}/photos/{ids[0]}/original", headers={"Authorization": f"Bearer {token}"}
    )

    with ExitStack() as stack:
        archive = urllib.request.urlopen(f"{site.url}/api/v1/download?link={link['url'].rpartition('/')[2]}")
        first_bytes = stack.enter_context(archive).read(4)
        downloads = [stack.enter_context(urllib.request.urlopen(original, timeout=60)) for _ in range(THREAD_COUNT)]
        assert search_top_filenames(site, "teal") == ["teal.png"]
        assert downloads[0].read() == contents[0]

        site.send_request("DELETE", f"/links/{link['id']}", {}, token)
        with pytest.raises(IncompleteRead) as aborted:
            archive.read()

    assert (first_bytes + aborted.value.partial).count(b"-3000x1500.jpg") == 1


def test_no_process_outlives_a_killed_server(running):
    descendants = psutil.Process(running.server.pid).children(recursive=True)

    running.server.send_signal(signal.SIGSTOP)
    for process in descendants:  # Simulate killing all related processes at once, including the guards.
        if process.cmdline() == GUARD_COMMAND:
            process.kill()
    running.server.kill()

    wait_until(lambda: not any(map(is_alive, descendants)))


def test_second_serve_compiles_nothing_shows_no_login_and_stops_cleanly(running, tmp_path):
    site = LiveSite(running.site.home, NUMBA_DEBUG_CACHE="1")
    with (tmp_path / "log").open("w") as log, site.run_server("--workers", 0, stdout=log, stderr=log) as server:
        assert search_top_filenames(site, "teal") == ["teal.png"]
        descendants = psutil.Process(server.pid).children(recursive=True)
    log_text = (tmp_path / "log").read_text()

    assert "data loaded" in log_text
    assert not re.search("data saved|Admin login|Traceback", log_text)
    assert server.returncode == 0
    wait_until(lambda: not any(map(is_alive, descendants)))


def test_server_with_a_corrupt_database_is_not_ready(running):
    def get_readiness():
        return urllib3.request("GET", f"{running.site.url}/readyz", retries=False).json()

    with running.site.run_server("--workers", 0):
        wait_until(lambda: get_readiness()["ready"])
        for path in running.site.home.glob("library.sqlite3*"):
            with path.open("r+b") as file:
                file.write(b"\xff" * path.stat().st_size)

        assert get_readiness() == {"ready": False, "waiting_for": ["database"]}
