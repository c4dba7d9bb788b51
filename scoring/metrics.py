"""Metrics as exact functions of an item table."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import KW_ONLY, dataclass
from fractions import Fraction
from functools import cache
from typing import Any

lazy import numpy as np
lazy from numpy.typing import NDArray

type Column = NDArray[Any]
type Table = Mapping[str, Column]
"""Numeric columns by name, with a row for each item."""
type Mask = NDArray[Any]
"""A Boolean for each row of a table."""

Value = Fraction | None
"""A metric's exact value, or None where it is undefined."""

POOL_PREFIX = "pool_"
"""Starts the name of a column with a row for each candidate instead of each item. "pool_item" holds the item's row."""

F_MEASURE = "f_measure"
PRECISION = "precision"
RECALL = "recall"


@dataclass(frozen=True)
class MetricFormat:
    """How a metric is named, ordered and printed. Databases and archives store these fields under these names."""

    name: str
    title: str
    _: KW_ONLY
    higher_is_better: bool = True
    percent: bool = True
    """Whether the value is a proportion, which reports print as a percentage."""
    places: int = 2
    """The number of decimal places that reports print."""
    secret: bool = False
    """Whether it is computed from a secret file. A server shows it only where it shows gold, so it cannot rank."""

    def format_value(self, value: Value) -> str:
        """Format `value` for pages and reports. It is rounded as a float, to agree with the number in JSON."""
        if value is None:
            return "–"
        scale = 100 if self.percent else 1
        return f"{float(value) * scale:.{self.places}f}"


@dataclass(frozen=True)
class Metric(MetricFormat):
    """A ratio of two column sums.

    `terms` takes the item table and returns each item's contribution to the numerator and to the denominator. Subsets,
    intervals and paired tests all sum those two arrays, so a task states each formula once.
    """

    terms: Callable[[Table], tuple[Column, Column]]
    empty: Value = Fraction(0)
    """The value where the denominator is 0."""

    def compute_value(self, table: Table, rows: Mask | None = None) -> Value:
        numerators, denominators = self.terms(table)
        return self.divide(sum_column(numerators, rows), sum_column(denominators, rows))

    def divide(self, numerator: float, denominator: float) -> Value:
        return Fraction(numerator) / Fraction(denominator) if denominator else self.empty


@dataclass(frozen=True)
class PooledMetric(MetricFormat):
    """Any other function of the items, such as macro-F1, or average precision over all their candidates.

    `measure` takes the item table, precomputes what it can, and returns a function of the item weights: 0 or 1 for a
    subset, any non-negative integer for a resample.
    """

    measure: Callable[[Table], Callable[[Column], Value]]

    def compute_value(self, table: Table, rows: Mask | None = None) -> Value:
        weights = np.ones(count_items(table), np.int64) if rows is None else rows.astype(np.int64)
        return self.measure(table)(weights)


type AnyMetric = Metric | PooledMetric


class LazyTable(Mapping[str, "Column"]):
    """A table that gets each column on first use, because a metric reads only a few of a task's columns."""

    def __init__(self, names: Iterable[str], get_column: Callable[[str], Column]) -> None:
        self._names = dict.fromkeys(names)
        self._get_column = cache(get_column)

    def __getitem__(self, name: str) -> Column:
        if name not in self._names:
            raise KeyError(name)
        return self._get_column(name)

    def __iter__(self) -> Iterator[str]:
        return iter(self._names)

    def __len__(self) -> int:
        return len(self._names)


def get_item_columns(table: Table) -> Table:
    """Return the columns that have a row for each item."""
    return {name: column for name, column in table.items() if not name.startswith(POOL_PREFIX)}


def count_items(table: Table) -> int:
    return next(len(table[name]) for name in table if not name.startswith(POOL_PREFIX))


def sum_column(column: Column, rows: Mask | None = None) -> int | float:
    selection = column if rows is None else column.compress(rows)
    return selection.sum().item()


def build_f_metrics(
    get_counts: Callable[[Table], tuple[Column, Column, Column]], empty: Value = Fraction(0)
) -> tuple[Metric, Metric, Metric]:
    """Return F, precision and recall, given a function that returns each item's matched, predicted and gold counts."""

    def get_f_terms(table: Table) -> tuple[Column, Column]:
        matched, predicted, gold = get_counts(table)
        return 2 * matched, predicted + gold

    def get_precision_terms(table: Table) -> tuple[Column, Column]:
        matched, predicted, _ = get_counts(table)
        return matched, predicted

    def get_recall_terms(table: Table) -> tuple[Column, Column]:
        matched, _, gold = get_counts(table)
        return matched, gold

    return (
        Metric(F_MEASURE, "F", get_f_terms, empty),
        Metric(PRECISION, "Precision", get_precision_terms, empty),
        Metric(RECALL, "Recall", get_recall_terms, empty),
    )


def build_sort_key(ranking: Iterable[MetricFormat], values: Mapping[str, Value]) -> tuple[tuple[bool, Fraction], ...]:
    """Return a key that sorts the best `values` first, and undefined ones last."""
    key = []
    for metric in ranking:
        value = values[metric.name]
        if value is None:
            key.append((True, Fraction(0)))
        else:
            key.append((False, -value if metric.higher_is_better else value))
    return tuple(key)


def assign_ranks(sorted_keys: Iterable[object]) -> list[int]:
    """Return the rank of each key, given the best first. Equal keys share a rank: 1, 1, 3."""
    ranks: list[int] = []
    previous_key = None
    for position, key in enumerate(sorted_keys, 1):
        is_tied = bool(ranks) and key == previous_key
        ranks.append(ranks[-1] if is_tied else position)
        previous_key = key
    return ranks
