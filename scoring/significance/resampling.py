"""A metric's values under random item weights, for each kind of metric. An undefined value is NaN."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial

import numpy as np

from scoring import progress
from scoring.metrics import AnyMetric, Column, LazyTable, Metric, PooledMetric, Table, Value, count_items
from scoring.significance.sampling import BLOCK_SIZE, WeightSampler, sample_bootstrap_weights, sample_swaps, split_count

type TrialBatch = Callable[[int, Column], Column]
"""Takes the index of a system and those of its opponents. Returns each opponent's difference in each trial."""

RELATIVE_TOLERANCE = 1e-12
"""A relative difference below this is floating-point error."""
MAX_POOLED_WEIGHTS = 1 << 22


def to_float(value: Value) -> float:
    return np.nan if value is None else float(value)


def widen_columns(table: Table) -> Table:
    """Convert the columns to 64 bits. Stored ones may be as narrow as uint8, in which a metric would overflow."""
    wide_types = {"i": np.int64, "u": np.int64, "f": np.float64}
    return LazyTable(table, lambda name: np.asarray(table[name], wide_types.get(table[name].dtype.kind)))


class RatioResampler:
    """Resamples a ratio of sums. One matrix product gives every system's sums for a batch of trials."""

    def __init__(self, metric: Metric, tables: Iterable[Table], row_indices: Column) -> None:
        self.empty_value = to_float(metric.empty)
        self.item_count = len(row_indices)
        # Each system has two columns: the numerator's terms, then the denominator's.
        self.columns = [
            _narrow_column(terms[row_indices]) for table in tables for terms in metric.terms(widen_columns(table))
        ]
        self.totals = np.array([column.sum(dtype=np.float64) for column in self.columns])[:, None]
        # Single precision is twice as fast, and exact while a block's weighted sum is an integer below 2**24.
        fits_float32 = all(column.dtype.kind == "u" and column.max() < 2**22 // BLOCK_SIZE for column in self.columns)
        self.dtype: type[np.floating] = np.float32 if fits_float32 else np.float64

    def bootstrap(self, rng: np.random.Generator, trial_count: int) -> Column:
        """Return each system's value in each resample."""
        batches = []
        for batch_size in _iterate_batch_sizes("Resampling", trial_count):
            sums = self._compute_sums(sample_bootstrap_weights(rng, batch_size, self.item_count), batch_size)
            batches.append(self._divide(sums[0::2], sums[1::2]))
        return np.hstack(batches)

    def randomize(self, rng: np.random.Generator, trial_count: int) -> Iterator[TrialBatch]:
        for batch_size in _iterate_batch_sizes("Testing pairs", trial_count):
            swapped_sums = self._compute_sums(sample_swaps(rng, batch_size, self.item_count), batch_size)
            retained_sums = self.totals - swapped_sums
            # With fractional terms, 0/0 would otherwise be a ratio of two rounding errors.
            retained_sums[np.abs(retained_sums) < RELATIVE_TOLERANCE * np.abs(self.totals)] = 0
            shape = (-1, 2, batch_size)
            yield partial(self._compute_differences, retained_sums.reshape(shape), swapped_sums.reshape(shape))

    def _compute_differences(self, retained: Column, swapped: Column, system: int, opponents: Column) -> Column:
        first = swapped[opponents]
        first += retained[system]
        second = retained[opponents]
        second += swapped[system]
        return self._divide(first[:, 0], first[:, 1]) - self._divide(second[:, 0], second[:, 1])

    def _compute_sums(self, weight_blocks: Iterable[Column], trial_count: int) -> Column:
        sums = np.zeros((len(self.columns), trial_count))
        for start, weights in zip(range(0, self.item_count, BLOCK_SIZE), weight_blocks, strict=True):
            terms = np.array([column[start : start + BLOCK_SIZE] for column in self.columns], self.dtype)
            sums += terms @ weights.astype(self.dtype).T
        return sums

    def _divide(self, numerators: Column, denominators: Column) -> Column:
        with np.errstate(divide="ignore", invalid="ignore"):
            values = numerators / denominators
        values[denominators == 0] = self.empty_value
        return values


class PooledResampler:
    """Resamples a pooled metric, by calling it once for each set of weights."""

    def __init__(self, metric: PooledMetric, tables: Sequence[Table], row_indices: Column) -> None:
        self.metric = metric
        self.tables = tables
        self.row_indices = row_indices
        self.table_length = count_items(tables[0])
        self.batch_size = min(BLOCK_SIZE, max(1, MAX_POOLED_WEIGHTS // len(row_indices)))

    def bootstrap(self, rng: np.random.Generator, trial_count: int) -> Column:
        """Return each system's value in each resample."""
        seed = rng.integers(2**63)
        samples = []
        for index, table in enumerate(self.tables):
            progress.report_stage("Resampling", index / len(self.tables))
            measure = self.metric.measure(widen_columns(table))
            system_rng = np.random.default_rng(seed)  # Every system gets the same resamples.
            values: list[float] = []
            for batch_size in split_count(trial_count, self.batch_size):
                batch = self._sample_weights(sample_bootstrap_weights, system_rng, batch_size)
                values.extend(to_float(measure(self._expand_weights(weights))) for weights in batch)
            samples.append(values)
        return np.array(samples)

    def randomize(self, rng: np.random.Generator, trial_count: int) -> Iterator[TrialBatch]:
        for batch_size in _iterate_batch_sizes("Testing pairs", trial_count, self.batch_size):
            yield partial(self._compute_differences, self._sample_weights(sample_swaps, rng, batch_size))

    def _compute_differences(self, batch: Column, system: int, opponents: Column) -> Column:
        selected = self._expand_weights(np.ones(len(self.row_indices), np.int64))
        differences = np.empty((len(opponents), len(batch)))
        for row, opponent in enumerate(opponents):
            measure = self.metric.measure(_concatenate_tables(self.tables[system], self.tables[opponent]))
            for trial, swapped in enumerate(map(self._expand_weights, batch)):
                retained = selected - swapped
                first = to_float(measure(np.concatenate([retained, swapped])))
                second = to_float(measure(np.concatenate([swapped, retained])))
                differences[row, trial] = first - second
        return differences

    def _sample_weights(self, sampler: WeightSampler, rng: np.random.Generator, trial_count: int) -> Column:
        return np.hstack(list(sampler(rng, trial_count, len(self.row_indices))))

    def _expand_weights(self, weights: Column) -> Column:
        """Return a weight for every row of the table, given those of the selected rows."""
        all_weights = np.zeros(self.table_length, np.int64)
        all_weights[self.row_indices] = weights
        return all_weights


def build_resampler(
    metric: AnyMetric, tables: Sequence[Table], row_indices: Column
) -> RatioResampler | PooledResampler:
    if isinstance(metric, Metric):
        return RatioResampler(metric, tables, row_indices)
    return PooledResampler(metric, tables, row_indices)


def _iterate_batch_sizes(stage: str, trial_count: int, batch_size: int = BLOCK_SIZE) -> Iterator[int]:
    for start in range(0, trial_count, batch_size):
        progress.report_stage(stage, start / trial_count)
        yield min(batch_size, trial_count - start)


def _narrow_column(column: Column) -> Column:
    if column.dtype.kind == "f" or column.min() < 0:
        return column
    return column.astype(np.min_scalar_type(int(column.max())))


def _concatenate_tables(first: Table, second: Table) -> Table:
    first = widen_columns(first)
    second = dict(widen_columns(second))
    if "pool_item" in second:
        second["pool_item"] = second["pool_item"] + count_items(first)
    return {name: np.concatenate([first[name], second[name]]) for name in first}
