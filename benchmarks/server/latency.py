"""Measure the latency of the first start, of a command-line search, and of an import on a busy server.

python -m benchmarks.server.latency PHOTOS [--only SECTION]... [--earlier CLONE]
"""

import argparse
import statistics
import subprocess
import tempfile
import threading
import time
import urllib.request
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from http.client import HTTPConnection
from pathlib import Path
from random import Random
from urllib.parse import urlsplit

from PIL import Image

from benchmarks.interfaces.libraries import is_idle, make_site
from benchmarks.tables import print_table
from tests.helpers.live_server import LiveSite, wait_until

SMALL_PHOTO_COUNT = 40  # For the `start` and `command` sections.
CLIENT_COUNT = 16
DISCARD_OUTPUT = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}


def create_site(home: Path, **environment: str) -> LiveSite:
    site = make_site(home)
    site.environment |= {"COLORSEARCH_MODEL": "off"} | environment
    return site


def write_crops(photos: list[Path], seeds: range, directory: Path) -> Path:
    """Write a distinct 500 x 375 crop of one of `photos` to `directory` for each of `seeds`."""
    directory.mkdir()
    for seed in seeds:
        rng = Random(seed)
        with Image.open(rng.choice(photos)) as image:
            left, top = rng.uniform(0, image.width * 0.4), rng.uniform(0, image.height * 0.4)
            box = left, top, left + image.width * 0.6, top + image.height * 0.6
            image.resize((500, 375), Image.Resampling.BILINEAR, box).save(directory / f"{seed}.jpg", quality=90)
    return directory


def report_startup(options: argparse.Namespace, temp_directory: Path) -> None:
    """Time two starts, each with a new library and the same photos. Only the first has to compile the kernels."""
    directory, seconds = write_crops(options.photos, range(SMALL_PHOTO_COUNT), temp_directory / "few"), []
    for name in ("first", "later"):
        site = create_site(temp_directory / name, NUMBA_CACHE_DIR=str(temp_directory / "compiled"))
        time.sleep(2)  # The server does not import files that were modified moments ago.
        started = time.perf_counter()
        with site.run_server(directory, **DISCARD_OUTPUT):
            wait_until(lambda site=site: site.get_json("/search/color?c=808080&tolerance=loose")["results"])
            seconds.append(time.perf_counter() - started)
            if name == "first" and not options.hurry:
                site.wait_for_public_photos(SMALL_PHOTO_COUNT)
                wait_until(lambda site=site: urllib.request.urlopen(f"{site.url}/readyz"))
    print_table(
        ["`serve` to a colour result", "First, s", "Later, s", "Ratio"], [["", *seconds, seconds[0] / seconds[1]]]
    )


def report_command(options: argparse.Namespace, temp_directory: Path) -> None:
    directory = write_crops(options.photos, range(SMALL_PHOTO_COUNT), temp_directory / "few")
    sites = {"This release": create_site(temp_directory / "command")}
    if options.earlier:
        sites["Earlier"] = create_site(temp_directory / "earlier", PYTHONPATH=str(options.earlier.resolve()))
    seconds: dict[str, list[float]] = {name: [] for name in sites}
    for site in sites.values():
        site.run_command("ingest", directory, cwd=temp_directory)
    for _ in range(8):
        for name, site in sites.items():
            started = time.perf_counter()
            site.run_command("search", "ff7f50:40", "008080", "f5f5dc", cwd=temp_directory)
            seconds[name].append(time.perf_counter() - started)
    print_table(
        ["`colorsearch search`", "Median, s"], [[name, statistics.median(times[1:])] for name, times in seconds.items()]
    )


