"""The search latency histogram and the Server-Timing header."""

import time
from collections.abc import Callable
from contextlib import suppress

from django.http import HttpResponse
from prometheus_client import Histogram

METRICS_DIRECTORY_VARIABLE = "PROMETHEUS_MULTIPROC_DIR"  # Where the web processes aggregate their metrics.
BUCKETS = (0.0005, 0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5)
SEARCH_SECONDS = Histogram(
    "colorsearch_search_seconds", "Time to answer a search.", ["mode"], registry=None, buckets=BUCKETS
)


def time_search(mode: str, search: Callable[[], HttpResponse]) -> HttpResponse:
    """Call `search`, and record its duration under `mode` and in the response's Server-Timing header."""
    start = time.perf_counter()
    response = search()
    seconds = time.perf_counter() - start
    with suppress(OSError):  # A mode's first search creates a file, and must not fail if it cannot.
        SEARCH_SECONDS.labels(mode).observe(seconds)
    response["Server-Timing"] = f"search;dur={seconds * 1000:.2f}"
    return response
