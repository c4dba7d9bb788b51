"""The result of verifying an archive."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from math import isclose

from scoring import Refused

TOLERANCE = 1e-11
"""Machines may add floats in different orders, and intervals are published with 12 decimal places."""


@dataclass
class Findings:
    title: str
    checked: list[str] = field(default_factory=list)
    unchecked: list[str] = field(default_factory=list)
    mismatches: list[str] = field(default_factory=list)

    def check_equal(self, path: str, subject: str, actual: object, expected: object, source: str) -> None:
        """Record a mismatch unless the values are equal. `source` introduces `expected`, as in "the JSON gives"."""
        if not _are_equal(actual, expected):
            self.mismatches.append(f"{path}: {subject} is {actual!r}, but {source} {expected!r}.")

    @contextmanager
    def record_errors(self) -> Iterator[None]:
        """Record a `Refused` as a mismatch, so that the remaining checks still run."""
        try:
            yield
        except Refused as error:
            self.mismatches.append(str(error))


def _are_equal(actual: object, expected: object) -> bool:
    if isinstance(actual, float) and isinstance(expected, float):
        return isclose(actual, expected, rel_tol=TOLERANCE, abs_tol=TOLERANCE)
    if isinstance(actual, tuple) and isinstance(expected, tuple):
        return len(actual) == len(expected) and all(map(_are_equal, actual, expected, strict=True))
    return actual == expected
