"""Benchmarks of searches and look-ups, by library call and over HTTP."""

import json
from contextlib import ExitStack
from statistics import median

from benchmarks.interfaces import workload
from benchmarks.interfaces.libraries import BenchmarkContext, call_in_process, run_server
from benchmarks.interfaces.timing import HttpClient, print_columns, time_interleaved, time_median_ms
from benchmarks.interfaces.workload import SearchSpec
from benchmarks.tables import print_table

FILTER_PHOTO_COUNT = 100_000
LOOKUP_COUNT = 30
# Each is requested once and selects different photos, so that no response is cached.
UNCACHED_FILTERS = (
    "",
    "min_width=150",
    "min_height=300",
    "shape=16:9",
    "orientation=portrait",
    "tone=bw",
    "copy_space=top",
    "temperature=warm",
    "license=commercial",
    "saturation=muted",
)


def report_features(context: BenchmarkContext) -> None:
    searches, columns = workload.make_all_searches(context), {}
    for size, site in context.get_sites_by_size().items():
        columns[f"Call, {size}"] = call_in_process(site, "time_searches", searches)
        with run_server(site):
            client = HttpClient(site)
            times = {name: time_median_ms(client.search, values) for name, values in searches.items()}
            times |= {
                name: time_median_ms(client.get, paths) for name, paths in _build_lookup_paths(context, client).items()
            }
        columns[f"HTTP, {size}"] = times
    print_columns("Median, ms", columns)


def report_scaling(context: BenchmarkContext) -> None:
    searches = workload.make_three_color_searches(context, 500)
    kinds = {"list": [SearchSpec()] * len(searches), "search": searches}
    with ExitStack() as servers:
        clients = {
            size: HttpClient(servers.enter_context(run_server(context.get_padded_site(size)))) for size in context.sizes
        }
        requests = {
            f"{kind} {size}": [(client, search) for search in values]
            for size, client in clients.items()
            for kind, values in kinds.items()
        }
        times = time_interleaved(lambda request: HttpClient.search(*request), requests)
    rows = []
    for size in context.sizes:
        listing, search = (median(times[f"{kind} {size}"]) for kind in kinds)
        rows.append([size, listing, search, search / listing])
    print_table(["Photos", "List 20, ms", "Search 3 colours, ms", "Search / list"], rows)


def report_filters(context: BenchmarkContext) -> None:
    """Print each filter's overhead. Its first use in a process reads the database; later uses only apply changes."""
    rare, common = workload.find_extreme_keywords(context)
    conditions = {
        "None": {},
        f"Rare keyword ({rare})": {"q": rare},
        f"Commonest keyword ({common})": {"q": common},
        "Landscape": {"orientation": "landscape"},
        "Portrait": {"orientation": "portrait"},
        "Least width": {"min_width": "300"},
        "Commercial licence": {"license": "commercial"},
        "Album": {"album": "Picks"},
        "Copy space": {"copy_space": "top"},
        "Black and white": {"tone": "bw"},
        "Excluded colour": {"not": "white"},
        "Keyword, shape, licence, copy space": {
            "q": common,
            "orientation": "landscape",
            "license": "commercial",
            "copy_space": "top",
        },
    }
    searches = {name: workload.make_three_color_searches(context, **options) for name, options in conditions.items()}
    site = context.get_padded_site(min(FILTER_PHOTO_COUNT, context.photo_count))
    call_times = call_in_process(site, "time_searches_interleaved", searches)
    with run_server(site):
        http_times = time_interleaved(HttpClient(site).search, searches)
    calls, http = ({name: median(values[1:]) for name, values in times.items()} for times in (call_times, http_times))
    rows = (
        [name, calls[name], calls[name] / calls["None"], http[name], http[name] / http["None"], http_times[name][0]]
        for name in searches
    )
    print_table(["3 colours and", "Call, ms", "/ unfiltered", "HTTP, ms", "/ unfiltered", "First use, ms"], rows)


def _build_lookup_paths(context: BenchmarkContext, client: HttpClient) -> dict[str, list[str]]:
    """Return, by name, the paths that the pages request apart from searches."""
    photos = json.loads(client.search(workload.make_color_searches(context, "", limit=str(LOOKUP_COUNT))[0]))["results"]
    colors = [search.colors[0] for search in workload.make_color_searches(context, "", count=LOOKUP_COUNT)]
    paths = {
        "Status": ["/status"] * LOOKUP_COUNT,
        "One photo": [f"/photos/{photo['id']}" for photo in photos],
        "Matching pixels": [f"/photos/{photo['id']}/highlight?c=gray" for photo in photos],
        "Memorability map": [f"/photos/{photo['id']}/memorability-map" for photo in photos],
        "A filter's first palette": [f"/palette?{condition}" for condition in UNCACHED_FILTERS],
        "Tag suggestions": [f"/tags?q={letter}" for letter in "abcfghpstw"],
        "Reading a brief": [f"/brief?text=dog+on+a+beach,+mostly+%23{color},+no+red" for color in colors],
        "Albums": ["/albums"] * LOOKUP_COUNT,
        "Harmonies": [f"/harmonies?c={color}" for color in colors],
        "Palette file": [f"/swatches?format=ase&c={color}" for color in colors],
    }
    api_paths = {name: [f"/api/v1{path}" for path in values] for name, values in paths.items()}
    return api_paths | {"Thumbnail": [photo["thumbnail_url"] for photo in photos]}
