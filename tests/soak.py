"""`python -m tests.soak`: kill -9 workers and servers during imports and downloads, then verify every photo."""

import fnmatch
import io
import json
import random
import shutil
import signal
import tempfile
import time
import urllib.request
import zipfile
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress
from http.client import HTTPException
from itertools import takewhile
from pathlib import Path

import click
import numpy as np
import psutil
from PIL import Image

from tests.helpers import services
from tests.helpers.images import encode_image
from tests.helpers.live_server import LiveSite, find_free_port, find_processes, is_alive, wait_until

KILL_WEIGHTS = {"worker": 60, "web process": 28, "web server": 6, "everything": 6}  # In percent of kills.
UPLOADS_PER_KILL = FILES_PER_KILL = 3
KILLS_PER_RESTART = 10  # PostgreSQL and Redis are restarted alternately.
TIMEOUT_SECONDS = 1800
AUDIT_SCRIPT = """
import json
from colorsearch.indexing import stores
from colorsearch.library.models import Job
from colorsearch.library.stages import STAGES
steps = [step for step in stores.get_indexed_steps() if STAGES[step.stage] == "photo"]
indexed_ids = {step.name: sorted(stores.get_store(step).get_snapshot().get_photo_ids().tolist()) for step in steps}
print(json.dumps({"indexes": indexed_ids, "failed": list(Job.objects.values_list("photo", "error"))}))
"""


