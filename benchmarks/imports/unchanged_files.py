"""Time `ingest` on a directory in which nothing has changed.

python -m benchmarks.imports.unchanged_files DATA [--beside CHECKOUT]

CHECKOUT, such as an earlier release, is measured on the same inputs. The libraries are cached.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

FILE_COUNT = 6000
ROUND_COUNT = 5


def run_command(checkout: Path, home: Path, *arguments: str) -> str:
    path = os.pathsep.join([str(checkout), os.environ.get("PYTHONPATH", "")])
    environment = os.environ | {"COLORSEARCH_HOME": str(home), "COLORSEARCH_MODEL": "off", "PYTHONPATH": path}
    command = [sys.executable, "-m", "colorsearch", *arguments]
    return subprocess.run(command, cwd=checkout, env=environment, check=True, stdout=subprocess.PIPE, text=True).stdout


def ensure_library(checkout: Path, home: Path, *command: str) -> Path:
    """Create the library at `home` by running `command`, unless it is cached, and return `home`."""
    if not (home / "ready").exists():
        run_command(checkout, home, *command)
        (home / "ready").touch()
    return home


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--beside", type=Path)
    parser.add_argument("--cache", type=Path, default=Path(tempfile.gettempdir(), "colorsearch-managing"))
    options = parser.parse_args()
    if not (directory := options.cache / "folder").exists():
        directory.mkdir(parents=True)
        stock = sorted((options.data / "stock").glob("*.jp*g"))
        for number in range(FILE_COUNT):
            (directory / f"{number}.jpg").write_bytes(stock[number % len(stock)].read_bytes() + b"%d" % number)

    for name, checkout in {"this": Path.cwd(), "beside": options.beside}.items():
        if checkout:
            home, seconds = ensure_library(checkout, options.cache / f"{name}-ingested", "ingest", str(directory)), []
            for _ in range(ROUND_COUNT):
                started = time.monotonic()
                assert f"Already there: {FILE_COUNT:,}" in run_command(checkout, home, "ingest", str(directory))
                seconds.append(time.monotonic() - started)
            print(f"{checkout}: ingest of {FILE_COUNT:,} unchanged files, median: {statistics.median(seconds):.2f} s")


if __name__ == "__main__":
    main()
