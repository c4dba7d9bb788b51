"""The per-process cache of leaderboards and of what is rendered from them.

Each value is stored with the `TestSet.cache_version` values that it was computed from. Every change writes a new
version to the database, so no process serves a stale value. A new value replaces the stale one under the same key,
which keeps old versions from filling the cache.

Read the version before the data, so that a value is never older than the version it is stored with.
"""

import hashlib
import threading
from collections.abc import Callable
from typing import Any
from weakref import WeakValueDictionary

from django.core.cache import caches

CACHE_ALIAS = "leaderboards"

type CacheKey = tuple[object, ...]
"""Values whose `repr` identifies them: strings, numbers, None, and tuples or dataclasses of those."""

_locks_by_key: WeakValueDictionary[str, threading.Lock] = WeakValueDictionary()


def _hash_key(key: CacheKey) -> str:
    return hashlib.sha256(ascii(key).encode()).hexdigest()


def get_cached(key: CacheKey, version: object) -> Any:
    """Return the value cached for `key` and `version`, or None."""
    cached_version, value = caches[CACHE_ALIAS].get(_hash_key(key), (None, None))
    return value if cached_version == version else None


def set_cached(key: CacheKey, version: object, value: object) -> None:
    caches[CACHE_ALIAS].set(_hash_key(key), (version, value))


def get_or_compute[T](key: CacheKey, version: object, compute: Callable[[], T]) -> T:
    """Return the cached value, or else compute and cache it. Concurrent requests for one key compute it once."""
    value = get_cached(key, version)
    if value is not None:
        return value
    with _locks_by_key.setdefault(_hash_key(key), threading.Lock()):
        value = get_cached(key, version)
        if value is None:
            value = compute()
            set_cached(key, version, value)
    return value
