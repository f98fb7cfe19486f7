"""The concurrency limit on all expensive work in a web process. A slot is never held while a client sends or reads."""

import bisect
import itertools
import logging
import multiprocessing
import threading
from collections import Counter
from collections.abc import Callable, Hashable, Iterator
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum

from django.conf import settings
from django.db import close_old_connections
from django.http import HttpRequest

from colorsearch.bootstrap import start_django
from colorsearch.core.rate_limit import TooManyRequestsError, get_client_ip
from colorsearch.library.models import Photo
from extraction.decoding import UnreadableImageError

CAPACITY = 5  # In Cost units: two images and one light task, but never two large images.
MAX_TASKS = 128  # Running or queued. Each occupies a thread.
QUEUE_TIMEOUT_SECONDS = 60
RETRY_AFTER_SECONDS = 10
LARGE_IMAGE_PIXELS = 50_000_000
MAX_IN_PROCESS_PIXELS = 100_000_000  # Two decoded copies take 800 MB.

logger = logging.getLogger(__name__)


class Cost(IntEnum):
    """The units of `CAPACITY` that a task holds."""

    LIGHT = 1
    IMAGE = 2
    LARGE_IMAGE = 3


class Limiter:
    """A weighted semaphore with a bounded, fair queue.

    A task is queued by the number of tasks that its flow already has, so a flow's backlog does not delay other flows.
    A flow may have only as many tasks as the queue has free entries, so it cannot fill more than half of the queue.
    """

    def __init__(self, capacity: int, max_tasks: int) -> None:
        self._free_units, self._max_tasks = capacity, max_tasks
        self._task_counts: Counter[Hashable] = Counter()
        self._queue: list[tuple[int, int]] = []  # (backlog of the flow, sequence number), sorted.
        self._sequence = itertools.count()
        self._condition = threading.Condition()

    @property
    def queue_length(self) -> int:
        return len(self._queue)

    @contextmanager
    def acquire(self, flow: Hashable, units: int, timeout: float | None) -> Iterator[None]:
        """Hold `units` during a block. With a `timeout`, raise TooManyRequestsError after it or on a full queue."""
        with self._condition:
            backlog = self._task_counts[flow]
            is_full = backlog >= self._max_tasks - self._task_counts.total()
            if (is_full and timeout is not None) or not self._wait_for_units(flow, units, timeout):
                raise TooManyRequestsError("The server is busy. Try again shortly.", RETRY_AFTER_SECONDS)
            self._free_units -= units
        try:
            yield
        finally:
            with self._condition:
                self._free_units += units
                self._task_counts -= Counter([flow])
                self._condition.notify_all()

    def _wait_for_units(self, flow: Hashable, units: int, timeout: float | None) -> bool:
        entry = self._task_counts[flow], next(self._sequence)
        bisect.insort(self._queue, entry)
        self._task_counts[flow] += 1
        acquired = self._condition.wait_for(lambda: self._queue[0] == entry and self._free_units >= units, timeout)
        self._queue.remove(entry)
        if not acquired:
            self._task_counts -= Counter([flow])
        self._condition.notify_all()
        return acquired


_limiter = Limiter(CAPACITY, MAX_TASKS)


def acquire_slot(request: HttpRequest, action: str, cost: Cost, *, may_reject: bool = True) -> AbstractContextManager:
    """Return a context manager that waits for a slot. Each client's `action` is one flow. Slots must not be nested."""
    release_database_connection()
    return _limiter.acquire((get_client_ip(request), action), cost, QUEUE_TIMEOUT_SECONDS if may_reject else None)


def estimate_decoding_cost(photo: Photo) -> Cost:
    return Cost.LARGE_IMAGE if photo.width * photo.height > LARGE_IMAGE_PIXELS else Cost.IMAGE


def run_rendering[Result](photo: Photo, render: Callable[[], Result]) -> Result:
    """Call the picklable `render`. For a huge photo use a child process, so that this one cannot run out of memory."""
    if photo.width * photo.height <= MAX_IN_PROCESS_PIXELS:
        return render()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn"), start_django) as executor:
        try:
            return executor.submit(render).result()
        except BrokenProcessPool as error:
            logger.error("The process that rendered photo %d was killed, probably for lack of memory.", photo.id)
            raise UnreadableImageError("There is not enough memory to decode the image.") from error


def release_database_connection() -> None:
    """Return this thread's PostgreSQL connection to the pool, before a wait for a slot or for the client."""
    if settings.DATABASE_URL:
        close_old_connections()
