"""Settings are documented, checked at start, and safe behind a proxy."""

import re
import runpy
import subprocess
import sys

import pytest
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from colorsearch import environment
from colorsearch.search.match.engine.keypoint_policies import POLICIES
from colorsearch.tasks import celery
from extraction.local.features import FEATURE_METHODS
from tests.helpers.live_server import ROOT, LiveSite

HEAVY_MODULES = {"django", "numpy", "numba", "celery", "PIL", "cv2", "pydantic", "granian"}


@pytest.fixture
def load_settings(monkeypatch):
    def run_settings_module(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        return runpy.run_path(str(ROOT / "colorsearch/settings.py"))

    return run_settings_module


def test_documented_settings_are_exactly_those_that_are_read():
    documented = set(re.findall(r"^\| `([A-Z_]+)`", (ROOT / "docs/settings.md").read_text(), re.MULTILINE))

    assert {name for name in documented if not name.startswith(("AWS_", "NUMBA_"))} == environment.KNOWN_NAMES


def test_redis_over_tls_checks_the_certificate(monkeypatch):
    monkeypatch.setattr(settings, "BROKER_URL", "rediss://localhost:6379/0")

    connection = celery.get_celery_app.__wrapped__().connection_for_write()

    assert connection.ssl == {"ssl_cert_reqs": "required", "ssl_check_hostname": True}


def test_setting_choices_match_the_implemented_methods_and_policies():
    assert (set(settings.FEATURE_METHODS), set(settings.KEYPOINT_POLICIES)) == (
        set(FEATURE_METHODS),
        {"balanced", *POLICIES},
    )


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("DATABASE_URL", "mysql://user:hunter2@host/name"),
        ("DATABASE_URL", "postgresql://user:hunter2@host:port/name"),
        ("CELERY_BROKER_URL", "localhost:6379"),
        ("COLORSEARCH_STORAGE", "photos"),
        ("COLORSEARCH_STORAGE", "s3://"),
        ("COLORSEARCH_SITE_URL", "photos.example.com"),
        ("COLORSEARCH_SITE_URL", "https://example.com/photos"),
        ("COLORSEARCH_SITE_URL", "https://a.example, http://b.example"),
        ("COLORSEARCH_SECRET_KEY", "hunter2"),
        ("COLORSEARCH_WORKERS", "0"),
        ("COLORSEARCH_PHOTO_TIMEOUT", "5m"),
        ("COLORSEARCH_FEATURES", "orb"),
        ("COLORSEARCH_MEMORABILITY_MODEL", "/no/such/file"),
    ],
)
def test_invalid_value_is_rejected_by_name_without_leaking_the_password(load_settings, name, value):
    with pytest.raises(ImproperlyConfigured, match=name) as error_info:
        load_settings(**{name: value})

    assert "hunter2" not in str(error_info.value)


def test_misspelled_setting_gets_a_suggestion(monkeypatch):
    monkeypatch.setenv("COLORSEARCH_WORKER", "3")

    assert [warning.split()[-1] for warning in environment.iter_unknown_name_warnings()] == ["COLORSEARCH_WORKERS."]


@pytest.mark.parametrize(
    ("url", "exposed"), [("", False), ("http://localhost:9000, http://[::1]", False), ("HTTP://Studio.lan:8000/", True)]
)
def test_non_loopback_host_name_enables_rate_limits(load_settings, url, exposed):
    assert load_settings(COLORSEARCH_SITE_URL=url)["EXPOSED"] is exposed


def test_djangos_deployment_checks_pass_behind_an_https_proxy():
    site = LiveSite(settings.HOME, COLORSEARCH_SITE_URL="https://photos.example.com")

    assert "no issues" in site.run_command("check", "--deploy", "--fail-level", "WARNING").stdout


def test_invalid_setting_exits_with_a_one_line_error(tmp_path):
    result = LiveSite(tmp_path, COLORSEARCH_WORKERS="many").run_command("serve", check=False)

    assert (result.returncode, len(result.stderr.splitlines())) == (1, 1)


def test_help_imports_no_heavy_module():
    command = [sys.executable, "-X", "importtime", "-m", "colorsearch", "--help"]
    result = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, check=True)

    assert "reindex" in result.stdout
    assert not HEAVY_MODULES & {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}


def test_old_sqlite_is_rejected_with_the_minimum_version(tmp_path):
    script = "import sqlite3; sqlite3.dbapi2.sqlite_version_info = (3, 34, 1); from colorsearch.cli import main; main()"
    command = [sys.executable, "-c", script, "tags"]

    result = subprocess.run(command, env=LiveSite(tmp_path).environment, capture_output=True, text=True)

    assert result.stderr == "Error: The database cannot be used: SQLite 3.37 or later is required (found 3.34.1).\n"


def test_failed_thread_ends_its_process():
    script = "from colorsearch.tasks.supervisor import start_thread; start_thread(divmod, 1, 0).join(); print('alive')"

    result = subprocess.run([sys.executable, "-c", script], cwd=ROOT, capture_output=True, text=True)

    assert (result.returncode, result.stdout) == (1, "")
    assert "Thread divmod failed" in result.stderr
    assert "ZeroDivisionError" in result.stderr
