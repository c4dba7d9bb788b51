"""Intervals and paired tests over item tables. A system is identified by the index of its table.

Every function takes `rows`, a Boolean mask of the items that count, or None for all items.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations
from typing import NamedTuple

import numpy as np

from scoring.errors import Refused
from scoring.metrics import AnyMetric, Column, Mask, Table, Value, build_sort_key, count_items
from scoring.significance import MIN_ITEMS
from scoring.significance.resampling import RELATIVE_TOLERANCE, build_resampler, to_float, widen_columns

SIGNIFICANCE_LEVEL = 0.05
MIN_TRIALS = 10_000
MAX_TRIALS = 100_000_000
TRIALS_PER_PAIR = 25
"""Holm's method multiplies the smallest p, 1 / (trials + 1), by the number of pairs. This keeps it below 0.04."""
PAIR_BATCH_SIZE = 32
"""Keeps the arithmetic on pairs within the CPU cache."""


@dataclass(frozen=True)
class Estimate:
    value: Value
    interval: tuple[float, float] | None
    """The central 95% of the resamples in which the metric is defined. None if there are none, or too few items."""


@dataclass(frozen=True, slots=True)
class Pair:
    """A test of the systems `a` and `b`. If either score is undefined, the other fields are None."""

    a: int
    b: int
    difference: Value
    """The value of `a` minus that of `b`, whether or not higher is better."""
    p_value: float | None
    p_holm: float | None

    @property
    def significant(self) -> bool:
        return self.p_holm is not None and self.p_holm < SIGNIFICANCE_LEVEL


class RankRange(NamedTuple):
    best: int
    """1 plus the number of systems that are significantly better."""
    worst: int
    """The number of systems minus the number that are significantly worse."""
    group: int
    """Counted from 1. Every system is significantly better than every system of a later group."""


def estimates(
    metric: AnyMetric, tables: Sequence[Table], rows: Mask | None = None, *, seed: int = 0, resamples: int = 10_000
) -> list[Estimate]:
    """Return each system's value and percentile bootstrap interval."""
    if not tables:
        return []
    samples = _bootstrap(metric, tables, rows, seed, resamples)
    return list(map(Estimate, _compute_values(metric, tables, rows), map(compute_interval, samples), strict=True))


def paired_estimates(
    metric: AnyMetric, tables: Sequence[Table], rows: Mask | None = None, *, seed: int = 0, resamples: int = 10_000
) -> list[Estimate]:
    """Return the `estimates` of two systems, then that of their difference, all from the same resamples."""
    first_sample, second_sample = _bootstrap(metric, tables, rows, seed, resamples)
    first_value, second_value = _compute_values(metric, tables, rows)
    return [
        Estimate(first_value, compute_interval(first_sample)),
        Estimate(second_value, compute_interval(second_sample)),
        Estimate(_subtract(first_value, second_value), compute_interval(first_sample - second_sample)),
    ]


def paired_tests(
    metric: AnyMetric,
    tables: Sequence[Table],
    rows: Mask | None = None,
    *,
    seed: int = 0,
    trials: int | None = None,
    one_sided: bool = False,
) -> list[Pair]:
    """Run a randomization test on every pair of systems. A `one_sided` test is in the observed direction."""
    if len(tables) < 2:
        return []
    test = _RandomizationTest(metric, tables, rows)
    p_values = test.compute_p_values(seed, get_trial_count(len(tables), trials), one_sided=one_sided)
    corrected_p_values = apply_holm_correction(p_values)
    pairs = []
    for index, (a, b) in enumerate(combinations(range(len(tables)), 2)):
        difference = _subtract(test.values[a], test.values[b])
        if difference is None:
            pairs.append(Pair(a, b, None, None, None))
        else:
            pairs.append(Pair(a, b, difference, float(p_values[index]), float(corrected_p_values[index])))
    return pairs


def places(
    metric: AnyMetric, tables: Sequence[Table], rows: Mask | None = None, seed: int = 0
) -> Sequence[RankRange | None]:
    """Return each system's rank range, from the pairs that `paired_tests` finds significant with the same seed.

    With fewer than `MIN_ITEMS` items, every range is None.
    """
    system_count = len(tables)
    if not tables or len(_get_row_indices(tables, rows)) < MIN_ITEMS:
        return [None] * system_count
    if system_count == 1:
        return [RankRange(1, 1, 1)]
    test = _RandomizationTest(metric, tables, rows)
    p_values = test.compute_p_values(seed, get_trial_count(system_count), stop_early=True)
    is_significant = apply_holm_correction(p_values) < SIGNIFICANCE_LEVEL
    a_is_better = (test.observed_differences > 0) == metric.higher_is_better
    wins = np.bincount(np.where(a_is_better, test.a, test.b)[is_significant], minlength=system_count)
    losses = np.bincount(np.where(a_is_better, test.b, test.a)[is_significant], minlength=system_count)
    order = sorted(range(system_count), key=lambda index: build_sort_key([metric], {metric.name: test.values[index]}))
    # Wins and losses among the top k systems cancel out, which leaves their wins over the remaining systems.
    top_counts = np.arange(1, system_count)
    starts_group = np.cumsum((wins - losses)[order])[:-1] == top_counts * (system_count - top_counts)
    groups = np.empty(system_count, np.int64)
    groups[order] = np.cumsum([1, *starts_group])
    return list(map(RankRange, (1 + losses).tolist(), (system_count - wins).tolist(), groups.tolist(), strict=True))


