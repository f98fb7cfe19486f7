"""A web process under paused clients and large images: python -m benchmarks.server.slow_clients.

It starts its own server on loopback and generates its own images. The process is killed if its resident memory
passes 2 GB, as in a container with that limit. A colour search runs up to ten times a second throughout.
The child process that renders the 216-megapixel photo is not counted.
"""

import io
import os
import socket
import tempfile
import time
import urllib.request
from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from functools import partial
from urllib.parse import urlsplit

import numpy as np
import psutil
from PIL import Image

from benchmarks.interfaces.timing import HttpClient, time_ms
from benchmarks.tables import print_table
from colorsearch import bootstrap
from tests.helpers.live_server import LiveSite, find_processes, wait_until

DOWNLOAD_COUNT, ZIP_COUNT, PREVIEW_COUNT, JPEG_COUNT = 200, 50, 50, 10
MEGABYTE = 1024**2
MEMORY_CAP_BYTES = 2048 * MEGABYTE
TIMEOUT_SECONDS = 180
SEARCH_PATH = "/api/v1/search/color?c=teal:30&c=d2b48c"


def encode_image(size: tuple[int, int], noise_size: tuple[int, int], format: str, **options: int) -> bytes:
    noise = np.random.default_rng(0).integers(0, 256, (*reversed(noise_size), 3), np.uint8)
    Image.fromarray(noise).resize(size, Image.Resampling.NEAREST).save(content := io.BytesIO(), format, **options)
    return content.getvalue()


def create_library() -> list[int]:
    """Return the ids of the JPEGs of 10 MB, the PNGs of 24 megapixels and one rotated JPEG of 216, in that order."""
    bootstrap.open_library()
    from colorsearch.delivery.models import SiteSettings
    from colorsearch.indexing import pipeline
    from colorsearch.library import catalog
    from colorsearch.library.models import Job, Photo
    from colorsearch.library.storage.originals import store_original

    contents = [encode_image((4000, 2500), (4000, 2500), "JPEG", quality=92)] * JPEG_COUNT
    contents += [encode_image((6000, 4000), (600, 400), "PNG", compress_level=1)] * PREVIEW_COUNT
    contents += [encode_image((18_000, 12_000), (180, 120), "JPEG")]
    files = [store_original(io.BytesIO(content + b"%d" % index)) for index, content in enumerate(contents)]
    catalog.add_photos([Photo(filename=file[-8:], file=file, rotation=90 * (file == files[-1])) for file in files])
    while pipeline.index_batch("color"):
        pass
    Job.objects.all().delete()
    site_settings = SiteSettings.get_current()
    site_settings.full_size = SiteSettings.FullSize.EVERYONE
    site_settings.save()
    return list(Photo.objects.order_by("id").values_list("id", flat=True))


def open_paused_request(site: LiveSite, connections: ExitStack, path: str) -> str:
    """Read only the status, and leave the connection open."""
    connection = socket.create_connection(("127.0.0.1", urlsplit(site.url).port), TIMEOUT_SECONDS)
    connections.enter_context(connection).sendall(f"GET {path} HTTP/1.1\r\nHost: localhost\r\n\r\n".encode())
    return f"status {connection.recv(12)[-3:].decode()}"


def fetch_image_size(site: LiveSite, path: str) -> str:
    with urllib.request.urlopen(site.url + path, timeout=TIMEOUT_SECONDS) as response:
        return "{} x {}".format(*Image.open(io.BytesIO(response.read())).size)


def measure_phase(
    site: LiveSite, web_process: psutil.Process, send: Callable[[str], str], paths: list[str], thread_count: int
) -> list:
    """Return the outcomes, the peak and final resident memory, and the percentiles of the concurrent search."""
    client, rss_samples, latencies = HttpClient(site), [], []
    with ThreadPoolExecutor(thread_count) as pool, ThreadPoolExecutor(1) as sampler:
        futures = [pool.submit(send, path) for path in paths]

        def sample_memory() -> None:
            while not all(future.done() for future in futures):
                rss_samples.append(web_process.memory_info().rss)
                if rss_samples[-1] > MEMORY_CAP_BYTES:
                    web_process.kill()
                time.sleep(0.01)

        sampling = sampler.submit(sample_memory)
        while not sampling.done():
            latencies.append(time_ms(client.get, SEARCH_PATH))
            time.sleep(0.1)
    outcome_counts = Counter(future.result() for future in futures)
    outcomes = ", ".join(f"{count}: {name}" for name, count in outcome_counts.items())
    time.sleep(1)
    final_rss = web_process.memory_info().rss
    percentiles = map(float, np.percentile(latencies, [50, 95]))
    return [outcomes, max([*rss_samples, final_rss]) // MEGABYTE, final_rss // MEGABYTE, *percentiles]


def run_benchmark(home: str) -> None:
    os.environ |= {"COLORSEARCH_HOME": home, "COLORSEARCH_MODEL": "off"}
    ids, site = create_library(), LiveSite(home)
    downloads = [f"/api/v1/photos/{ids[index % JPEG_COUNT]}/download" for index in range(DOWNLOAD_COUNT)]
    zips = [f"/api/v1/download?ids={','.join(map(str, ids[:JPEG_COUNT]))}"] * ZIP_COUNT
    previews = [f"/photos/{id}/preview/x" for id in ids[JPEG_COUNT:-1]]
    with site.run_server("--workers", "0") as server, ExitStack() as connections:
        wait_until(lambda: urllib.request.urlopen(f"{site.url}/readyz").read(), 900)  # A first start compiles.
        (process,) = find_processes(server, "web process")
        pause, fetch = partial(open_paused_request, site, connections), partial(fetch_image_size, site)
        phases = {
            "Idle": (lambda _: time.sleep(2) or "none", [""], 1),
            "Paused downloads of 10 MB": (pause, downloads, 20),
            "And paused zips": (pause, zips, 20),
            "And first previews of 24 MP PNGs, at once": (fetch, previews, PREVIEW_COUNT),
            "And a rotated 216 MP JPEG, 3 times at once": (fetch, [f"/api/v1/photos/{ids[-1]}/download"] * 3, 3),
        }
        print_table(
            ["Load", "Responses", "Peak memory, MB", "Afterwards, MB", "Search, median ms", "95th percentile"],
            ([name, *measure_phase(site, process, *arguments)] for name, arguments in phases.items()),
        )
        print(f"With the clients paused: {process.num_fds()} file descriptors and {process.num_threads()} threads.")
        connections.close()
        time.sleep(3)
        print(f"After they disconnect: {process.num_fds()} and {process.num_threads()}.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as directory:
        run_benchmark(directory)
