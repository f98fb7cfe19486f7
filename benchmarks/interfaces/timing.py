"""Helpers that time calls and HTTP requests, and print the results."""

import time
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from http.client import HTTPConnection, HTTPException
from statistics import median
from typing import Any

from urllib3 import encode_multipart_formdata

from benchmarks.interfaces.workload import SearchSpec
from benchmarks.tables import print_table
from tests.helpers.live_server import LiveSite


def time_ms(function: Callable[..., object], *arguments: Any, clock: Callable[[], float] = time.perf_counter) -> float:
    start = clock()
    function(*arguments)
    return (clock() - start) * 1000


time_cpu_ms = partial(time_ms, clock=time.process_time)


def time_median_ms[Item](function: Callable[[Item], object], items: Sequence[Item]) -> float:
    """Return the median time of `function` over `items` in ms. The first item is only a warm-up."""
    return median([time_ms(function, item) for item in items][1:])


def time_interleaved[Item](
    function: Callable[[Item], object], items: Mapping[str, Sequence[Item]]
) -> dict[str, list[float]]:
    """Return the times in ms by name. Calls alternate between names, so that load changes affect all equally."""
    rounds = [[time_ms(function, item) for item in batch] for batch in zip(*items.values(), strict=True)]
    return {name: times for name, *times in zip(items, *rounds, strict=True)}


class HttpClient:
    """A keep-alive connection. Any status but 200 raises HTTPException, so that errors are never timed as results."""

    def __init__(self, site: LiveSite, **headers: str) -> None:
        self.headers = headers
        self.connection = HTTPConnection(site.url.removeprefix("http://"), timeout=120)

    def get(self, path: str) -> bytes:
        return self._send_request("GET", path, None, {})

    def search(self, search: SearchSpec) -> bytes:
        if not search.image_path:
            return self.get(search.api_path)
        body, content_type = encode_multipart_formdata(
            {"image": (search.image_path.name, search.image_path.read_bytes())}
        )
        return self._send_request("POST", search.api_path, body, {"Content-Type": content_type})

    def _send_request(self, method: str, path: str, body: bytes | None, headers: dict[str, str]) -> bytes:
        self.connection.request(method, path, body, self.headers | headers)
        response = self.connection.getresponse()
        content = response.read()
        if response.status != 200:
            raise HTTPException(f"{path}: {response.status} {content[:200]!r}")
        return content


def print_columns(title: str, columns: Mapping[str, Mapping[str, float]]) -> None:
    names = dict.fromkeys(name for column in columns.values() for name in column)
    print_table([title, *columns], ([name, *(column.get(name, "") for column in columns.values())] for name in names))
