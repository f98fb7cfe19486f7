"""Benchmark of the admin's bulk actions, which the workers apply to a library of 100,000 photos."""

import time
from http.client import HTTPConnection
from statistics import median
from urllib.parse import urlencode

from benchmarks.interfaces import workload
from benchmarks.interfaces.libraries import BenchmarkContext, call_in_process, run_server
from benchmarks.interfaces.timing import HttpClient, time_ms
from benchmarks.tables import print_table
from tests.helpers.live_server import LiveSite

PHOTO_COUNT = 100_000
PHOTO_LIST_PATH, DELETED_LIST_PATH = "/admin/library/photo/", "/admin/library/deletedphoto/"
CSRF_TOKEN = "x" * 32
ACTIONS = {
    "Change tags": (PHOTO_LIST_PATH, {"action": "tag", "add": "spring, campaign"}),
    "Set credit and licence": (PHOTO_LIST_PATH, {"action": "set_rights", "credit": "Studio", "license": "CC BY 4.0"}),
    "Add to an album": (PHOTO_LIST_PATH, {"action": "add_to_album", "album": "1"}),
    "Unpublish": (PHOTO_LIST_PATH, {"action": "unpublish"}),
    "Publish": (PHOTO_LIST_PATH, {"action": "publish"}),
    "Delete": (PHOTO_LIST_PATH, {"action": "delete_selected"}),
    "Delete for good": (DELETED_LIST_PATH, {"action": "delete_selected"}),
}


def report_bulk_edits(context: BenchmarkContext) -> None:
    searches, rows = workload.make_three_color_searches(context), []
    with context.open_temp_site(context.get_padded_site(min(PHOTO_COUNT, context.photo_count))) as site:
        cookie = f"sessionid={call_in_process(site, 'create_staff_session')}; csrftoken={CSRF_TOKEN}"
        with run_server(site):
            visitor, editor = HttpClient(site), HttpClient(site, Cookie=cookie)
            for name, (path, fields) in ACTIONS.items():
                started = time.perf_counter()
                response_ms = time_ms(_post_action, site, cookie, path, fields)
                times = []
                while b"<progress" in editor.get(PHOTO_LIST_PATH):
                    times.append(time_ms(visitor.search, searches[len(times) % len(searches)]))
                    time.sleep(0.25)
                rows.append([name, response_ms, time.perf_counter() - started, median(times), max(times)])
    print_table(["All photos", "Reply, ms", "Done, s", "A search meanwhile, ms", "The slowest"], rows)


def _post_action(site: LiveSite, cookie: str, path: str, fields: dict[str, str]) -> None:
    form = fields | {"select_across": "1", "_selected_action": "1", "confirmed": "1", "csrfmiddlewaretoken": CSRF_TOKEN}
    connection = HTTPConnection(site.url.removeprefix("http://"))
    connection.request(
        "POST", path, urlencode(form), {"Cookie": cookie, "Content-Type": "application/x-www-form-urlencoded"}
    )
    if (status := connection.getresponse().status) != 302:
        raise RuntimeError(f"The action {fields} returned HTTP status {status}.")
