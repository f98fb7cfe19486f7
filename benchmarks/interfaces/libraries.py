"""The libraries and photo directories under test. Each is built once, with the product's own commands."""

import os
import shutil
import subprocess
import tempfile
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import psutil
from PIL import Image

from colorsearch.bootstrap import open_library
from tests.helpers.live_server import SINGLE_PROCESS_ENV, LiveSite, wait_until

WEB_SIDE_PIXELS = 500


@dataclass(frozen=True)
class BenchmarkContext:
    """The options of a run, and the libraries that it caches in `work_directory`."""

    data_directory: Path
    work_directory: Path
    photo_count: int  # In the largest library.
    seconds: float
    seed: int

    @property
    def sizes(self) -> list[int]:
        return [size for size in (10_000, 100_000) if size < self.photo_count] + [self.photo_count]

    def prepare_libraries(self) -> None:
        """Build all libraries, and repair cached ones whose index format has changed."""
        self.list_web_photos()
        self.get_real_site().run_command("reindex", "--repair")
        for size in self.sizes:
            self.get_padded_site(size).run_command("reindex", "--repair")

    def get_real_site(self) -> LiveSite:
        """Return the library of real photos only, with every index and a product catalogue."""

        def populate(home: Path) -> None:
            site = make_site(home)
            site.run_command("ingest", self.data_directory / "stock", self.data_directory / "holidays")
            site.run_command("ingest", "--products", self.data_directory / "products/T10.csv")
            call_in_process(site, "assign_licenses_and_album")

        return make_site(self._build_once("real", populate))

    def get_padded_site(self, size: int) -> LiveSite:
        """Return the real library padded to `size` photos by `synthesize`, which fills only the colour index."""

        def populate(home: Path) -> None:
            shutil.copytree(self.get_real_site().home, home, dirs_exist_ok=True)
            make_site(home).run_command("synthesize", size, "--yes")

        return make_site(self._build_once(f"padded-{size}", populate))

    def get_sites_by_size(self) -> dict[str, LiveSite]:
        return {"real": self.get_real_site(), f"{self.photo_count:,}": self.get_padded_site(self.photo_count)}

    def list_web_photos(self) -> list[Path]:
        """Return the holidays photos, resized to Flickr's medium size."""

        def populate(directory: Path) -> None:
            for path in (self.data_directory / "holidays").glob("*.jpg"):
                with Image.open(path) as image:
                    width, height = (round(side * WEB_SIDE_PIXELS / max(image.size)) for side in image.size)
                    image.resize((width, height), Image.Resampling.LANCZOS).save(directory / path.name, quality=90)

        return sorted(self._build_once("web-photos", populate).iterdir())

    def list_camera_photos(self) -> list[Path]:
        return sorted((self.data_directory / "camera").glob("*.jpg"))

    @contextmanager
    def open_temp_site(self, template: LiveSite | None = None) -> Iterator[LiveSite]:
        """Yield a temporary library: a copy of `template`, or an empty one."""
        self.work_directory.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=self.work_directory) as home:
            if template:
                shutil.copytree(template.home, home, dirs_exist_ok=True)
                os.sync()  # Otherwise the disk writes would overlap the timing.
            yield make_site(home)

    def get_copies_directory(self, photos: list[Path], count: int) -> Path:
        """Return a cached directory of `count` distinct copies of `photos`."""
        return self._build_once(
            f"{photos[0].parent.name}-{count}", lambda directory: write_copies(photos, range(count), directory)
        )

    def _build_once(self, name: str, populate: Callable[[Path], object]) -> Path:
        """Return the work subdirectory `name`, calling `populate` on it unless an earlier run completed it."""
        directory, marker = self.work_directory / name, self.work_directory / f"{name}.ready"
        if not marker.exists():
            shutil.rmtree(directory, ignore_errors=True)
            directory.mkdir(parents=True)
            populate(directory)
            os.sync()
            marker.touch()
        return directory


def make_site(home: Path | str) -> LiveSite:
    """Return a Site with the product's default process counts rather than the reduced ones of the tests."""
    return LiveSite(home, **{name: os.environ.get(name, "") for name in SINGLE_PROCESS_ENV})


@contextmanager
def run_server(site: LiveSite) -> Iterator[LiveSite]:
    """Run `colorsearch serve` with its defaults, and yield once its processes are idle."""
    with site.run_server(stdout=subprocess.DEVNULL) as server:
        wait_until(lambda: is_idle(server.pid) and not site.get_json("/status")["pending"])
        _cache_database(site)
        yield site


def _cache_database(site: LiveSite) -> None:
    """Read the database into the page cache, so that the first searches do not measure the disk."""
    for database in site.home.glob("library.sqlite3"):
        database.read_bytes()


def write_copies(photos: list[Path], numbers: range, directory: Path) -> Path:
    directory.mkdir(exist_ok=True)
    for number in numbers:  # Trailing bytes keep the copies from being skipped as duplicates.
        (directory / f"{number}.jpg").write_bytes(photos[number % len(photos)].read_bytes() + b"%d" % number)
    return directory


def is_idle(pid: int) -> bool:
    """Return True if process `pid` and its descendants use under 10% of a core for half a second."""
    with suppress(psutil.NoSuchProcess):  # A kernel compilation process has just exited.
        processes = [psutil.Process(pid), *psutil.Process(pid).children(recursive=True)]
        for process in processes:
            process.cpu_percent()
        time.sleep(0.5)
        return sum(process.cpu_percent() for process in processes) < 10
    return False


def call_in_process(site: LiveSite, function_name: str, *arguments: Any) -> Any:
    """Call `in_process.<function_name>` in a new process, since Django can be set up for only one library."""
    _cache_database(site)
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_setup_and_call, site.home, function_name, arguments).result()


def _setup_and_call(home: Path, function_name: str, arguments: tuple) -> Any:
    os.environ["COLORSEARCH_HOME"] = str(home)
    open_library()
    return getattr(import_module("benchmarks.interfaces.in_process"), function_name)(*arguments)
