"""The library's home directory, and the environment variables that must be set before the heavy imports."""

import os
import zlib
from pathlib import Path

from platformdirs import user_data_path

DATABASE_FILENAME = "library.sqlite3"
RESTORE_MARKER = "unfinished-restore"  # This file holds the backup's checksum until its restore completes.


def get_home() -> Path:
    return Path(os.environ.get("COLORSEARCH_HOME") or user_data_path("colorsearch")).expanduser().absolute()


def configure_environment() -> None:
    """Set what must be in the environment before Django, NumPy and numba are imported."""
    os.environ["DJANGO_SETTINGS_MODULE"] = "colorsearch.settings"
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # Parallelism comes from processes and request threads.
    os.environ["NUMBA_CACHE_DIR"] = os.environ["COLOR_TABLES_DIR"] = str(_get_jit_cache_directory())


def _get_jit_cache_directory() -> Path:
    """Return a cache directory keyed by the source, as numba misses a change to a callee in another file."""
    package = Path(__file__).parent
    directories = ("extraction", "indexfiles", "colorsearch/search", "colorsearch/products/recognition")
    sources = [path for directory in directories for path in sorted((package.parent / directory).rglob("*.py"))]
    name = f"{zlib.crc32(b''.join(map(Path.read_bytes, [*sources, package / 'search/color/engine/words.npz']))):08x}"
    default_parent = (package / "__pycache__" if os.access(package, os.W_OK) else get_home()) / "compiled"
    parent = Path(os.environ.get("NUMBA_CACHE_DIR") or default_parent)
    return parent if parent.name == name else parent / name  # A child process inherits the full path.
