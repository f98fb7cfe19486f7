"""Run a complete installation in subprocesses: commands, a web server and Celery workers."""

import json
import os
import socket
import subprocess
import sys
import time
import urllib.request
from contextlib import ExitStack, contextmanager, suppress
from operator import itemgetter
from pathlib import Path
from urllib.error import HTTPError

import psutil
import urllib3

ROOT = Path(__file__).parents[2]
# Each additional process takes seconds to start.
SINGLE_PROCESS_ENV = {"COLORSEARCH_WORKERS": "1", "COLORSEARCH_WEB_PROCESSES": "1"}
# The command-line argument that identifies each process type.
PROCESS_MARKERS = {
    "worker": "--single",
    "web server": "colorsearch.server.web_server",
    "web process": "--multiprocessing-fork",
}
PERMANENT_STATUSES = (400, 401, 403, 405, 411, 413)
CREATE_TOKEN_SCRIPT = (
    "print(Token(user=User.objects.first() or User.objects.create_superuser('test'), name='test').issue_secret())"
)


def find_free_ports(count):
    with ExitStack() as listeners:
        return [listeners.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1] for _ in range(count)]


def find_free_port():
    return find_free_ports(1)[0]


def wait_until(condition, timeout_seconds=180):
    """Poll `condition` until it returns a true value, and return that. The timeout only ends a hung test.

    An OSError is retried, unless it is an HTTP status that the same request would always get.
    """
    deadline = time.monotonic() + timeout_seconds
    while True:
        result, last_error = None, None
        try:
            if result := condition():
                return result
        except OSError as error:
            if isinstance(error, HTTPError) and error.code in PERMANENT_STATUSES:
                raise
            last_error = error
        if time.monotonic() >= deadline:
            outcome = f"raised {last_error!r}" if last_error else f"returned {result!r}"
            raise AssertionError(f"Timed out after {timeout_seconds} s. The condition last {outcome}.") from last_error
        time.sleep(0.1)


def find_processes(server, process_type):
    """Return the running descendants of `server` that are of `process_type`, a key of `PROCESS_MARKERS`."""
    processes = []
    for process in psutil.Process(server.pid).children(recursive=True):
        with suppress(psutil.Error):
            if PROCESS_MARKERS[process_type] in process.cmdline():
                processes.append(process)
    return processes


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


class LiveSite:
    """An installation in the directory `home`, with extra `environment` variables."""

    def __init__(self, home, **environment):
        self.home, self.settings = Path(home), environment
        self.environment = (
            os.environ | SINGLE_PROCESS_ENV | {"COLORSEARCH_HOME": str(home), "PYTHONPATH": str(ROOT)} | environment
        )
        self.url = None
        self.server = None  # The server process, while `run_server` is active.

    def run_command(self, *arguments, check=True, **options):
        """Run `colorsearch` with `arguments` and return the completed process. If `check`, assert that it succeeded."""
        result = subprocess.run(
            self._build_command(arguments), env=self.environment, capture_output=True, text=True, **options
        )
        assert not check or result.returncode == 0, result.stdout + result.stderr
        return result

    def start_command(self, *arguments, **options):
        """Start `colorsearch` with `arguments` and return its `Popen`."""
        return subprocess.Popen(self._build_command(arguments), env=self.environment, **options)

    @contextmanager
    def run_server(self, *arguments, **options):
        """Run `colorsearch serve` on a free port for the duration of the block, and yield its process."""
        port = find_free_port()
        self.url = f"http://127.0.0.1:{port}"
        with self.start_command("serve", *arguments, "--port", port, **options) as server:
            try:
                wait_until(lambda: server.poll() is not None or urllib.request.urlopen(f"{self.url}/healthz"))
                assert server.poll() is None, f"The server exited with {server.returncode} during startup."
                self.server = server
                yield server
            finally:
                self.server = None
                server.terminate()

    def get_json(self, path):
        """GET the API `path` and return the decoded JSON."""
        # An AssertionError ends `wait_until` immediately, whereas a refused connection is retried.
        assert not self.server or self.server.poll() is None, f"The server exited with {self.server.returncode}."
        with urllib.request.urlopen(f"{self.url}/api/v1{path}", timeout=180) as response:
            return json.load(response)

    def create_token(self):
        return self.run_command("shell", "-v0", "-c", CREATE_TOKEN_SCRIPT).stdout.strip()

    def send_request(self, method, path, body, token, content_type="application/json"):
        """Send `body` (bytes, or a value to encode as JSON) to the API `path`, and return the decoded JSON."""
        content = body if isinstance(body, bytes) else json.dumps(body).encode()
        headers = {"Authorization": f"Bearer {token}", "Content-Type": content_type}
        request = urllib.request.Request(f"{self.url}/api/v1{path}", content, headers, method=method)
        with urllib.request.urlopen(request, timeout=120) as response:
            return json.loads(response.read() or "null")

    def upload_photo(self, content, name, token):
        body, content_type = urllib3.encode_multipart_formdata({"image": (name, content)})
        return self.send_request("POST", "/photos", body, token, content_type)

    def wait_for_public_photos(self, photo_count):
        """Wait until the site has `photo_count` public photos and no pending job."""
        wait_until(lambda: itemgetter("photos", "pending")(self.get_json("/status")) == (photo_count, 0))

    def _build_command(self, arguments):
        return [sys.executable, "-m", "colorsearch", *map(str, arguments)]
