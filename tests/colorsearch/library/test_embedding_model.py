"""Installation of the embedding model from a local mock hub."""

import os
import subprocess
import sys

import pytest
from django.test import override_settings

from colorsearch.library import embedding_model
from extraction.embedding import installer
from extraction.embedding.source import DEFAULT_MODEL, EXIT_PERMANENT_FAILURE, InstallState, resolve_model_source
from tests.helpers.embedding_model import SMALL_MODEL, make_small_model_files, serve_mock_hub
from tests.helpers.images import make_stripes
from tests.helpers.live_server import LiveSite

WRONG_FILES = dict.fromkeys(["config.json", "tokenizer.model", "model.safetensors"], b"not the model")


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache"


def run_installer(environment, name=DEFAULT_MODEL):
    """Install model `name` in a subprocess with the extra variables `environment`, and return the exit code."""
    command = [sys.executable, "-m", "extraction.embedding.installer", name]
    return subprocess.run(command, env=os.environ | environment, check=False).returncode


def test_files_with_a_wrong_checksum_are_never_used(cache):
    with serve_mock_hub(WRONG_FILES, cache) as environment:
        assert run_installer(environment) == EXIT_PERMANENT_FAILURE

    assert "checksum" in resolve_model_source(DEFAULT_MODEL).read_state().error
    assert resolve_model_source(DEFAULT_MODEL).load_model() is None
    assert not list(cache.rglob("config.json"))


def test_installation_ignores_a_huge_timeout_and_deletes_partial_downloads(cache):
    own_file, other_file = (
        cache / f"hub/models--{name.replace('/', '--')}/blobs/0123.abcd.incomplete"
        for name in (SMALL_MODEL, "other/model")
    )
    for path in (own_file, other_file):
        path.parent.mkdir(parents=True)
        path.write_bytes(b"partial")

    with serve_mock_hub(make_small_model_files(), cache) as environment:
        assert run_installer(environment | {"HF_HUB_ETAG_TIMEOUT": "1500000000"}, SMALL_MODEL) == 0

    assert resolve_model_source(SMALL_MODEL).is_ready()
    assert list(cache.rglob("*.incomplete")) == [other_file]


def test_two_progress_bars_of_one_file_count_once(cache, monkeypatch):
    monkeypatch.setattr(installer, "PROGRESS_INTERVAL_SECONDS", 0)
    source = resolve_model_source(SMALL_MODEL)
    progress_class = installer.build_progress_class(source, 100, 1000)
    received_bar, written_bar = progress_class(total=900), progress_class(total=900)

    with source.get_lock():
        received_bar.update(300)
        written_bar.update(200)

        assert source.read_state() == InstallState("downloading", 400, 1000)


def test_nothing_is_downloaded_without_enough_disk_space(cache):
    with serve_mock_hub(WRONG_FILES, cache, declared_size=10**15) as environment:
        run_installer(environment)

    assert "GB free" in resolve_model_source(DEFAULT_MODEL).read_state().error
    assert not list(cache.rglob("*.safetensors"))


def test_ingest_finishes_without_the_model_and_a_later_run_adds_embeddings(tmp_path, cache):
    (tmp_path / "photos").mkdir()
    make_stripes("red").save(tmp_path / "photos" / "poppy.png")

    with serve_mock_hub({}, cache) as environment:
        site = LiveSite(tmp_path / "home", COLORSEARCH_MODEL=SMALL_MODEL, **environment)
        failed_process = site.run_command("ingest", tmp_path / "photos")
    assert "could not be installed, as the model hub" in failed_process.stdout + failed_process.stderr

    with serve_mock_hub(make_small_model_files(), cache) as environment:
        site = LiveSite(tmp_path / "home", COLORSEARCH_MODEL=SMALL_MODEL, **environment)
        successful_process = site.run_command("ingest", tmp_path / "photos")
    assert "Downloading" in successful_process.stderr or "is ready" in successful_process.stderr
    assert "could not" not in successful_process.stdout + successful_process.stderr
    assert list((site.home / "indexes" / "content").glob("*.segment"))


def test_missing_model_is_reported_to_visitors_and_staff_and_blocks_nothing(library, client, staff_client, cache):
    with override_settings(MODEL=f"{SMALL_MODEL}-absent"):
        source = embedding_model.get_source()
        library.add_photos(make_stripes("red"), index="all", title="Poppy field")
        with source.get_lock():
            source.write_state(InstallState("downloading", 400, 1000))
            assert client.get("/api/v1/status").json()["pending"] == 1
            assert "(40%)" in staff_client.get("/admin/").text

        source.write_state(InstallState("failed", error="it needs 2.6 GB free in /srv/cache"))

        status, response = (
            client.get("/api/v1/status?details=true").json(),
            client.get("/api/v1/search/color?about=poppy"),
        )
        assert (status["pending"], status["model"]["state"]) == (0, "failed")
        assert [result["partial"] for result in response.json()["results"]] == [False]
        assert "could not be installed" in response.json()["notice"]
        assert "/srv/cache" in staff_client.get("/admin/").text
        assert "/srv/cache" not in f"{status} {response.text}"
