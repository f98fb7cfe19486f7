"""Benchmarks of the command line and of server start-up."""

import subprocess
import time

from benchmarks.interfaces import workload
from benchmarks.interfaces.libraries import BenchmarkContext
from benchmarks.interfaces.timing import HttpClient, print_columns, time_ms
from tests.helpers.live_server import LiveSite

SEARCH_NAMES = ("3 colours", "3 colours, keyword and filter")


def report_commands(context: BenchmarkContext) -> None:
    """Print the time of each command. Each runs in a new process, so start-up dominates."""
    commands = {"--help": ["--help"]} | {
        name: searches[0].arguments
        for name, searches in workload.make_all_searches(context).items()
        if name in SEARCH_NAMES or "camera" in name
    }
    commands["verify"] = ["verify"]
    columns = {
        size: {name: time_ms(site.run_command, *arguments) / 1000 for name, arguments in commands.items()}
        for size, site in context.get_sites_by_size().items()
    }
    print_columns("Command, s", columns)


def report_startup(context: BenchmarkContext) -> None:
    """Print the time from `serve` to the first responses, with the kernels already compiled."""
    with context.open_temp_site() as empty_site:
        sites = {"new library": empty_site} | context.get_sites_by_size()
        print_columns("From `serve` to, s", {size: _time_first_searches(context, site) for size, site in sites.items()})


def _time_first_searches(context: BenchmarkContext, site: LiveSite) -> dict[str, float]:
    searches = workload.make_all_searches(context)
    start, times = time.perf_counter(), {}
    with site.run_server(stdout=subprocess.DEVNULL):
        client = HttpClient(site)
        client.search(searches["3 colours"][0])
        times["The first colour search"] = time.perf_counter() - start
        for name in searches:
            client.search(searches[name][0])
        times["One search of every kind"] = time.perf_counter() - start
    return times
