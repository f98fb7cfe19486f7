"""Leases on rows of work, which have an `owner`, `attempts` and `due_at`. A dead worker's rows become due again."""

import threading
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from datetime import datetime, timedelta

from django.db import Error, connection
from django.db.models import F, QuerySet
from django.utils import timezone

from colorsearch.tasks.supervisor import start_thread

LEASE_SECONDS = 12  # Renewed while the worker lives.
MAX_ATTEMPTS = 5


def compute_deadline(seconds: float) -> datetime:
    return timezone.now() + timedelta(seconds=seconds)


def filter_due(rows: QuerySet) -> QuerySet:
    return rows.filter(due_at__lte=timezone.now())


def acquire_lease(rows: QuerySet) -> str:
    """Lease the already locked `rows` and return the owner token. Count the attempt now, as the work may crash us."""
    owner = uuid.uuid4().hex
    rows.update(owner=owner, attempts=F("attempts") + 1, due_at=compute_deadline(LEASE_SECONDS))
    return owner


@contextmanager
def keep_renewed(rows: QuerySet) -> Iterator[None]:
    """Renew the lease on `rows` periodically during a block."""
    finished = threading.Event()

    def renew_lease() -> None:
        while not finished.wait(LEASE_SECONDS / 4):
            with suppress(Error):  # If the lease expires, another worker does the work instead.
                rows.update(due_at=compute_deadline(LEASE_SECONDS))
            connection.close()

    start_thread(renew_lease)
    try:
        yield
    finally:
        finished.set()
