"""Shared fixtures. Each test process has its own real library in a temporary home directory."""

import io
import os
import shutil
import tempfile
import threading
from contextlib import ExitStack

import pytest
from hypothesis import settings

from colorsearch import bootstrap

for name in list(os.environ):  # Never use the developer's own library or cloud account.
    if name.startswith(("COLORSEARCH_", "DATABASE_URL", "CELERY_", "AWS_")):
        del os.environ[name]
os.environ["COLORSEARCH_MODEL"] = "off"  # Tests that need the model enable it with a fixture.
os.environ |= {"AWS_EC2_METADATA_DISABLED": "true", "AWS_CONFIG_FILE": os.devnull}
HOME = os.environ["COLORSEARCH_HOME"] = tempfile.mkdtemp(prefix="colorsearch-tests-")
_session_stack = ExitStack()
if os.environ.get("TESTS_ON_POSTGRESQL"):  # Slower, and valid only for tests that start no subprocess.
    from tests.helpers import services

    os.environ |= _session_stack.enter_context(services.run_service(services.PostgreSQL)).create_database()
bootstrap.open_library()

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def pytest_unconfigure():
    _session_stack.close()
    shutil.rmtree(HOME, ignore_errors=True)


class Library:
    """The test library. Worker code runs in this process; helpers/live_server.py starts real workers."""

    def add_photos(self, *images, index="color", **fields):
        """Add PIL images or encoded files as photos with `fields`, and return the photos in order.

        `index` selects the indexing to run: "color" (that stage only), "all" or None.
        """
        from colorsearch.indexing import pipeline
        from colorsearch.library import catalog
        from colorsearch.library.models import Photo
        from colorsearch.library.storage import originals
        from tests.helpers.images import encode_image

        contents = [image if isinstance(image, bytes) else encode_image(image) for image in images]
        photos = [
            Photo(**{"filename": f"{position}.png", **fields}, file=originals.store_original(io.BytesIO(content)))
            for position, content in enumerate(contents)
        ]
        catalog.add_photos(photos)
        while index and pipeline.index_batch("color"):
            pass
        if index == "all":
            self.run_pending_tasks()
        return list(Photo.objects.filter(id__in=[photo.id for photo in photos]).order_by("id"))

    def run_pending_tasks(self):
        """Run background tasks until none is due."""
        from colorsearch.server import worker

        while worker.process_next_batch():
            pass


@pytest.fixture
def library():
    """Empty the library's tables, indexes and storage, and return it."""
    from django.apps import apps
    from django.conf import settings
    from django.db import connection, transaction

    from colorsearch.indexing import stores
    from colorsearch.library import catalog
    from colorsearch.library.models import Change, Photo, Revision
    from colorsearch.library.storage import marker

    catalog.delete_photos(list(Photo.objects.values_list("id", flat=True)))
    with transaction.atomic(), connection.cursor() as cursor:
        for model in apps.get_models(include_auto_created=True):
            if model not in (Change, Revision) and model._meta.model_name not in ("permission", "contenttype"):
                cursor.execute(f"DELETE FROM {model._meta.db_table}")
    for step in stores.get_indexed_steps():
        store = stores.get_store(step)
        store.drop_invalid_segments()
        store.commit(delete=store.get_snapshot().get_photo_ids())
    shutil.rmtree(settings.HOME / "storage", ignore_errors=True)
    marker.claim_storage()
    return Library()


@pytest.fixture
def client(library):
    """Provide a test client for an anonymous user."""
    from django.test import Client

    return Client(SERVER_NAME="localhost")


@pytest.fixture
def staff_client(library):
    from django.contrib.auth.models import User
    from django.test import Client

    client = Client(SERVER_NAME="localhost")
    client.force_login(User.objects.create_superuser("staff"))
    return client


def _run_service(name):
    """Yield a running instance of the class `name` of helpers/services.py."""
    from tests.helpers import services

    try:
        with services.run_service(getattr(services, name)) as server:
            yield server
    except services.NotInstalledError as error:
        services.skip_or_fail_test(error)


@pytest.fixture(scope="session")
def postgresql():
    """Provide a private PostgreSQL server. Use it as `LiveSite(home, **postgresql.create_database())`."""
    yield from _run_service("PostgreSQL")


@pytest.fixture(scope="session")
def redis():
    """Provide a private Redis server. Use it as `LiveSite(home, **redis.create_broker())`."""
    yield from _run_service("Redis")


@pytest.fixture(scope="session")
def s3():
    """Provide a private S3 server. Use it as `LiveSite(home, **s3.create_bucket())`."""
    yield from _run_service("S3")


@pytest.fixture(scope="session")
def live_url():
    """Provide the URL of the site, served from a thread. It has no workers: call `library.run_pending_tasks()`."""
    from django.core.servers.basehttp import ThreadedWSGIServer, WSGIRequestHandler
    from django.core.wsgi import get_wsgi_application

    with ThreadedWSGIServer(("127.0.0.1", 0), WSGIRequestHandler) as server:
        server.set_app(get_wsgi_application())
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}"
        server.shutdown()
