"""Measure the CPU and memory used to watch unchanged files: python -m benchmarks.imports.directory_watcher."""

import argparse
import os
import resource
import tempfile
import time
from pathlib import Path

FILES_PER_DIRECTORY = 200


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--seconds", type=int, default=20, help="how long to measure it at rest")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as temp_directory:
        os.environ["COLORSEARCH_HOME"] = f"{temp_directory}/home"
        root = Path(temp_directory, "photos").resolve()
        for number in range(options.files):
            if not number % FILES_PER_DIRECTORY:
                (directory := root / str(number)).mkdir(parents=True)
            (directory / f"{number}.jpg").touch()
        measure_watcher(root, options.seconds)


def measure_watcher(root: Path, seconds: int) -> None:
    from colorsearch.bootstrap import open_library

    open_library()
    from colorsearch.server import directory_state, watcher

    time.sleep(directory_state.DEBOUNCE_SECONDS)
    initial_rss = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    state = directory_state.DirectoryState(root, [], time.time())
    started = time.process_time()
    state.scan_files()
    scan_seconds = time.process_time() - started
    # ru_maxrss is in kB on Linux.
    megabytes = (resource.getrusage(resource.RUSAGE_SELF).ru_maxrss - initial_rss) / 1024
    with watcher.watch_directories([root]):
        time.sleep(5)  # Wait for the initial scan.
        started = time.process_time()
        time.sleep(seconds)
        idle_cpu = (time.process_time() - started) / seconds
    interval = max(watcher.RESCAN_SECONDS, scan_seconds / watcher.RESCAN_TIME_FRACTION)
    print(f"{len(state.imported):,} files: {megabytes:.0f} MB, and {idle_cpu:.2%} of a core between scans.")
    print(f"A scan takes {scan_seconds:.2f} s, every {interval:.0f} s: {scan_seconds / interval:.2%} of a core.")


if __name__ == "__main__":
    main()
