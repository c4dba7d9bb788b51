"""The cache for rate limits, which all web processes share. Django's own database cache would store pickles."""

import json
import time
from datetime import UTC, datetime
from typing import Any

from django.core.cache.backends.base import DEFAULT_TIMEOUT
from django.core.cache.backends.db import BaseDatabaseCache
from django.db import connection

NO_EXPIRY = datetime(9999, 1, 1, tzinfo=UTC)
LOCK_TIMEOUT_SECONDS = 12
"""Longer than a lock outlives the process that held it."""
LOCK_POLL_SECONDS = 0.01


class JsonCache(BaseDatabaseCache):
    """A cache in the table that `createcachetable` creates. It never evicts an entry before it expires."""

    def get(self, key: str, default: Any = None, version: int | None = None) -> Any:
        query = "SELECT value FROM cache WHERE cache_key = %s AND expires > %s"
        with connection.cursor() as cursor:
            cursor.execute(query, [self.make_key(key, version), _adapt_time(datetime.now(UTC))])
            row = cursor.fetchone()
        return json.loads(row[0]) if row else default

    def add(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> bool:
        # allauth gives up on a counter's lock after a second, which would reject a class that logs in at once.
        deadline = time.monotonic() + (LOCK_TIMEOUT_SECONDS if key.endswith(":lock") else 0)
        while self.has_key(key, version) or not self._insert_if_absent(self.make_key(key, version), value, timeout):
            if time.monotonic() >= deadline:
                return False
            time.sleep(LOCK_POLL_SECONDS)
        return True

    def set(self, key: str, value: Any, timeout: Any = DEFAULT_TIMEOUT, version: int | None = None) -> None:
        conflict_action = "UPDATE SET value = excluded.value, expires = excluded.expires"
        self._insert_row(self.make_key(key, version), value, timeout, conflict_action)

    def delete(self, key: str, version: int | None = None) -> bool:
        return _execute_change("DELETE FROM cache WHERE cache_key = %s", self.make_key(key, version))

    def clear(self) -> None:
        _execute_change("DELETE FROM cache")

    def _insert_if_absent(self, key: str, value: Any, timeout: Any) -> bool:
        _execute_change("DELETE FROM cache WHERE expires <= %s", _adapt_time(datetime.now(UTC)))
        return self._insert_row(key, value, timeout, "NOTHING")

    def _insert_row(self, key: str, value: Any, timeout: Any, conflict_action: str) -> bool:
        timestamp = self.get_backend_timeout(timeout)
        expires_at = NO_EXPIRY if timestamp is None else datetime.fromtimestamp(timestamp, UTC)
        insert = "INSERT INTO cache (cache_key, value, expires) VALUES (%s, %s, %s)"
        query = f"{insert} ON CONFLICT (cache_key) DO {conflict_action}"
        return _execute_change(query, key, json.dumps(value), _adapt_time(expires_at))


def _adapt_time(value: datetime) -> Any:
    return connection.ops.adapt_datetimefield_value(value)


def _execute_change(query: str, *parameters: Any) -> bool:
    """Execute `query` and return whether it changed a row."""
    with connection.cursor() as cursor:
        cursor.execute(query, parameters)
        return cursor.rowcount > 0
