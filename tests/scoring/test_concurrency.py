import threading

import pytest

from scoring.concurrency import THREAD_COUNT, map_concurrently, run_concurrently


def test_two_functions_run_concurrently_and_the_first_ones_exception_propagates():
    second_has_failed = threading.Event()

    def raise_last():
        assert second_has_failed.wait(10)
        raise KeyError

    def raise_first():
        second_has_failed.set()
        raise ValueError

    with pytest.raises(KeyError):
        run_concurrently(raise_last, raise_first)


def test_map_preserves_the_order_and_bounds_its_read_ahead():
    items = iter(range(100))
    results = map_concurrently(str, items)
    assert next(results) == "0"
    skipped_item = next(items)
    assert skipped_item == THREAD_COUNT + 1
    assert list(results) == [str(item) for item in range(1, 100) if item != skipped_item]
