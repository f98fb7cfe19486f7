"""Time colour extraction and indexing against fast-colorthief and Pillow.

python -m benchmarks.color.indexing CAMERA_PHOTOS
"""

import argparse
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import fast_colorthief
from PIL import Image

from benchmarks.interfaces.libraries import make_site, run_server, write_copies
from benchmarks.interfaces.timing import time_median_ms
from benchmarks.tables import print_table
from colorsearch.experiments.evaluation.labelled_sets import list_images
from extraction.color.display_palette import build_display_palette
from extraction.color.palette import CLUSTER_COUNT, extract_palette
from extraction.decoding import decode_image
from tests.helpers.live_server import LiveSite, wait_until

THUMBNAIL_PIXELS = 448
START_IMPORT_SCRIPT = (
    "from colorsearch.imports.lifecycle import *; import time; print(time.time()); import_paths([Path({!r})])"
)


def report_palettes(photos: list[Path]) -> None:
    own_ms = time_median_ms(
        lambda path: build_display_palette(extract_palette(decode_image(path, THUMBNAIL_PIXELS).image)), photos * 10
    )
    peer_ms = time_median_ms(lambda path: fast_colorthief.get_palette(str(path), CLUSTER_COUNT), photos * 10)
    print_table(
        ["A palette from a file", "Ours, ms", "fast-colorthief, ms", "Ratio"], [["", own_ms, peer_ms, peer_ms / own_ms]]
    )


def make_pillow_thumbnail(path: Path) -> None:
    """Make a thumbnail by Pillow's fastest method, which decodes a JPEG at reduced size. It is not saved."""
    with Image.open(path) as image:
        image.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS), reducing_gap=1.0)


def time_pillow_thumbnails(directory: Path) -> float:
    with ProcessPoolExecutor() as pool:
        pool.submit(int).result()
        start = time.time()
        list(pool.map(make_pillow_thumbnail, directory.iterdir(), chunksize=8))
        return time.time() - start


def time_import(site: LiveSite, directory: Path) -> float:
    """Return the seconds from starting an import of `directory` until its last photo is searchable by colour."""
    expected_count = site.get_json("/status")["photos"] + len(list(directory.iterdir()))
    start = float(site.run_command("shell", "-v0", "-c", START_IMPORT_SCRIPT.format(str(directory))).stdout)
    wait_until(lambda: site.get_json("/status")["photos"] == expected_count)
    return time.time() - start


def report_indexing(photos: list[Path], count: int, work_directory: Path) -> None:
    directory = write_copies(photos, range(count), work_directory / "timed")
    baseline_seconds = time_pillow_thumbnails(directory)
    with run_server(make_site(work_directory / "home")) as site:
        time_import(site, write_copies(photos, range(-40, 0), work_directory / "warm-up"))
        site.wait_for_public_photos(40)
        actual_seconds = time_import(site, directory)
    header = ["Indexing colours, with thumbnails", "Ours, s", "Pillow's thumbnails alone, s", "Ratio"]
    print_table(header, [[f"{count:,} files", actual_seconds, baseline_seconds, actual_seconds / baseline_seconds]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("--count", type=int, default=1000)
    options = parser.parse_args()
    report_palettes(list_images(options.photos))
    with TemporaryDirectory() as temp_directory:
        report_indexing(list_images(options.photos), options.count, Path(temp_directory))
