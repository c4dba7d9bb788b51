"""Timeouts and site-wide locks, on SQLite and on PostgreSQL, with or without PgBouncer."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from enum import IntEnum
from typing import Any

from django.conf import settings
from django.db import DEFAULT_DB_ALIAS, connection, connections
from django.db.backends.base.base import BaseDatabaseWrapper

from competition.runtime.data_directory import acquire_file_lock

# A process that hangs inside a transaction must not block the others indefinitely.
SESSION_TIMEOUTS = {"lock_timeout": "30s", "idle_in_transaction_session_timeout": "10min"}


class SiteLock(IntEnum):
    """The keys of PostgreSQL's advisory locks."""

    STARTUP = int.from_bytes(b"goldbord")
    BACKUP = STARTUP + 1
    FILE_DELETION = STARTUP + 2


def set_session_timeouts(connection: BaseDatabaseWrapper, **_: Any) -> None:
    """Receive `connection_created`, and set each timeout that DATABASE_URL's `options` have not set.

    PgBouncer rejects the start-up parameter `options`, so the timeouts cannot be passed there.
    """
    if connection.vendor != "postgresql":
        return
    query = "SELECT set_config(name, %s, false) FROM pg_settings WHERE name = %s AND source <> 'client'"
    with connection.cursor() as cursor:
        for name, value in SESSION_TIMEOUTS.items():
            cursor.execute(query, [value, name])


@contextmanager
def acquire_site_lock(lock: SiteLock, blocking: bool = True) -> Iterator[bool]:
    """Hold `lock` across all processes of the site, and yield whether it was acquired. It ends if its process dies."""
    if connection.vendor == "sqlite":
        with acquire_file_lock(settings.DATA_DIRECTORY / f"{lock.name.lower()}-lock", blocking) as is_acquired:
            yield is_acquired
        return
    # A transaction-level lock on a separate connection: a pooler may run two statements of one session on two servers.
    with closing(connections.create_connection(DEFAULT_DB_ALIAS)) as lock_connection:
        lock_connection.set_autocommit(False)
        with lock_connection.cursor() as cursor:
            for name in SESSION_TIMEOUTS:
                cursor.execute("SELECT set_config(%s, '0', true)", [name])
            function = "pg_advisory_xact_lock" if blocking else "pg_try_advisory_xact_lock"
            cursor.execute(f"SELECT {function}(%s)", [lock.value])
            is_acquired = blocking or cursor.fetchone()[0]
        yield is_acquired


def acquire_transaction_lock(lock: SiteLock, shared: bool) -> None:
    """Hold `lock` until the current transaction ends. On SQLite, every transaction is exclusive already."""
    if connection.vendor == "postgresql":
        function = "pg_advisory_xact_lock_shared" if shared else "pg_advisory_xact_lock"
        with connection.cursor() as cursor:
            cursor.execute(f"SELECT {function}(%s)", [lock.value])
