"""Run the WSGI application under an ASGI server, so that no worker thread ever waits for a client.

A WSGI server blocks a thread on each slow client, and granian's has no timeout for that. Here the event loop receives
the whole request body before the application runs, and requests each response chunk once the previous one is sent.
Django's and asgiref's ASGI handlers store a body of any size before a middleware can reject it.
"""

import asyncio
import tempfile
import time
from collections.abc import Awaitable, Callable, Iterable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import suppress
from typing import IO, Any, NamedTuple
from urllib.parse import unquote
from wsgiref.types import WSGIApplication
from wsgiref.util import FileWrapper

from django.db import connections

from colorsearch.core import admission, limiter

THREAD_COUNT = limiter.MAX_TASKS + 32  # With the limiter's queue full, 32 remain for cheap requests.
CHUNK_BYTES = 64 * 1024
RECEIVE_TIMEOUT_SECONDS = 60
MIN_UPLOAD_BYTES_PER_SECOND = 2000  # On average, not counting the first RECEIVE_TIMEOUT_SECONDS.
SEND_TIMEOUT_SECONDS = 300

type Receive = Callable[[], Awaitable[dict]]
type Send = Callable[[dict], Awaitable[None]]


class Response(NamedTuple):
    status: int
    headers: list[tuple[bytes, bytes]]
    body: Iterable[bytes]


class AsgiAdapter:
    def __init__(self, application: WSGIApplication) -> None:
        self._application = application
        self._pool = ThreadPoolExecutor(THREAD_COUNT, "request")

    async def __call__(self, scope: dict, receive: Receive, send: Send) -> None:
        with tempfile.SpooledTemporaryFile(CHUNK_BYTES) as body:
            response = await self._handle_request(_build_environ(scope, body), receive)
            await send({"type": "http.response.start", "status": response.status, "headers": response.headers})
            if isinstance(response.body, list):
                await send({"type": "http.response.body", "body": b"".join(response.body)})
            elif isinstance(response.body, FileWrapper):
                await _stream_body(response.body, self._pool, receive, send)
            else:
                # A generator may keep a database cursor between chunks, and connections belong to a thread.
                executor = ThreadPoolExecutor(1, "stream")
                try:
                    await _stream_body(response.body, executor, receive, send)
                finally:
                    executor.submit(connections.close_all)
                    executor.shutdown(wait=False)

    async def _handle_request(self, environ: dict, receive: Receive) -> Response:
        length = int(environ.get("CONTENT_LENGTH", 0))  # The server has validated it.
        if length > admission.MAX_SMALL_BODY_BYTES:
            response = await _run_in_executor(self._pool, self._call_application, environ | {admission.PREFLIGHT: True})
            if response.status != 100:
                return response
            environ[admission.PREFLIGHT_PASSED] = True
        try:
            await _receive_body(receive, length, environ["wsgi.input"])
        except OSError as error:
            environ[admission.BODY_ERROR] = error
        return await _run_in_executor(self._pool, self._call_application, environ)

    def _call_application(self, environ: dict) -> Response:
        arguments: list[Any] = []
        body = self._application(environ, lambda *values: arguments.extend(values))  # type: ignore[arg-type]
        status, headers = arguments
        encoded_headers = [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]
        return Response(int(status[:3]), encoded_headers, body)


def _build_environ(scope: dict, body: IO[bytes]) -> dict:
    environ = {
        "REQUEST_METHOD": scope["method"],
        "PATH_INFO": unquote(scope["raw_path"].decode("latin-1"), "latin-1"),
        "QUERY_STRING": scope["query_string"].decode("latin-1"),
        "SERVER_NAME": scope["server"][0],
        "SERVER_PORT": str(scope["server"][1]),
        "REMOTE_ADDR": scope["client"][0],
        "wsgi.url_scheme": scope["scheme"],
        "wsgi.input": body,
        "wsgi.file_wrapper": lambda file, _block_size: FileWrapper(file, CHUNK_BYTES),
    }
    for name, value in scope["headers"]:
        if b"_" in name:  # X_Forwarded_For would be indistinguishable from the proxy's X-Forwarded-For.
            continue
        key, text = name.decode("latin-1").upper().replace("-", "_"), value.decode("latin-1")
        if key in ("CONTENT_LENGTH", "CONTENT_TYPE"):
            environ[key] = text
        else:
            key, separator = f"HTTP_{key}", "; " if key == "COOKIE" else ","
            environ[key] = f"{environ[key]}{separator}{text}" if key in environ else text
    return environ


async def _receive_body(receive: Receive, length: int, body: IO[bytes]) -> None:
    """Write `length` bytes to `body`. Raise TimeoutError on a stall, and ConnectionError on a disconnect."""
    start = time.monotonic()
    while body.tell() < length:
        lag = max(0, time.monotonic() - start - body.tell() / MIN_UPLOAD_BYTES_PER_SECOND)
        async with asyncio.timeout(RECEIVE_TIMEOUT_SECONDS - lag):
            message = await receive()
        if chunk := message.get("body"):
            await asyncio.to_thread(body.write, chunk)
        if not message.get("more_body") and body.tell() < length:
            raise ConnectionResetError(f"The client sent {body.tell()} of {length} bytes.")
    body.seek(0)


async def _stream_body(body: Any, executor: Executor, receive: Receive, send: Send) -> None:
    """Send and close `body`. After any failure the final message is omitted, so the server aborts the connection."""
    disconnect = asyncio.create_task(_wait_for_disconnect(receive))  # `send` does not report one.
    try:
        chunks: Iterator[bytes] = iter(body)
        with suppress(TimeoutError, ConnectionAbortedError):
            while not disconnect.done():
                chunk = await _run_in_executor(executor, next, chunks, None)
                async with asyncio.timeout(SEND_TIMEOUT_SECONDS):
                    await send({"type": "http.response.body", "body": chunk or b"", "more_body": chunk is not None})
                if chunk is None:
                    break
    finally:
        disconnect.cancel()
        await _run_in_executor(executor, body.close)


async def _wait_for_disconnect(receive: Receive) -> None:
    while (await receive())["type"] != "http.disconnect":
        pass


def _run_in_executor[Result](executor: Executor, function: Callable[..., Result], *arguments: Any) -> Awaitable[Result]:
    return asyncio.get_running_loop().run_in_executor(executor, function, *arguments)