class SoakTest:
    def __init__(self, site, directory, seed, log):
        self.site, self.directory, self.log = site, directory, log
        self.random, self.pixel_rng = random.Random(seed), np.random.default_rng(seed)
        self.port, self.accepted_names, self.event_counts = find_free_port(), [], Counter()
        self.stop_requested = False
        site.url = f"http://127.0.0.1:{self.port}"
        self.token = site.create_token()

    def start_server(self):
        self.server = self.site.start_command(
            "serve", self.directory, "--port", self.port, stdout=self.log, stderr=self.log
        )

    def stop_server(self):
        self.server.terminate()
        self.server.wait()

    def make_jpeg(self):
        blocks = self.pixel_rng.integers(0, 256, (12, 16, 3), np.uint8)
        blocks[:3] = 128  # A grey band, so that one colour search matches every photo.
        return encode_image(Image.fromarray(blocks).resize((240, 180), Image.Resampling.NEAREST), "JPEG")

    def upload_with_retries(self, name, content):
        """Upload `content`, retrying until a response arrives. The server may therefore receive a photo twice."""

        def try_upload():
            with suppress(HTTPException, json.JSONDecodeError):
                return self.site.upload_photo(content, name, self.token)

        wait_until(try_upload, TIMEOUT_SECONDS)
        self.accepted_names.append(name)

    def add_file(self, name):
        content = self.make_jpeg()
        with (self.directory / name).open("wb", buffering=0) as file:  # Simulate a slow copy.
            file.write(content[:1000])
            time.sleep(0.05)
            file.write(content[1000:])
        self.accepted_names.append(name)

    def rename_file(self):
        """Rename a random file, possibly during its import. Do nothing with shared storage, which keeps names."""
        if "COLORSEARCH_STORAGE" not in self.site.settings:
            path = self.random.choice(sorted(self.directory.iterdir()))
            self.accepted_names.remove(path.name)
            self.accepted_names.append(path.rename(path.with_stem(f"{path.stem}r")).name)
            self.event_counts["renamed file"] += 1

    def download_zip(self):
        """Download a zip. A kill may truncate the response, but a complete response must hold valid images."""
        try:
            ids = [str(photo["id"]) for photo in self.site.get_json("/search/color?limit=8")["results"]]
            url = f"{self.site.url}/api/v1/download?ids={','.join(ids)}"
            with urllib.request.urlopen(url, timeout=180) as response:
                content = response.read()
        except OSError, HTTPException, json.JSONDecodeError:
            self.event_counts["download that was refused or cut off"] += 1
            return
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            for name in fnmatch.filter(archive.namelist(), "*.jpg"):
                Image.open(archive.open(name)).load()
        self.event_counts["whole download"] += 1

    def kill_random_process(self):
        """Kill a descendant of the server that this test started, or the server. Return False if none was found."""
        (process_type,) = self.random.choices(list(KILL_WEIGHTS), list(KILL_WEIGHTS.values()))
        if process_type == "everything":
            descendants = psutil.Process(self.server.pid).children(recursive=True)
            self.server.kill()
            self.server.wait()
            wait_until(lambda: not any(map(is_alive, descendants)))
            self.start_server()
        else:
            # Select the oldest process, because one that is still starting has no work in progress.
            target = min(find_processes(self.server, process_type), key=psutil.Process.create_time, default=None)
            if not target:
                return False
            target.kill()
        self.event_counts[f"kill -9 of {process_type}"] += 1
        return True

    def count_public_photos(self):
        with suppress(HTTPException):
            return self.site.get_json("/status")["photos"]

    def run_kill_loop(self, kill_count, restartable):
        # Compile the kernels now: later, every worker would be killed before it finished compiling.
        self.upload_with_retries("first.jpg", self.make_jpeg())
        wait_until(lambda: self.site.get_json("/status")["pending"] == 0, TIMEOUT_SECONDS)
        with ThreadPoolExecutor(3) as pool:
            futures = []
            for kill_index in takewhile(lambda _: not self.stop_requested, range(kill_count)):
                count_before = wait_until(self.count_public_photos, TIMEOUT_SECONDS)
                for index in range(FILES_PER_KILL):
                    self.add_file(f"file-{kill_index}-{index}.jpg")
                self.rename_file()
                for index in range(UPLOADS_PER_KILL):
                    name = f"upload-{kill_index}-{index}.jpg"
                    futures.append(pool.submit(self.upload_with_retries, name, self.make_jpeg()))
                # Kill during indexing: one photo has just become public, and the next is uploaded now.
                wait_until(lambda count=count_before: (self.count_public_photos() or 0) > count, TIMEOUT_SECONDS)
                futures.append(pool.submit(self.upload_with_retries, f"upload-{kill_index}-late.jpg", self.make_jpeg()))
                futures.append(pool.submit(self.download_zip))
                time.sleep(self.random.uniform(0, 0.3))
                wait_until(self.kill_random_process)
                if restartable and kill_index % KILLS_PER_RESTART == KILLS_PER_RESTART // 2:
                    service = restartable[kill_index // KILLS_PER_RESTART % len(restartable)]
                    service.restart()
                    self.event_counts[f"crash of {type(service).__name__}"] += 1
                click.echo(f"{kill_index + 1} kills, {len(self.accepted_names)} photos accepted", err=True)
            for future in futures:
                future.result()

    def search_all_pages(self, query):
        photos, cursor = [], ""
        while cursor is not None:
            page = self.site.get_json(f"/search/color?{query}&limit=200&cursor={cursor}")
            photos, cursor = photos + page["results"], page["next"]
        return photos

    def verify_library(self):
        """Assert that each accepted photo is indexed exactly once. There is no restart, so this tests the watcher."""
        wait_until(lambda: self.count_public_photos() == len(self.accepted_names), TIMEOUT_SECONDS)
        expected_names = sorted(self.accepted_names)  # These appear once the last rename is imported.
        wait_until(
            lambda: sorted(photo["filename"] for photo in self.search_all_pages("")) == expected_names, TIMEOUT_SECONDS
        )
        wait_until(lambda: self.site.get_json("/status")["pending"] == 0, TIMEOUT_SECONDS)
        audit = json.loads(self.site.run_command("shell", "-v0", "-c", AUDIT_SCRIPT).stdout)
        assert not audit["failed"], audit["failed"]
        all_photos = self.search_all_pages("")
        for photos in (all_photos, self.search_all_pages("c=808080")):
            assert sorted(photo["filename"] for photo in photos) == sorted(self.accepted_names)
        for name, ids in audit["indexes"].items():
            assert ids == sorted(photo["id"] for photo in all_photos), name
        if "content" in audit["indexes"]:
            assert self.site.get_json("/search/color?about=coloured+squares")["results"]
        assert self.event_counts["whole download"]
        self.site.run_command("verify")


@click.command(help=__doc__)
@click.argument("setup", type=click.Choice(["embedded", "services"]))
@click.option("--kills", "kill_count", default=100, show_default=True)
@click.option("--seed", default=0, show_default=True)
def main(setup, kill_count, seed):
    temp_directory = Path(tempfile.mkdtemp(prefix="colorsearch-soak-"))
    click.echo(f"The library and its log are in {temp_directory}, which is kept if the soak fails.", err=True)
    (temp_directory / "photos").mkdir()
    with ExitStack() as stack:
        settings, restartable = {"COLORSEARCH_WORKERS": "2", "COLORSEARCH_WEB_PROCESSES": "2"}, []
        if setup == "services":
            server_classes = (services.PostgreSQL, services.Redis, services.S3)
            *restartable, s3 = (
                stack.enter_context(services.run_service(server_class)) for server_class in server_classes
            )
            settings |= restartable[0].create_database() | restartable[1].create_broker() | s3.create_bucket()
        log = stack.enter_context((temp_directory / "log").open("ab"))
        soak = SoakTest(LiveSite(temp_directory / "home", **settings), temp_directory / "photos", seed, log)
        soak.start_server()
        stack.callback(soak.stop_server)
        signal.signal(signal.SIGTERM, lambda *_: setattr(soak, "stop_requested", True))  # Skip to verification.
        soak.run_kill_loop(kill_count, restartable)
        soak.verify_library()
    shutil.rmtree(temp_directory)
    click.echo("\n".join(f"{count} x {event}" for event, count in sorted(soak.event_counts.items())))
    photo_count = len(soak.accepted_names)
    click.echo(f"All {photo_count} accepted photos are searchable exactly once, and the library is sound.")


if __name__ == "__main__":
    main()
