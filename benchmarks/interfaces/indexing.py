"""Benchmarks of each indexing step, and of the `ingest` and `reindex` commands."""

import io
from pathlib import Path
from statistics import median

from PIL import Image

from benchmarks.interfaces.libraries import BenchmarkContext, call_in_process
from benchmarks.interfaces.timing import print_columns, time_cpu_ms, time_ms
from benchmarks.tables import print_table

THUMBNAIL_PIXELS = 448


def report_steps(context: BenchmarkContext) -> None:
    kinds = {
        "192 px": sorted((context.data_directory / "stock").glob("*.jpeg"))[context.seed :: 50],
        "500 px": context.list_web_photos()[context.seed :: 8],
        "Camera": context.list_camera_photos() * 10,
    }
    columns = {}
    with context.open_temp_site() as site:
        for kind, paths in kinds.items():
            times = call_in_process(site, "time_steps", paths)
            total, thumbnail = sum(times.values()), times["decoding for the color stage"] + times["thumbnail"]
            columns[kind] = {f"{name}, ms": ms for name, ms in times.items()} | {
                "All, ms": total,
                "Memorability adds, %": 100 * times["memorability"] / (total - times["memorability"]),
                "Thumbnails a second": 1000 / thumbnail,
                "The same by Pillow's `thumbnail`": 1000
                / median(time_cpu_ms(_make_pillow_thumbnail, path) for path in paths),
            }
    print_columns("CPU time of one photo", columns)


def report_ingest(context: BenchmarkContext) -> None:
    rows = []
    for kind, photos, count in (
        ("500 px", context.list_web_photos(), 1500),
        ("Camera", context.list_camera_photos(), 200),
    ):
        directory = context.get_copies_directory(photos, count)
        with context.open_temp_site() as site:
            first_seconds, repeat_seconds = (time_ms(site.run_command, "ingest", directory) / 1000 for _ in range(2))
        rows.append([kind, count, first_seconds, count / first_seconds, repeat_seconds])
    print_table(["`ingest`, into every index", "Photos", "Seconds", "Photos a second", "Again, unchanged, s"], rows)


def report_reindex(context: BenchmarkContext) -> None:
    rows = []
    for size, original in context.get_sites_by_size().items():
        with context.open_temp_site(original) as site:
            rows.append([size, time_ms(site.run_command, "reindex") / 1000])
    print_table(["`reindex`", "Seconds"], rows)


def _make_pillow_thumbnail(path: Path) -> None:
    """Encode a thumbnail with plain Pillow, which applies neither EXIF orientation nor the colour profile."""
    with Image.open(path) as image:
        image.thumbnail((THUMBNAIL_PIXELS, THUMBNAIL_PIXELS))
        image.save(io.BytesIO(), "JPEG", quality=85)
