"""Load test with concurrent clients, on an idle server and during a bulk import."""

import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from http.client import HTTPException
from itertools import cycle

import numpy as np

from benchmarks.interfaces import workload
from benchmarks.interfaces.libraries import BenchmarkContext, run_server
from benchmarks.interfaces.timing import HttpClient, time_ms
from benchmarks.interfaces.workload import SearchSpec
from benchmarks.tables import print_table
from tests.helpers.live_server import LiveSite, wait_until

CLIENT_COUNT = 16
IMPORT_FILES_PER_SECOND = 200  # Above the workers' throughput, so that the import outlasts the test.


def report_load(context: BenchmarkContext) -> None:
    searches = workload.make_three_color_searches(context, 20_000)
    directory = context.get_copies_directory(
        context.list_web_photos(), round(IMPORT_FILES_PER_SECOND * (context.seconds + 5))
    )
    with context.open_temp_site(context.get_padded_site(context.photo_count)) as site, run_server(site):
        idle = _measure_load(site, searches, context.seconds)
        with site.start_command("ingest", directory, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as ingest:
            try:
                wait_until(lambda: site.get_json("/status")["photos"] > context.photo_count)
                importing = _measure_load(site, searches, context.seconds)
                if ingest.poll() is not None:
                    raise RuntimeError("The import ended before the load test did.")
            finally:
                ingest.terminate()
    header = ["Searches a second", "Median, ms", "p99, ms", "p99 / median", "Errors", "Photos added"]
    title = f"{CLIENT_COUNT} clients, {context.seconds:g} s, {context.photo_count:,} photos"
    print_table([title, *header], [["Idle", *idle], ["During an import", *importing]])


def _measure_load(site: LiveSite, searches: list[SearchSpec], seconds: float) -> list:
    initial_count = site.get_json("/status")["photos"]
    deadline = time.monotonic() + seconds

    def run_client(client_index: int) -> list[float]:
        """Return each response time in ms, or NaN for an error."""
        client, times = HttpClient(site), []
        paths = cycle(search.api_path for search in searches[client_index::CLIENT_COUNT])
        while time.monotonic() < deadline:
            try:
                times.append(time_ms(client.get, next(paths)))
            except OSError, HTTPException:
                times.append(np.nan)
                client.connection.close()
        return times

    with ThreadPoolExecutor(CLIENT_COUNT) as pool:
        times = np.concatenate(list(pool.map(run_client, range(CLIENT_COUNT))))
    median, p99 = np.nanpercentile(times, [50, 99]).tolist()
    error_count, added_count = int(np.isnan(times).sum()), site.get_json("/status")["photos"] - initial_count
    return [len(times) / seconds, median, p99, p99 / median, error_count, added_count]
