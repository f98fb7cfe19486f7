"""Fixtures for the import tests."""

from pathlib import Path

import pytest
from django.test import override_settings

from colorsearch.imports import lifecycle
from tests.helpers.imports import run_worker


@pytest.fixture(autouse=True)
def unshared_storage():
    """Index directories in place, even on PostgreSQL, where the test library defaults to shared storage."""
    with override_settings(SHARED_STORAGE=False):
        yield


@pytest.fixture
def ingest(library):
    """Return a function that imports paths to completion and returns the Import."""

    def run_import(*paths, **options):
        run = lifecycle.import_paths([Path(path) for path in paths], **options)
        run_worker()
        return run

    return run_import
