"""The Celery app, on Redis or on a SQLite file, and the wake-up message that is its only task."""

import threading
from functools import cache
from typing import TYPE_CHECKING

from django.conf import settings
from django.db import transaction

if TYPE_CHECKING:
    from celery import Celery

DRAIN_TASK = "colorsearch.drain"


@cache
def get_celery_app() -> Celery:
    from celery import Celery  # Most commands never send a message.

    app = Celery("colorsearch", fixups=[])
    app.conf.update(
        task_default_queue="colorsearch",
        task_ignore_result=True,
        task_publish_retry=False,  # A lost message only delays the work until the next poll.
        worker_prefetch_multiplier=1,
        worker_hijack_root_logger=False,
        worker_redirect_stdouts=False,
        broker_connection_retry_on_startup=True,
        broker_connection_max_retries=None,
    )
    if settings.BROKER_URL:
        options = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 10, "socket_keepalive": True}
        app.conf.update(broker_url=settings.BROKER_URL, broker_transport_options=options)
        if settings.BROKER_URL.lower().startswith("rediss:"):  # Otherwise any certificate, for any host, may pass.
            app.conf.broker_use_ssl = {"ssl_cert_reqs": "required", "ssl_check_hostname": True}
    else:
        app.conf.update(
            broker_url="embedded://localhost",
            broker_transport="colorsearch.tasks.sqlite_transport:Transport",
            worker_enable_remote_control=False,
        )
    return app


def wake_workers() -> None:
    """Send a wake-up message once the current transaction commits."""
    transaction.on_commit(send_wakeup, robust=True)


def send_wakeup() -> bool:
    """Return True if the broker accepted a wake-up message. Without one, workers poll every second."""
    from kombu.exceptions import OperationalError

    try:
        get_celery_app().send_task(DRAIN_TASK, ignore_result=True)
    except OperationalError:
        return False
    return True


def is_stopping() -> bool:
    from celery.worker import state

    return state.should_stop is not None or not threading.main_thread().is_alive()
