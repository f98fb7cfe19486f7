"""The Celery worker, and the functions with which commands start workers and wait for them."""

import logging
import os
import socket
import sys
import threading
import time
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from click import ClickException
from django.conf import settings
from django.db import InterfaceError, OperationalError, close_old_connections
from django.utils import timezone
from tqdm import tqdm

from colorsearch.indexing import cleanup, pipeline, repair, stores
from colorsearch.indexing.base import BackgroundTask, get_background_tasks
from colorsearch.indexing.tasks import process_urgent_batch
from colorsearch.library import bulk_edits, embedding_model, extraction_settings, jobs
from colorsearch.library.stages import STAGES
from colorsearch.library.transient_errors import is_outage
from colorsearch.tasks import celery
from colorsearch.tasks.celery import is_stopping
from colorsearch.tasks.supervisor import build_python_command, exit_with_supervisor, start_thread, supervise_commands

SWEEP_SECONDS = 1
TASK_RETRY_SECONDS = 30
OUTAGE_DELAY_SECONDS = 3  # After a database, storage or disk error.

logger = logging.getLogger(__name__)
_retry_times: dict[str, float] = {}
_drain_lock = threading.Lock()
_verified_settings: extraction_settings.ExtractionSettings | None = None  # At this process's last index check.


def process_next_batch(retry_times: dict[str, float] | None = None) -> bool:
    """Process one batch of the highest-priority work, colour first. Return True if there was any.

    `retry_times` holds, by name, the time before which a background task that failed is skipped.
    """
    retry_times = {} if retry_times is None else retry_times
    _, *later_stages = STAGES
    return (
        process_urgent_batch()
        or any(_run_task(task, retry_times) for task in get_background_tasks())
        or any(pipeline.index_batch(stage) for stage in later_stages)
        or merge_next_segments()
    )


def _run_task(task: BackgroundTask, retry_times: dict[str, float]) -> bool:
    """Run `task`, unless it has just failed: it must not block the work that comes after it."""
    try:
        return time.monotonic() >= retry_times.get(task.name, 0) and task.process_batch()
    except Exception as error:
        if not is_outage(error):
            retry_times[task.name] = time.monotonic() + TASK_RETRY_SECONDS
        raise


def count_pending() -> int:
    """Count the photos awaiting work: tasks before jobs, so that a photo moving between them is not missed."""
    return sum(task.count_pending() for task in get_background_tasks()) + jobs.count_pending_photos()


def merge_next_segments() -> bool:
    return any(stores.get_store(step).merge_segments() for step in stores.get_indexed_steps())


def drain_queue() -> None:
    """Process all due work. This is the only Celery task: the database is the queue, so delivery may repeat or fail."""
    global _verified_settings
    with _drain_lock:
        try:
            close_old_connections()
            while not is_stopping():
                if bulk_edits.process_batch():  # Before the repair, which can take minutes.
                    continue
                current_settings = extraction_settings.load_settings()
                repair.auto_repair_indexes(starting=current_settings != _verified_settings)
                _verified_settings = current_settings
                if not process_next_batch(_retry_times):
                    break
        except (OperationalError, InterfaceError, OSError) as error:
            logger.error("Work is held up: %s", " ".join(str(error).split()))
            time.sleep(OUTAGE_DELAY_SECONDS)


def run_worker() -> None:
    """Run one Celery worker in this process until it is stopped."""
    exit_with_supervisor()
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # Keep Celery's shutdown messages out of stdout.
    warnings.filterwarnings("ignore", "You're running the worker with superuser")  # That is about pickled messages.
    app = celery.get_celery_app()
    app.task(name=celery.DRAIN_TASK)(drain_queue)
    name = f"{os.getpid()}@{socket.gethostname()}"
    worker = app.Worker(
        pool="solo", hostname=name, quiet=True, without_mingle=True, without_gossip=True, without_heartbeat=True
    )
    # Celery has circular imports, which deadlock if two threads start them. So this thread loads both the worker and
    # the publisher before the sweep starts.
    celery.send_wakeup()
    start_thread(_poll_for_work, daemon=False)
    worker.start()


def _poll_for_work() -> None:
    """Poll for work, to recover from lost messages, expired leases and broker outages.

    Do not run this in a daemon thread: an interpreter that exits in the middle of a kernel aborts.
    """
    while not is_stopping():
        try:
            if not _drain_lock.locked() and not celery.send_wakeup():  # The consumer reports a broker that is down.
                drain_queue()
        except Exception:
            logger.exception("Work failed")
        threading.main_thread().join(SWEEP_SECONDS)


@contextmanager
def run_workers(count: int | None = None) -> Iterator[None]:
    """Keep `count` worker processes (default: settings.WORKERS) running during a block."""
    extraction_settings.store_environment()
    command = build_python_command("colorsearch", "worker", "--single")
    with (
        embedding_model.install_in_background(),
        supervise_commands([command] * (settings.WORKERS if count is None else count)),
    ):
        yield


def wait_until_done(get_blocking_error: Callable[[], str | None] = lambda: None) -> None:
    """Show progress until no work is pending. Raise ClickException if the workers are blocked, as by a full disk."""
    with tqdm(total=count_pending(), desc="Indexing", unit=" photos", disable=None) as progress:
        while remaining := count_pending():
            stalled = jobs.get_runnable().filter(attempts=0, due_at__gt=timezone.now()).exclude(error="").first()
            if reason := stalled.error if stalled else get_blocking_error():
                raise ClickException(f"{reason}. Nothing is lost: run the command again to go on.")
            progress.total = max(progress.total, progress.n + remaining)
            progress.update(progress.total - remaining - progress.n)
            time.sleep(0.2)
        progress.update(progress.total - progress.n)
    while cleanup.process_removals() or merge_next_segments():
        pass
