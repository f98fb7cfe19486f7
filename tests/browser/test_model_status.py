"""The admin's status message for the image-text model."""

from django.test import override_settings
from playwright.sync_api import expect

from colorsearch.library import embedding_model
from extraction.embedding.source import InstallState
from tests.helpers.embedding_model import SMALL_MODEL


def test_admin_shows_download_progress_without_a_reload(staff_page, live_url, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    with override_settings(MODEL=f"{SMALL_MODEL}-shown"), (source := embedding_model.get_source()).get_lock():
        source.write_state(InstallState("downloading", 400, 1000))
        staff_page.goto(f"{live_url}/admin/")
        expect(staff_page.locator("#model-status")).to_contain_text("being downloaded (40%)")

        source.write_state(InstallState("failed", error="its download broke off"))

        expect(staff_page.locator("#model-status")).to_contain_text("its download broke off", timeout=60_000)
