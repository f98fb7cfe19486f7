"""Starting the web server, and finding its address."""

import os
import shutil
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager

from click import ClickException
from django.conf import settings

from colorsearch.core.timing import METRICS_DIRECTORY_VARIABLE
from colorsearch.tasks.supervisor import build_python_command, supervise_commands


@contextmanager
def run_web_server(host: str, port: int, processes: int) -> Iterator[None]:
    """Keep the web server running during a block."""
    # Not in the system's temporary directory, which is cleaned periodically. A killed server's files are stale.
    run_directory = settings.HOME / "run" / f"{host}-{port}"
    shutil.rmtree(run_directory, ignore_errors=True)
    run_directory.mkdir(parents=True)
    os.environ[METRICS_DIRECTORY_VARIABLE] = str(run_directory)
    try:
        with supervise_commands([build_python_command("colorsearch.server.web_server", host, port, processes)]):
            yield
    finally:
        shutil.rmtree(run_directory, ignore_errors=True)


def resolve_free_address(host: str, port: int) -> tuple[str, int]:
    """Return the numeric address to bind. Fail if it is in use, as two granian servers would silently share it."""
    try:
        family, *_, address = min(socket.getaddrinfo(host, port, type=socket.SOCK_STREAM))  # IPv4 first.
        with socket.create_server(address, family=family) as listener:
            return listener.getsockname()[:2]
    except OSError as error:
        reason = (error.strerror or str(error)).partition(" (")[0]
        advice = "Choose another with --port or --host."
        raise ClickException(f"Cannot listen on port {port} of {host}: {reason}. {advice}") from error


def wait_for_url(host: str, port: int) -> str:
    """Wait until the server accepts connections, and return its URL."""
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    while True:
        try:
            socket.create_connection((host, port)).close()
        except OSError:
            time.sleep(0.05)
        else:
            return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"
