"""Send an input over each limit under a memory cap, and print the statuses as JSON. Run by test_exposure.py."""

import io
import json
import resource
import struct
import sys
import zipfile
import zlib
from pathlib import Path

import psutil
from django.test import Client

from colorsearch.bootstrap import open_library
from tests.helpers.images import encode_image, make_stripes

MEMORY_HEADROOM_BYTES = 200 * 1024**2  # Allocating the declared size of any input would need several times this.


def make_png_with_declared_size(width, height):
    small_png = encode_image(make_stripes("red"))
    header = b"IHDR" + struct.pack(">II", width, height) + small_png[24:29]
    return io.BytesIO(small_png[:12] + header + struct.pack(">I", zlib.crc32(header)) + small_png[33:])


def write_zip_bomb(path):
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("photo_53012345678.json", b" " * 1000)
        archive.writestr("picture.png", bytes(1000))
        for member in archive.filelist:
            member.file_size = 3 * 1024**3
    return path


def main(temp_directory):
    open_library()
    from django.contrib.auth.models import User

    from colorsearch.imports import lifecycle
    from colorsearch.imports import tasks as imports_tasks
    from colorsearch.library.models import Photo

    visitor, staff = Client(SERVER_NAME="localhost"), Client(SERVER_NAME="localhost")
    staff.force_login(User.objects.create_superuser("staff"))
    visitor.get("/api/v1/status")
    memory_limit = psutil.Process().memory_info().vms + MEMORY_HEADROOM_BYTES
    resource.setrlimit(resource.RLIMIT_AS, (memory_limit, memory_limit))

    search_url, content_type = "/api/v1/search", "application/json"
    responses = {
        f"pixels in {path}": client.post(path, {"image": make_png_with_declared_size(30_000, 30_000)})
        for client, path in [(visitor, f"{search_url}/{mode}") for mode in ("palette", "match", "look", "product")]
        + [(staff, "/api/v1/photos")]
    } | {
        "bytes": visitor.generic("POST", f"{search_url}/match", CONTENT_LENGTH=str(10**10)),
        "files": visitor.post(f"{search_url}/match", {"image": [io.BytesIO(b"x") for _ in range(500)]}),
        "features": visitor.post(f"{search_url}/match/compact", b"CSQ1" + bytes(5_000_000), "application/octet-stream"),
        "parameters": visitor.get(f"{search_url}/color?{'c=red&' * 5000}"),
        "colours": visitor.get(f"{search_url}/color?{'c=red&' * 9}"),
        "keywords": visitor.get(f"{search_url}/color?q={'a+' * 5000}"),
        "results": visitor.get(f"{search_url}/color?limit=1000000000"),
        "nesting": staff.patch("/api/v1/photos/1", "[" * 1_000_000, content_type),
        "JSON": staff.patch("/api/v1/photos/1", json.dumps({"title": "a" * 5_000_000}), content_type),
    }
    run = lifecycle.import_paths([write_zip_bomb(Path(temp_directory, "bomb.zip"))])
    imports_tasks.process_parts()
    statuses = {name: response.json()["message"] and response.status_code for name, response in responses.items()}
    print(json.dumps({"statuses": statuses, "zip": run.parts.get().error, "photos": Photo.objects.count()}))


if __name__ == "__main__":
    main(sys.argv[1])
