"""A per-process cache of prepared gold, limited in bytes."""

import gc
import sys
from collections.abc import Callable, Hashable
from types import ModuleType
from typing import Any

import numpy as np
from django.conf import settings

from scoring.task import Task

MAX_SAMPLED_ELEMENTS = 1000


class GoldCache:
    """Holds the most recently used gold, and other gold up to `settings.GOLD_CACHE_BYTES`."""

    def __init__(self) -> None:
        self.entries: dict[Hashable, Task[Any]] = {}  # The least recently used entry is first.
        self.sizes: dict[Hashable, int] = {}

    def get_or_prepare(self, key: Hashable, prepare: Callable[[], Task[Any]]) -> Task[Any]:
        if key in self.entries:
            self.entries[key] = self.entries.pop(key)
        else:
            self._evict_entries()
            self.entries[key] = prepare()
        return self.entries[key]

    def _evict_entries(self) -> None:
        """Evict down to the limit. Entries are measured only now, as a task builds some tables on first use."""
        for key in self.entries.keys() - self.sizes.keys():
            self.sizes[key] = estimate_size(self.entries[key])
        while sum(self.sizes.values()) > settings.GOLD_CACHE_BYTES:
            oldest_key = next(iter(self.entries))
            del self.entries[oldest_key]
            del self.sizes[oldest_key]


def estimate_size(root: object) -> int:
    """Return the approximate number of bytes that are reachable from `root`. Large containers are sampled."""
    total_bytes = 0.0
    visited_ids = set()
    pending: list[tuple[object, float]] = [(root, 1)]
    while pending:
        value, weight = pending.pop()
        is_shared_code = isinstance(value, ModuleType) or (callable(value) and value is not root)
        if is_shared_code or id(value) in visited_ids:
            continue
        visited_ids.add(id(value))
        total_bytes += weight * sys.getsizeof(value)
        if isinstance(value, dict):  # get_referents omits string keys.
            children = [*value, *value.values()]
        elif not isinstance(value, np.ndarray):
            children = gc.get_referents(value)
        elif isinstance(value.base, np.ndarray | bytes | bytearray):
            children = [value.base]
        else:
            children = list(value.flat) if value.dtype == object else []
            if value.base is not None:  # A kernel allocated the buffer, which getsizeof leaves out.
                total_bytes += weight * value.nbytes
        step = max(1, len(children) // MAX_SAMPLED_ELEMENTS)
        pending.extend((child, weight * step) for child in children[::step])
    return int(total_bytes)
