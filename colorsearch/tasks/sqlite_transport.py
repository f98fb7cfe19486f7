"""A Celery transport for one machine: a SQLite file that holds the messages not yet delivered."""

import sqlite3
from contextlib import closing
from queue import Empty
from typing import Any

from django.conf import settings
from kombu.transport import virtual
from kombu.utils.json import dumps, loads

MAX_QUEUED_MESSAGES = 64  # Messages are identical, so more would add nothing while no worker runs.


def _execute_sql(statement: str, *parameters: Any) -> list[tuple]:
    path = settings.HOME / "broker.sqlite3"
    try:
        with closing(sqlite3.connect(path, timeout=30, isolation_level=None)) as database:
            database.execute("PRAGMA synchronous=OFF")
            database.execute("CREATE TABLE IF NOT EXISTS message (queue TEXT, body TEXT)")
            return database.execute(statement, parameters).fetchall()
    except sqlite3.DatabaseError as error:
        if error.sqlite_errorcode & 0xFF in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
            # It is never synced, so a power failure may corrupt it. It holds only wake-ups.
            path.unlink(missing_ok=True)
        raise


class Channel(virtual.Channel):
    def _put(self, queue: str, message: dict, **_: Any) -> None:
        if self._size(queue) < MAX_QUEUED_MESSAGES:
            _execute_sql("INSERT INTO message VALUES (?, ?)", queue, dumps(message))

    def _get(self, queue: str, timeout: float | None = None) -> dict:
        """Pop the oldest message. Two workers may get the same one, which is harmless."""
        for row, body in _execute_sql("SELECT rowid, body FROM message WHERE queue = ? ORDER BY rowid LIMIT 1", queue):
            _execute_sql("DELETE FROM message WHERE rowid = ?", row)
            return loads(body)
        raise Empty

    def _size(self, queue: str) -> int:
        return _execute_sql("SELECT count(*) FROM message WHERE queue = ?", queue)[0][0]

    def _purge(self, queue: str) -> int:
        size = self._size(queue)
        _execute_sql("DELETE FROM message WHERE queue = ?", queue)
        return size


class Transport(virtual.Transport):
    Channel = Channel
    polling_interval = 0.1
    driver_type = "sql"
    driver_name = "sqlite"
    connection_errors = (*virtual.Transport.connection_errors, sqlite3.Error)  # type: ignore[assignment]
