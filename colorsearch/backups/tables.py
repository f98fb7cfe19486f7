"""Dump and load tables as JSON Lines, which are portable between SQLite and PostgreSQL."""

import base64
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import batched
from typing import IO, Any

import orjson
from django.apps.registry import Apps
from django.db import connection, models, transaction

from colorsearch.library.db_utils import SQL_BATCH_SIZE

# Host-specific or transient. Sessions are excluded so that a backup signs nobody in.
EXCLUDED_TABLES = {"library_publishedindex", "library_allowance", "django_session"}


def get_backup_models(apps: Apps) -> list[Any]:
    all_models = apps.get_models(include_auto_created=True)
    return [model for model in all_models if not model._meta.proxy and model._meta.db_table not in EXCLUDED_TABLES]


@contextmanager
def open_snapshot() -> Iterator[None]:
    """Make the block's reads see one snapshot of the database. Unlike `atomic`, this blocks no writer."""
    with connection.cursor() as cursor:
        cursor.execute("BEGIN" if connection.vendor == "sqlite" else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        cursor.execute("SELECT count(*) FROM django_migrations")  # The first read establishes the snapshot.
        try:
            yield
        finally:
            cursor.execute("ROLLBACK")


def dump_table(model: Any, file: IO[bytes]) -> Iterator[int]:
    """Write `model`'s table to `file`, yielding the row count of each batch."""
    names = [field.attname for field in model._meta.concrete_fields]
    file.write(_encode_line(names))
    for rows in batched(model._base_manager.order_by("pk").values_list(*names).iterator(), SQL_BATCH_SIZE):
        file.write(b"".join(map(_encode_line, rows)))
        yield len(rows)


def load_table(model: Any, file: IO[bytes]) -> None:
    """Insert the rows of `file` into `model`'s table with plain SQL, as saving a model would reset its timestamps."""
    fields = [model._meta.get_field(name) for name in orjson.loads(file.readline())]
    quote, database = connection.ops.quote_name, transaction.get_connection()
    columns, placeholders = ", ".join(quote(field.column) for field in fields), ", ".join(["%s"] * len(fields))
    with connection.cursor() as cursor:
        for lines in batched(file, SQL_BATCH_SIZE):
            pairs = (zip(fields, orjson.loads(line), strict=True) for line in lines)
            rows = [
                [field.get_db_prep_save(_to_python(field, value), database) for field, value in row] for row in pairs
            ]
            cursor.executemany(f"INSERT INTO {quote(model._meta.db_table)} ({columns}) VALUES ({placeholders})", rows)


def _encode_line(values: Any) -> bytes:
    """Return `values` as one line of JSON, with binary values in Base64."""
    return orjson.dumps(values, lambda binary: base64.b64encode(binary).decode(), orjson.OPT_APPEND_NEWLINE)


def _to_python(field: models.Field, value: Any) -> Any:
    """Convert the JSON `value` to the type of `field`. With PostgreSQL, remove NUL characters from strings."""
    if isinstance(value, str) and connection.vendor == "postgresql":
        value = value.replace("\0", "")  # SQLite stores that character, and PostgreSQL cannot.
    return field.to_python(value)
