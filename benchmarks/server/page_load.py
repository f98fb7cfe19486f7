"""Compare the search page's load time with another checkout: python -m benchmarks.server.page_load PHOTOS CHECKOUT

Both serve the same photos concurrently, and Chromium visits them alternately. Each visitor starts with an empty cache
and then runs more searches. The page's own clock measures from navigation until the images in the viewport are loaded.
"""

import argparse
import random
import shutil
import subprocess
import tempfile
from collections import defaultdict
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from urllib.request import urlopen

from playwright.sync_api import Page, sync_playwright

from benchmarks.tables import print_table
from tests.browser.conftest import CHROMIUM_FLAGS, DESKTOP_OPTIONS
from tests.helpers.live_server import ROOT, LiveSite, wait_until

# Measures inside the page, because polling from Playwright would add protocol latency.
TIMING_SCRIPT = """window.imagesLoadedAt = new Promise((resolve) => {
  const check = () => {
    const images = [...document.querySelectorAll("#results img")].filter((image) => image.y < innerHeight);
    if (images.length && images.every((image) => image.naturalWidth && image.complete)) resolve(performance.now());
    else requestAnimationFrame(check);
  };
  check();
})"""
COLD_CACHE_SEARCH = "1 colour, with an empty cache"
SEARCHES = {
    COLD_CACHE_SEARCH: "c={}",
    "List the newest": "",
    "1 colour": "c={}",
    "3 colours": "c={}:40&c={}:30&c={}:20",
    "Range, place and exclusion": "c={}:1-5&c={}:30@top&not=ff0000",
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("photos", type=Path)
    parser.add_argument("checkout", type=Path, help="another version of the project, which this Python can run")
    parser.add_argument("--work", type=Path, help="keep the two libraries here, for the next run")
    parser.add_argument("--visitors", type=int, default=9)
    parser.add_argument("--seed", type=int, default=0, help="draws other colours")
    arguments = parser.parse_args()
    with ExitStack() as stack:
        work_directory = arguments.work or Path(stack.enter_context(tempfile.TemporaryDirectory()))
        checkouts = {"other": arguments.checkout.resolve(), "this": ROOT}
        urls = {
            name: _start_server(stack, path, work_directory.resolve() / name, arguments.photos)
            for name, path in checkouts.items()
        }
        times = _measure_load_times(urls, arguments.visitors, random.Random(arguments.seed))
    medians = {label: [median(times[label, name]) for name in urls] for label in SEARCHES}
    rows = ([label, other_ms, this_ms, this_ms / other_ms] for label, (other_ms, this_ms) in medians.items())
    print_table(["Until the pictures in view are shown, ms", "The other checkout", "This one", "Ratio"], rows)


def _start_server(stack: ExitStack, checkout: Path, home: Path, photo_directory: Path) -> str:
    site = LiveSite(home, PYTHONPATH=str(checkout), COLORSEARCH_MODEL="off")
    if not home.exists():
        site.run_command("ingest", photo_directory.resolve(), cwd=checkout)
    stack.enter_context(site.run_server(cwd=checkout, stdout=subprocess.DEVNULL))
    wait_until(lambda: not site.get_json("/status")["pending"] and urlopen(f"{site.url}/readyz").status == 200)
    return site.url


def _measure_load_times(
    urls: dict[str, str], visitor_count: int, rng: random.Random
) -> dict[tuple[str, str], list[float]]:
    times = defaultdict(list)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for _ in range(visitor_count):
            queries = {label: query.format(*_sample_colors(rng)) for label, query in SEARCHES.items()}
            for name, url in urls.items():
                with browser.new_context(base_url=url, **DESKTOP_OPTIONS) as context:
                    page = context.new_page()
                    page.add_init_script(TIMING_SCRIPT)
                    page.goto("/healthz")  # Exclude the renderer process's startup from the timing.
                    for label, query in queries.items():
                        times[label, name].append(_measure_load_ms(page, f"/?{query}"))
    return times


def _measure_load_ms(page: Page, path: str) -> float:
    page.wait_for_timeout(250)  # Let the previous page finish loading.
    page.goto(path, wait_until="commit")
    return float(page.evaluate("imagesLoadedAt"))


def _sample_colors(rng: random.Random) -> list[str]:
    """Return three random desaturated hex colours, which fill a result page even in a small library."""
    return [bytes(gray + rng.randint(-40, 40) for _ in "rgb").hex() for gray in rng.sample(range(40, 216), 3)]


if __name__ == "__main__":
    main()