class _RandomizationTest:
    """Tests all pairs of systems, in the order of `itertools.combinations`."""

    def __init__(self, metric: AnyMetric, tables: Sequence[Table], rows: Mask | None) -> None:
        self.resampler = build_resampler(metric, tables, _get_row_indices(tables, rows))
        self.values = _compute_values(metric, tables, rows)
        self.a, self.b = np.triu_indices(len(tables), 1)
        scores = np.array([to_float(value) for value in self.values])
        self.observed_differences = scores[self.a] - scores[self.b]
        tolerances = RELATIVE_TOLERANCE * np.maximum(1, np.abs(scores[self.a]) + np.abs(scores[self.b]))
        self.thresholds = np.abs(self.observed_differences) - tolerances

    def compute_p_values(
        self, seed: int, trial_count: int, *, one_sided: bool = False, stop_early: bool = False
    ) -> Column:
        """Return each pair's uncorrected p.

        With `stop_early`, a pair is dropped once its count of extreme trials is too high to pass Holm's test. Counts
        only grow, and no corrected p falls when a raw p rises, so no decision changes. Its p is then a lower bound.
        """
        directions = np.where(self.observed_differences < 0, -1, 1)
        extreme_counts = np.zeros(len(self.a), np.int64)
        active_pairs = np.arange(len(self.a))
        for compute_differences in self.resampler.randomize(np.random.default_rng(seed), trial_count):
            for pairs in self._split_pairs(active_pairs):
                differences = compute_differences(self.a[pairs[0]], self.b[pairs])
                magnitudes = differences * directions[pairs, None] if one_sided else np.abs(differences)
                # Counting the smaller magnitudes leaves ties and undefined values among the extreme trials.
                smaller_counts = np.count_nonzero(magnitudes < self.thresholds[pairs, None], axis=1)
                extreme_counts[pairs] += differences.shape[1] - smaller_counts
            p_values = (extreme_counts + 1) / (trial_count + 1)
            if stop_early:
                active_pairs = np.flatnonzero(apply_holm_correction(p_values) < SIGNIFICANCE_LEVEL)
                if not len(active_pairs):
                    break
        return p_values

    def _split_pairs(self, pair_indices: Column) -> Iterator[Column]:
        """Yield batches of pairs that share their first system."""
        for group in np.split(pair_indices, np.flatnonzero(np.diff(self.a[pair_indices])) + 1):
            for start in range(0, len(group), PAIR_BATCH_SIZE):
                yield group[start : start + PAIR_BATCH_SIZE]


def get_trial_count(system_count: int, requested_count: int | None = None) -> int:
    """Return `requested_count`, raised if necessary so that a corrected p can be significant."""
    if requested_count is not None and requested_count > MAX_TRIALS:
        raise Refused(f"{requested_count:,} trials are more than the limit of {MAX_TRIALS:,}.")
    pair_count = system_count * (system_count - 1) // 2
    return max(requested_count or 0, MIN_TRIALS, TRIALS_PER_PAIR * pair_count)


def apply_holm_correction(p_values: Column) -> Column:
    order = np.argsort(p_values)
    corrected = np.empty(len(order))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return np.minimum(corrected, 1)


def _bootstrap(metric: AnyMetric, tables: Sequence[Table], rows: Mask | None, seed: int, resamples: int) -> Column:
    """Return each system's value in each resample. Too few items give no resamples."""
    row_indices = _get_row_indices(tables, rows)
    if len(row_indices) < MIN_ITEMS:
        return np.empty((len(tables), 0))
    return build_resampler(metric, tables, row_indices).bootstrap(np.random.default_rng(seed), resamples)


def _get_row_indices(tables: Sequence[Table], rows: Mask | None) -> Column:
    lengths = {count_items(table) for table in tables}
    if rows is not None:
        lengths.add(len(rows))
    if len(lengths) > 1:
        raise Refused("the tables and the mask must have the same items.")
    row_indices = np.arange(lengths.pop()) if rows is None else np.flatnonzero(rows)
    if not len(row_indices):
        raise Refused("there are no items to compare.")
    return row_indices


def _compute_values(metric: AnyMetric, tables: Sequence[Table], rows: Mask | None) -> list[Value]:
    return [metric.compute_value(widen_columns(table), rows) for table in tables]


def _subtract(first: Value, second: Value) -> Value:
    return None if first is None or second is None else first - second


def compute_interval(sample: Column) -> tuple[float, float] | None:
    defined_values = sample[~np.isnan(sample)]
    if not len(defined_values):
        return None
    low, high = np.quantile(defined_values, [SIGNIFICANCE_LEVEL / 2, 1 - SIGNIFICANCE_LEVEL / 2]).tolist()
    return low, high
