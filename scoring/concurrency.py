"""Threads for work that releases the GIL, such as kernels, hashing and reading files.

No thread outlives the call that started it, so a worker may fork at any other time.
"""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

THREAD_COUNT = 2


def run_concurrently[First, Second](first: Callable[[], First], second: Callable[[], Second]) -> tuple[First, Second]:
    """Call two functions at once and return both results.

    `first` runs in the calling thread, so only it can report progress. If both raise, its exception propagates.
    """
    with ThreadPoolExecutor(1) as executor:
        future = executor.submit(second)
        return first(), future.result()


def map_concurrently[Item, Result](function: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
    """Like `map`, but compute a few results ahead. Each call should take at least some milliseconds."""
    remaining_items = iter(items)
    first_items = list(islice(remaining_items, 2))
    if len(first_items) < 2:  # A small file is not worth starting a thread.
        yield from map(function, first_items)
        return
    with ThreadPoolExecutor(THREAD_COUNT) as executor:
        futures: deque[Future[Result]] = deque()
        for item in chain(first_items, remaining_items):
            futures.append(executor.submit(function, item))
            if len(futures) > THREAD_COUNT:
                yield futures.popleft().result()
        for future in futures:
            yield future.result()
