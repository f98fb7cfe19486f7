"""The database's ID sequences. A deleted photo's ID persists in links, so it must never be reused."""

from collections.abc import Mapping

from django.db import connection


def get_last_ids() -> dict[str, int]:
    """Return the highest ID ever assigned, by table name."""
    with connection.cursor() as cursor:
        if connection.vendor == "sqlite":
            if not connection.introspection.table_names():  # SQLite creates sqlite_sequence with the first table.
                return {}
            return dict(cursor.execute("SELECT name, seq FROM sqlite_sequence").fetchall())
        cursor.execute("SELECT sequencename, last_value FROM pg_sequences WHERE schemaname = current_schema()")
        return {name.removesuffix("_id_seq"): last_id for name, last_id in cursor.fetchall() if last_id}


def advance_sequences(used_ids: Mapping[str, int]) -> None:
    """Make each table's next ID exceed its value in `used_ids`. No sequence is decreased."""
    tables, current_ids = set(connection.introspection.table_names()), get_last_ids()
    with connection.cursor() as cursor:
        for table, last_id in used_ids.items():
            if table not in tables or last_id <= current_ids.get(table, 0):
                continue
            if connection.vendor == "sqlite":
                cursor.execute("DELETE FROM sqlite_sequence WHERE name = %s", [table])
                cursor.execute("INSERT INTO sqlite_sequence VALUES (%s, %s)", [table, last_id])
            else:
                cursor.execute("SELECT setval(to_regclass(%s), %s)", [f"{table}_id_seq", last_id])
