"""Time the import of a Flickr export against the same photos in a directory, on a running server.

python -m benchmarks.imports.flickr_export DATA

The photos are copies of DATA/stock, made distinct by trailing bytes. They are small, so the export's overhead is
relatively larger than with camera files. A colour search runs ten times a second during the import.
"""

import argparse
import os
import subprocess
import tempfile
import time
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass, field
from itertools import batched
from pathlib import Path

import numpy as np
import psutil

from benchmarks.tables import print_table
from tests.helpers.flickr_export import DATA_PART, make_albums_json, make_record, make_tags
from tests.helpers.live_server import LiveSite

FILES_PER_ZIP, RECORDS_PER_ZIP, ALBUM_SIZE = 500, 5000, 200
FIRST_ID = 41_000_000_000


@dataclass
class ImportMeasurement:
    seconds_to_color: float = 0  # Until every photo is public and searchable by colour.
    seconds: float = 0  # Until they are searchable in every mode.
    cpu_seconds: float = 0  # Of the workers.
    worker_bytes: int = 0  # The peak of the largest worker, without mapped index files.
    search_seconds: list[float] = field(default_factory=list)


def write_sources(stock_directory: Path, count: int, directory: Path) -> None:
    """Write `count` photos twice: as files in `directory`/folder and as a Flickr export in `directory`/export."""
    if (directory / "ready").exists():
        return
    originals = [path.read_bytes() for path in sorted(stock_directory.glob("*.jp*g"))]
    ids = [str(FIRST_ID + number) for number in range(count)]
    for name in ("folder", "export"):
        (directory / name).mkdir(parents=True, exist_ok=True)
    for number, batch in enumerate(batched(ids, FILES_PER_ZIP), 1):
        with zipfile.ZipFile(directory / "export" / f"data-download-{number}.zip", "w", zipfile.ZIP_DEFLATED) as file:
            for photo_id in batch:
                content = originals[(int(photo_id) - FIRST_ID) % len(originals)] + photo_id.encode()
                file.writestr(f"photo_{photo_id}_o.jpg", content)
                (directory / "folder" / f"{photo_id}.jpg").write_bytes(content)
    for number, batch in enumerate(batched(ids, RECORDS_PER_ZIP), 1):
        with zipfile.ZipFile(directory / "export" / DATA_PART.format(number), "w", zipfile.ZIP_DEFLATED) as file:
            for photo_id in batch:
                keywords = make_tags("stock", f"roll{photo_id[-4:-2]}", f"frame{photo_id[-2:]}")
                file.writestr(
                    f"photo_{photo_id}.json", make_record(photo_id, tags=keywords, description="A <b>stock</b> photo.")
                )
            if number == 1:
                albums = [(f"7215{batch[0]}", f"Album {batch[0]}", batch) for batch in batched(ids, ALBUM_SIZE)]
                file.writestr("albums.json", make_albums_json(*albums))
                file.writestr("account_profile.json", '{"real_name": "Ann Lee"}')
    (directory / "ready").touch()


def measure_import(source: Path, count: int, temp_directory: Path) -> ImportMeasurement:
    """Import `source` into a new library. Timing starts once the import is queued, as the admin would queue it."""
    with tempfile.TemporaryDirectory(dir=temp_directory) as home:
        site = LiveSite(home, COLORSEARCH_WORKERS=str(os.process_cpu_count()))
        with site.run_server(stdout=subprocess.DEVNULL) as server:
            site.get_json("/search/color?c=red")
            workers = [child for child in psutil.Process(server.pid).children() if "--single" in child.cmdline()]
            script = f"from colorsearch.imports.lifecycle import *; import_paths([Path({str(source)!r})])"
            site.run_command("shell", "--no-imports", "-c", script)
            return _monitor_import(site, workers, count)


def _monitor_import(site: LiveSite, workers: list[psutil.Process], count: int) -> ImportMeasurement:
    run, started, rng = ImportMeasurement(), time.monotonic(), np.random.default_rng(0)
    cpu_before = sum(sum(worker.cpu_times()[:2]) for worker in workers)
    while True:
        status = site.get_json("/status")
        run.seconds = time.monotonic() - started
        if status["photos"] == count:
            run.seconds_to_color = run.seconds_to_color or run.seconds
        if not status["pending"]:
            assert status["photos"] == count, status
            run.cpu_seconds = sum(sum(worker.cpu_times()[:2]) for worker in workers) - cpu_before
            return run
        for _ in range(3):
            search_started = time.monotonic()
            site.get_json(f"/search/color?c={rng.bytes(3).hex()}&c={rng.bytes(3).hex()}")
            run.search_seconds.append(time.monotonic() - search_started)
            for memory in (worker.memory_info() for worker in workers):
                run.worker_bytes = max(run.worker_bytes, memory.rss - getattr(memory, "shared", 0))
            time.sleep(0.1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "colorsearch-importing"))
    parser.add_argument("--photos", type=int, nargs="+", default=[2000, 20_000])
    options = parser.parse_args()
    write_sources(options.data / "stock", 10, warm_up := options.cache.absolute() / "warm-up")
    measure_import(warm_up / "folder", 10, options.cache)  # Compiles the kernels, which would slow the first run alone.
    header = ["Photos", "Source", "Photos/s", "Of the folder's rate", "Found by colour", "Worker CPU", "Worker memory"]
    print_table([*header, "Search, median", "99%"], _iter_rows(options))


def _iter_rows(options: argparse.Namespace) -> Iterator[list]:
    for count in options.photos:
        directory = options.cache.absolute() / str(count)
        write_sources(options.data / "stock", count, directory)
        runs: dict[str, ImportMeasurement] = {}
        for source in ("folder", "export"):
            run = runs[source] = measure_import(directory / source, count, options.cache)
            median, p99 = np.percentile(run.search_seconds, [50, 99]) * 1000
            rates = f"{count / run.seconds:.0f}", f"{runs['folder'].seconds / run.seconds:.0%}"
            costs = f"{run.seconds_to_color:.0f} s", f"{run.cpu_seconds:.0f} s", f"{run.worker_bytes / 1e6:.0f} MB"
            yield [count, source, *rates, *costs, f"{median:.0f} ms", f"{p99:.0f} ms"]


if __name__ == "__main__":
    main()
