"""Measure zips of camera photos, and concurrent searches: python -m benchmarks.delivery.zip_downloads PHOTOS.

The JPEGs in the directory PHOTOS are repeated, each copy made distinct by a few trailing bytes. A search runs
up to twenty times a second.
"""

import argparse
import io
import os
import tempfile
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.interfaces.timing import HttpClient, time_ms
from benchmarks.tables import print_table
from colorsearch import bootstrap
from tests.helpers.live_server import LiveSite, find_processes, wait_until

PHOTO_COUNT, ROTATED_COUNT = 200, 20
SEARCH_PATH = "/api/v1/search/color?c=teal:30&c=d2b48c"
MEGABYTE = 1024**2


class Transfer(NamedTuple):
    first_byte_seconds: float
    seconds: float
    megabytes: float


def create_library(directory: Path) -> list[int]:
    """Return the photo ids; the last `ROTATED_COUNT` are rotated. Only colours are indexed, so no worker is busy."""
    bootstrap.open_library()
    from colorsearch.indexing import pipeline
    from colorsearch.library import catalog
    from colorsearch.library.models import Job, Photo
    from colorsearch.library.storage.originals import store_original

    originals = cycle([path.read_bytes() for path in sorted(directory.glob("*.jp*g"))])
    files = [
        store_original(io.BytesIO(next(originals) + b"%d" % index)) for index in range(PHOTO_COUNT + ROTATED_COUNT)
    ]
    catalog.add_photos(
        [Photo(filename=f"{n}.jpg", file=file, rotation=90 * (n >= PHOTO_COUNT)) for n, file in enumerate(files)]
    )
    while pipeline.index_batch("color"):
        pass
    Job.objects.all().delete()
    return list(Photo.objects.order_by("id").values_list("id", flat=True))


def download_zip(site: LiveSite, ids: list[int], headers: dict[str, str]) -> Transfer:
    request = urllib.request.Request(f"{site.url}/api/v1/download?ids={','.join(map(str, ids))}", headers=headers)
    start = time.perf_counter()
    with urllib.request.urlopen(request) as response:
        byte_count, first_byte_seconds = len(response.read(1)), time.perf_counter() - start
        while block := response.read(MEGABYTE):
            byte_count += len(block)
    return Transfer(first_byte_seconds, time.perf_counter() - start, byte_count / MEGABYTE)


def measure_download(site: LiveSite, get_rss: Callable[[], int], download: Callable[[], Transfer | None]) -> list:
    """Run `download` during searches. Return its `Transfer` fields, the RSS growth and the latency percentiles."""
    client, initial_rss, latencies, rss_samples = HttpClient(site), get_rss(), [], []
    with ThreadPoolExecutor(1) as pool:
        future = pool.submit(download)
        while not future.done():
            latencies.append(time_ms(client.get, SEARCH_PATH))
            rss_samples.append(get_rss())
            time.sleep(0.05)
    growth = [
        (max(samples) - initial_rss) / MEGABYTE for samples in (rss_samples[: len(rss_samples) // 4 + 1], rss_samples)
    ]
    return [*(future.result() or ["", "", ""]), *growth, *map(float, np.percentile(latencies, [50, 95]))]


def run_benchmark(photo_directory: Path, home: str) -> None:
    os.environ |= {"COLORSEARCH_HOME": home, "COLORSEARCH_MODEL": "off"}
    ids, site = create_library(photo_directory), LiveSite(home)
    staff_headers = {"Authorization": f"Bearer {site.create_token()}"}
    scenarios = {
        "No zip": lambda: time.sleep(3),
        f"A visitor's {PHOTO_COUNT}, previews still to be made": lambda: download_zip(site, ids[:PHOTO_COUNT], {}),
        f"A visitor's {PHOTO_COUNT} again": lambda: download_zip(site, ids[:PHOTO_COUNT], {}),
        f"{PHOTO_COUNT} at full size": lambda: download_zip(site, ids[:PHOTO_COUNT], staff_headers),
        f"{ROTATED_COUNT} at full size, turned": lambda: download_zip(site, ids[PHOTO_COUNT:], staff_headers),
    }
    with site.run_server("--workers", "0") as server:
        wait_until(lambda: urllib.request.urlopen(f"{site.url}/readyz").read())
        (web_process,) = find_processes(server, "web process")
        header = ["Zip", "First byte, s", "Whole, s", "MB", "Growth in its first quarter, MB", "In all, MB"]
        print_table(
            [*header, "Search, median ms", "95th percentile"],
            (
                [name, *measure_download(site, lambda: web_process.memory_info().rss, download)]
                for name, download in scenarios.items()
            ),
        )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    with tempfile.TemporaryDirectory() as directory:
        run_benchmark(parser.parse_args().photos, directory)
