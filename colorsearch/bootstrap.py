"""Process start-up: set up Django, migrate the database, and check that the storage belongs to this library."""

import os
import pkgutil
from functools import cache
from pathlib import Path

import click

from colorsearch.garbage_collection import freeze_allocations
from colorsearch.paths import DATABASE_FILENAME, RESTORE_MARKER, configure_environment, get_home


@cache
def open_library() -> None:
    """Start Django on a migrated database, creating the library if there is none."""
    start_django()
    from colorsearch.library import locks
    from colorsearch.library.storage import marker

    with locks.acquire_lock("migrate"):
        if (restore_marker := get_home() / RESTORE_MARKER).exists():
            advice = f"Run `colorsearch restore` again, or delete {restore_marker} to give it up."
            raise click.ClickException(f"A restore into this library was cut short. {advice}")
        if not get_applied_migrations():
            marker.require_unused_storage()  # Before any table exists, so that any release's backup can be restored.
        apply_migrations()
        marker.claim_storage()


def open_existing_library() -> None:
    """Call `open_library`, but fail if there is no library: backing up or verifying a new one would mislead."""
    missing_error = click.ClickException(
        f"There is no library in {get_home()}. Check COLORSEARCH_HOME and DATABASE_URL."
    )
    if not os.environ.get("DATABASE_URL", "").strip() and not (get_home() / DATABASE_FILENAME).exists():
        raise missing_error
    start_django()
    if not get_applied_migrations():
        raise missing_error
    open_library()


@cache
def start_django() -> None:
    configure_environment()
    import django

    try:
        with freeze_allocations():
            django.setup()
    except OSError as error:
        raise click.ClickException(f"COLORSEARCH_HOME ({get_home()}) cannot be used: {error}") from error


def get_applied_migrations() -> set[tuple[str, str]]:
    from django.db import connection

    if "django_migrations" not in connection.introspection.table_names():
        return set()
    with connection.cursor() as cursor:  # Plain SQL spares every command the import of the migration machinery.
        cursor.execute("SELECT app, name FROM django_migrations")
        return set(cursor.fetchall())


def apply_migrations() -> None:
    """Apply the pending migrations. The caller must hold the "migrate" lock."""
    from django.apps import apps
    from django.core.management import call_command

    from colorsearch.library import sequences

    # Comparing names avoids the 0.5 s that `migrate` takes when nothing is pending.
    available = {
        (app.label, module.name)
        for app in apps.get_app_configs()
        for module in pkgutil.iter_modules([str(Path(app.path, "migrations"))])
    }
    if available - get_applied_migrations():
        last_ids = sequences.get_last_ids()  # SQLite resets a sequence when a migration rebuilds its table.
        call_command("migrate", verbosity=0)
        sequences.advance_sequences(last_ids)
