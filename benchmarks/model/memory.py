"""Measure each process's memory with and without the image-text model. Needs Linux.

python -m benchmarks.model.memory PHOTOS

A server indexes a few of the photos, and then handles a text search and an image search.
"""

import argparse
import shutil
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import urllib3

from benchmarks.tables import print_table
from extraction.embedding.source import DEFAULT_MODEL
from tests.helpers.live_server import LiveSite, find_processes

PHOTO_COUNT = 20


def measure_memory(model: str, photos: list[Path], directory: Path) -> Iterator[tuple]:
    (directory / "photos").mkdir()
    for path in photos:
        shutil.copy(path, directory / "photos")
    site = LiveSite(directory / "home", COLORSEARCH_MODEL=model)
    with site.run_server(directory / "photos", stdout=subprocess.DEVNULL) as server:

        def measure_process(kind: str, after: str) -> tuple:
            (process,) = find_processes(server, kind)
            memory = process.memory_info()
            return model, kind, after, (memory.rss - memory.shared) >> 20, memory.shared >> 20

        site.wait_for_public_photos(len(photos))
        yield measure_process("worker", "indexing")
        site.get_json("/search/color?about=a+red+car&c=red")
        yield measure_process("web process", "a text")
        upload = {"image": ("query.jpg", photos[0].read_bytes())}
        assert urllib3.request("POST", f"{site.url}/api/v1/search/look", fields=upload, timeout=120).status == 200
        yield measure_process("web process", "a picture")


def iter_rows(photos: Path) -> Iterator[tuple]:
    for model in ("off", DEFAULT_MODEL):
        with tempfile.TemporaryDirectory() as directory:
            yield from measure_memory(model, sorted(photos.glob("*.jp*g"))[:PHOTO_COUNT], Path(directory))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    print_table(
        ("Model", "Process", "After", "Its own, MB", "Mapped from files, MB"), iter_rows(parser.parse_args().photos)
    )
