"""The S3 storage, during network failures."""

import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from colorsearch.library.storage.originals import StorageError
from colorsearch.library.storage.s3 import BucketStorage


class EmptyBodyHandler(BaseHTTPRequestHandler):
    """Announces an object, and sends none of it."""

    def do_GET(self):
        self.send_response(200)
        self.send_header("Content-Length", "1000")
        self.end_headers()

    do_HEAD = do_GET  # noqa: N815


class DeletedObjectHandler(EmptyBodyHandler):
    """Announces an object, which is deleted before the GET request."""

    def do_GET(self):
        self.send_response(404)
        self.end_headers()
        self.wfile.write(b"<Error><Code>NoSuchKey</Code></Error>")


@pytest.mark.parametrize(
    ("handler", "error", "message"),
    [(EmptyBodyHandler, StorageError, "Max Retries"), (DeletedObjectHandler, FileNotFoundError, "originals")],
)
def test_a_repeatedly_truncated_download_is_an_outage_but_a_deleted_file_is_not(handler, error, message):
    with HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}"
        storage = BucketStorage(bucket_name="photos", endpoint_url=address, access_key="test", secret_key="test")
        try:
            with pytest.raises(error, match=message):
                storage.open("originals/1")
        finally:
            server.shutdown()
