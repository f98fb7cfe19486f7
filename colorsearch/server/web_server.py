"""The web server's own process: granian, which starts the web processes."""

import multiprocessing
import os
import resource
import sys
from pkgutil import resolve_name
from typing import Any

from granian import Granian
from granian.constants import HTTPModes, Interfaces
from granian.http import HTTP1Settings
from granian.log import LogLevels

from colorsearch.tasks.supervisor import GRACE_SECONDS, exit_with_parent, exit_with_supervisor

APPLICATION = "colorsearch.wsgi:application"
MAX_OPEN_FILES = 10_240  # A download takes two descriptors, and the usual soft limit is 1,024 or 256.
# By default glibc raises its mmap threshold above Pillow's 16 MB blocks, and keeps freed ones in each thread's arena.
MALLOC_SETTINGS = {"MALLOC_MMAP_THRESHOLD_": "8388608", "MALLOC_TRIM_THRESHOLD_": "16777216", "MALLOC_ARENA_MAX": "4"}


def load_application() -> Any:
    exit_with_parent(multiprocessing.parent_process().pid)  # type: ignore[union-attr,arg-type]
    application = resolve_name(APPLICATION)
    from colorsearch.server.asgi_adapter import AsgiAdapter  # It needs Django to be set up.

    return AsgiAdapter(application)


def main(host: str, port: str, processes: str) -> None:
    exit_with_supervisor()
    os.environ.update(MALLOC_SETTINGS | os.environ)
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft_limit, min(hard_limit, MAX_OPEN_FILES)), hard_limit))
    Granian(
        APPLICATION,
        address=host,
        port=int(port),
        interface=Interfaces.ASGINL,
        http=HTTPModes.http1,
        http1_settings=HTTP1Settings(max_buffer_size=128 * 1024),  # For each connection. It also limits the headers.
        websockets=False,
        workers=int(processes),
        backlog=4096,
        respawn_failed_workers=True,
        respawn_interval=0.5,
        workers_kill_timeout=GRACE_SECONDS - 2,
        log_level=LogLevels.error,
    ).serve(target_loader=load_application, wrap_loader=False)


if __name__ == "__main__":
    main(*sys.argv[1:])
