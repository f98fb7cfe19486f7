"""Time every feature through each interface: python -m benchmarks.interfaces DATA [--only SECTION]...

DATA contains the directories stock, holidays, products and camera. Each section prints a Markdown table.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.interfaces import bulk_edits, commands, indexing, load, pages, searches
from benchmarks.interfaces.libraries import BenchmarkContext

SECTIONS = {
    "features": searches.report_features,
    "scaling": searches.report_scaling,
    "filters": searches.report_filters,
    "load": load.report_load,
    "pages": pages.report_public_pages,
    "admin": pages.report_admin_pages,
    "edits": bulk_edits.report_bulk_edits,
    "commands": commands.report_commands,
    "startup": commands.report_startup,
    "steps": indexing.report_steps,
    "ingest": indexing.report_ingest,
    "reindex": indexing.report_reindex,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--only", action="append", choices=SECTIONS, help="run this section; may be repeated")
    parser.add_argument("--work", type=Path, help="keep the prepared libraries here, for the next run")
    parser.add_argument("--prepare", action="store_true", help="make the libraries and time nothing")
    parser.add_argument("--photos", type=int, default=1_000_000, help="in the largest library (default: 1000000)")
    parser.add_argument("--seconds", type=float, default=30, help="of each load test (default: 30)")
    parser.add_argument("--seed", type=int, default=0, help="draws other queries")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        work_directory = (options.work or Path(temp_directory)).resolve()
        context = BenchmarkContext(
            options.data.resolve(), work_directory, options.photos, options.seconds, options.seed
        )
        if options.prepare:
            context.prepare_libraries()
            return
        for name in options.only or SECTIONS:
            print(f"### {name}\n", flush=True)
            SECTIONS[name](context)


if __name__ == "__main__":
    main()
