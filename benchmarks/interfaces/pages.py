"""Benchmarks of the public pages in Chromium, and of the admin pages."""

import json
import shutil
from functools import partial
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.interfaces import workload
from benchmarks.interfaces.libraries import BenchmarkContext, call_in_process, run_server
from benchmarks.interfaces.timing import HttpClient, print_columns, time_median_ms, time_ms
from benchmarks.interfaces.workload import SearchSpec
from tests.browser.conftest import CHROMIUM_FLAGS, DESKTOP_OPTIONS

VISIT_COUNT = 4
# Timed by the page's clock: from navigation, or from selecting a file, until the images in the viewport have loaded.
MARK_UPLOAD_SCRIPT = "addEventListener('change', () => (window.chosenAt = performance.now()), true)"
ELAPSED_MS_SCRIPT = """(selector) => {
  const inView = [...document.images].filter((image) => image.src && image.checkVisibility() && image.y < innerHeight);
  const shown = document.querySelector(selector) && inView.every((image) => image.complete);
  return shown && performance.now() - (window.chosenAt ?? 0);
}"""
RESULTS_SELECTOR = "#results[aria-busy=false] > *"


def report_public_pages(context: BenchmarkContext) -> None:
    searches, columns = workload.make_all_searches(context), {}
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=CHROMIUM_FLAGS)
        for size, site in context.get_sites_by_size().items():
            with run_server(site), browser.new_context(base_url=site.url, **DESKTOP_OPTIONS) as browser_context:
                page = browser_context.new_page()
                page.add_init_script(MARK_UPLOAD_SCRIPT)
                times = {
                    name: median(map(partial(_time_search, page), group[:VISIT_COUNT]))
                    for name, group in searches.items()
                }
                photos = json.loads(HttpClient(site).search(SearchSpec(["teal"])))["results"][:VISIT_COUNT]
                times["Photo page"] = median(
                    _time_photo_page(page, f"/photos/{photo['id']}?c=teal") for photo in photos
                )
            columns[size] = times
    print_columns("Until the pictures in view are shown, ms", columns)


def report_admin_pages(context: BenchmarkContext) -> None:
    rare, common = workload.find_extreme_keywords(context)
    paths = {
        "Home": "",
        "Photos": "library/photo/",
        "Photos, page 5": "library/photo/?p=5",
        "Photos with a rare word": f"library/photo/?q={rare}",
        "Photos with the commonest word": f"library/photo/?q={common}",
        "Photos by file name": "library/photo/?q=100002.jpeg",
        "Unpublished photos": "library/photo/?published__exact=0",
        "Photos that failed": "library/photo/?state=failed",
        "Photos that are indexed": "library/photo/?state=indexed",
        "Photos of an import": "library/photo/?import=1",
        "Photos to review": "library/submission/",
        "Deleted photos": "library/deletedphoto/",
        "Photos by licence": "library/photo/?allows=commercial",
        "Photos of an album": "library/photo/?album=1",
        "One photo": "library/photo/1/change/",
        "Albums": "library/album/",
        "One album": "library/album/1/change/",
        "Imports": "imports/import/",
        "Products": "products/product/",
    }
    columns = {}
    for size, site in context.get_sites_by_size().items():
        cookie = f"sessionid={call_in_process(site, 'create_staff_session')}"
        with run_server(site):
            client = HttpClient(site, Cookie=cookie)
            first = {"Photos, first shown": time_ms(client.get, "/admin/library/photo/")}
            columns[size] = first | {
                name: time_median_ms(client.get, [f"/admin/{path}"] * VISIT_COUNT) for name, path in paths.items()
            }
    print_columns("Admin page, ms", columns)


def _time_search(page: Page, search: SearchSpec) -> float:
    page.goto(search.page_path)
    if search.image_path:
        page.wait_for_selector("#results[aria-busy=false]", state="attached")
        # Remove the previous results, which would end the wait early.
        page.evaluate("document.querySelector('#results').replaceChildren()")
        page.set_input_files("#file", search.image_path)
    elapsed = page.wait_for_function(ELAPSED_MS_SCRIPT, arg=RESULTS_SELECTOR).json_value()
    if page.get_by_text("This search did not work").count():
        raise RuntimeError(f"{search}: {page.inner_text('#results')}")
    return float(elapsed)


def _time_photo_page(page: Page, path: str) -> float:
    page.goto(path)
    return float(page.wait_for_function(ELAPSED_MS_SCRIPT, arg="figure img").json_value())