def report_load(options: argparse.Namespace, temp_directory: Path) -> None:
    """Time searches and an import, separately and together. An import ends when all its photos are colour-indexed."""
    site = create_site(temp_directory / "load")
    site.run_command("ingest", write_crops(options.photos, range(SMALL_PHOTO_COUNT), temp_directory / "few"))
    site.run_command("synthesize", options.library, "--yes")
    warm_up_batch, idle_batch, loaded_batch = (
        write_crops(options.photos, range(first, first + size), temp_directory / str(first))
        for first, size in ((SMALL_PHOTO_COUNT, 300), (10**6, options.imported), (2 * 10**6, options.imported))
    )
    with site.run_server(**DISCARD_OUTPUT) as server:
        wait_until(lambda: urllib.request.urlopen(f"{site.url}/readyz"))
        for directory in (warm_up_batch, idle_batch):
            importing = ["The import alone", *_measure_load(site, 0, _start_import(site, directory))]
            wait_until(lambda: not site.get_json("/status")["pending"])
        wait_until(lambda: is_idle(server.pid))
        _measure_load(site, CLIENT_COUNT, partial(time.sleep, 2))
        searching = ["Searches alone", *_measure_load(site, CLIENT_COUNT, partial(time.sleep, options.seconds))]
        both = ["Both", *_measure_load(site, CLIENT_COUNT, _start_import(site, loaded_batch))]
    print_table(
        [f"{CLIENT_COUNT} clients", "Photos a second", "Searches a second", "Median, ms"], [searching, importing, both]
    )
    print(f"The import keeps {both[1] / importing[1]:.0%}; the median is {both[3] / searching[3]:.2f} times as long.")


def _start_import(site: LiveSite, directory: Path) -> Callable[[], object]:
    """Queue `directory` for the server's workers, as an upload would. Return a function that waits for the import."""
    expected_count = site.get_json("/status")["photos"] + len(list(directory.iterdir()))
    script = f"from colorsearch.imports.lifecycle import *; import_paths([Path({str(directory)!r})])"
    site.run_command("shell", "-c", script)

    def wait_for_end() -> None:
        while site.get_json("/status")["photos"] < expected_count:
            time.sleep(0.25)

    return wait_for_end


def _measure_load(site: LiveSite, client_count: int, wait_for_end: Callable[[], object]) -> list[float]:
    """Search until `wait_for_end` returns. Return photos added per second, searches per second and median ms."""

    def run_client(seed: int) -> list[float]:
        connection, rng, times = HTTPConnection(urlsplit(site.url).netloc), Random(seed), []
        while not stopped.is_set():
            started, colors = time.perf_counter(), "&".join(f"c={rng.randrange(1 << 24):06x}" for _ in range(3))
            connection.request("GET", f"/api/v1/search/color?{colors}")
            response = connection.getresponse()
            if not (response.read() and response.status == 200):
                raise RuntimeError(f"A search returned HTTP status {response.status}.")
            times.append(time.perf_counter() - started)
        return times

    initial_count, start, stopped = site.get_json("/status")["photos"], time.perf_counter(), threading.Event()
    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        results = pool.map(run_client, range(client_count))
        try:
            wait_for_end()
        finally:
            seconds = time.perf_counter() - start
            stopped.set()
        times = [duration for client_times in results for duration in client_times]
    added_count = site.get_json("/status")["photos"] - initial_count
    return [added_count / seconds, len(times) / seconds, statistics.median(times or [0]) * 1000]


SECTIONS = {"start": report_startup, "command": report_command, "load": report_load}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", metavar="PHOTOS", type=Path, help="a folder of JPEGs")
    parser.add_argument("--only", action="append", choices=SECTIONS, help="run this section; may be repeated")
    parser.add_argument("--earlier", type=Path, help="a clone of an earlier release, to time its command too")
    parser.add_argument("--hurry", action="store_true", help="start again before the other modes are compiled")
    parser.add_argument("--library", type=int, default=100_000, help="photos that the clients search")
    parser.add_argument("--imported", type=int, default=2000, help="photos in each import")
    parser.add_argument("--seconds", type=float, default=6, help="of searches alone")
    options = parser.parse_args()
    options.photos = sorted(options.folder.rglob("*.jpg"))
    for name in options.only or SECTIONS:
        with tempfile.TemporaryDirectory() as temp_directory:
            SECTIONS[name](options, Path(temp_directory))


if __name__ == "__main__":
    main()
