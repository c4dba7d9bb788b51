"""Intervals and paired tests for the unweighted mean of a ratio over several test sets, the strata.

Each stratum is resampled once, independently of the others, and every group of strata uses those resamples.
`memberships` is a Boolean array with a row for each group and a column for each stratum.

The unit of resampling is a block of items. Blocks are random, so they are as independent and as exchangeable as items
are, and their number bounds the time whatever the sizes of the test sets.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scoring.metrics import Column, Mask
from scoring.significance.resampling import RELATIVE_TOLERANCE
from scoring.significance.sampling import sample_swaps, split_count
from scoring.significance.statistics import (
    SIGNIFICANCE_LEVEL,
    apply_holm_correction,
    compute_interval,
    get_trial_count,
)
lazy from scoring.significance.kernels import count_smaller_differences

RESAMPLE_COUNT = 2000
TOTAL_BLOCK_COUNT = 10_000
MIN_BLOCK_COUNT = 128
"""With this many blocks in a stratum, intervals and power are close to those of single items."""
TRIAL_BATCH_SIZE = 256


class Stratum(NamedTuple):
    terms: Column
    """The sums of each block, with the axes system, numerator or denominator, and block."""
    empty_value: float
    """The value where the denominator is 0."""
    seed: int


def assign_blocks(item_count: int, stratum_count: int, seed: int) -> Column:
    """Return the block index of each item of a stratum. In a small stratum, each item is a block."""
    max_block_count = max(MIN_BLOCK_COUNT, TOTAL_BLOCK_COUNT // stratum_count)
    return np.random.default_rng(seed).permutation(item_count) % max_block_count


def sum_blocks(terms: tuple[Column, Column], rows: Mask, block_indices: Column) -> Column:
    """Return one system's part of `Stratum.terms`, given a metric's `terms` of all items."""
    return np.array([np.bincount(block_indices, column[rows]) for column in terms])


def compute_means(strata: Sequence[Stratum], memberships: Mask) -> Column:
    """Return the mean of each group and system. It is NaN if the value of any of the group's strata is."""
    values = np.array([_divide(stratum.terms.sum(axis=2), stratum.empty_value) for stratum in strata])
    return np.array([values[is_member].mean(axis=0) for is_member in memberships])


def compute_intervals(strata: Sequence[Stratum], memberships: Mask) -> list[list[tuple[float, float] | None]]:
    """Return the 95% percentile bootstrap interval of the mean of each group and system."""
    sums = np.zeros((len(memberships), len(strata[0].terms), RESAMPLE_COUNT))
    for stratum, is_member in zip(strata, memberships.T, strict=True):
        sums[is_member] += _bootstrap_stratum(stratum)
    means = sums / memberships.sum(axis=1)[:, None, None]
    return [[compute_interval(sample) for sample in group_means] for group_means in means]


def _bootstrap_stratum(stratum: Stratum) -> Column:
    """Return each system's value in each resample.

    A resample has n - 1 of the n blocks. With n, the variance would be too small by the factor (n - 1) / n, which
    does not average out over many small strata.
    """
    block_count = stratum.terms.shape[2]
    rng = np.random.default_rng([stratum.seed, 1])
    batches = []
    for batch_size in split_count(RESAMPLE_COUNT, TRIAL_BATCH_SIZE):
        flat_indices = rng.integers(block_count, size=(batch_size, max(1, block_count - 1)))
        flat_indices += np.arange(batch_size)[:, None] * block_count
        weights = np.bincount(flat_indices.ravel(), minlength=batch_size * block_count).reshape(batch_size, -1)
        batches.append(_divide(_compute_weighted_sums(stratum, weights), stratum.empty_value))
    return np.hstack(batches)


def compute_rank_ranges(
    strata: Sequence[Stratum], memberships: Mask, is_ranked: Mask, higher_is_better: bool
) -> Column:
    """Return the best and the worst rank of each group and system, from Holm-corrected paired randomization tests.

    `is_ranked` selects the systems that each group compares. The ranges of the others have no meaning.
    """
    system_count = is_ranked.shape[1]
    pairs = np.column_stack(np.triu_indices(system_count, 1))
    pairs = pairs[is_ranked[:, pairs].all(axis=2).any(axis=0)]
    means = compute_means(strata, memberships)
    trial_count = get_trial_count(int(is_ranked.sum(axis=1).max()))
    p_values = compute_p_values(strata, memberships, pairs, trial_count)

    rank_ranges = []
    for group_means, group_is_ranked, group_p_values in zip(means, is_ranked, p_values, strict=True):
        is_tested = group_is_ranked[pairs].all(axis=1)
        is_significant = apply_holm_correction(group_p_values[is_tested]) < SIGNIFICANCE_LEVEL
        first, second = pairs[is_tested][is_significant].T
        first_is_better = (group_means[first] > group_means[second]) == higher_is_better
        wins = np.bincount(np.where(first_is_better, first, second), minlength=system_count)
        losses = np.bincount(np.where(first_is_better, second, first), minlength=system_count)
        rank_ranges.append(np.column_stack([1 + losses, group_is_ranked.sum() - wins]))
    return np.array(rank_ranges)


def compute_p_values(strata: Sequence[Stratum], memberships: Mask, pairs: Column, trial_count: int) -> Column:
    """Return the two-sided p of each group and pair. A trial exchanges each block's outputs with probability 1/2."""
    sums = compute_means(strata, memberships).T * memberships.sum(axis=1)
    first_sums = sums[pairs[:, 0]]
    second_sums = sums[pairs[:, 1]]
    tolerances = RELATIVE_TOLERANCE * np.maximum(len(strata), np.abs(first_sums) + np.abs(second_sums))
    thresholds = np.ascontiguousarray(np.abs(first_sums - second_sums) - tolerances)
    totals = np.array([stratum.terms.sum(axis=2) for stratum in strata])
    empty_values = np.array([stratum.empty_value for stratum in strata])
    generators = [np.random.default_rng([stratum.seed, 2]) for stratum in strata]

    # Counting the smaller differences leaves ties and undefined values among the extreme trials.
    extreme_counts = np.full(thresholds.shape, trial_count)
    for batch_size in split_count(trial_count, TRIAL_BATCH_SIZE):
        swapped = np.empty((*totals.shape, batch_size))
        for index, (stratum, rng) in enumerate(zip(strata, generators, strict=True)):
            swaps = np.hstack(list(sample_swaps(rng, batch_size, stratum.terms.shape[2])))
            swapped[index] = _compute_weighted_sums(stratum, swaps)
        extreme_counts -= count_smaller_differences(swapped, totals, empty_values, memberships, pairs, thresholds)
    return (extreme_counts.T + 1) / (trial_count + 1)


def _compute_weighted_sums(stratum: Stratum, weights: Column) -> Column:
    """Return sums with the axes system, numerator or denominator, and trial. `weights` has a row for each trial."""
    system_count, _, block_count = stratum.terms.shape
    sums = stratum.terms.reshape(-1, block_count) @ weights.astype(np.float64).T
    return sums.reshape(system_count, 2, -1)


def _divide(sums: Column, empty_value: float) -> Column:
    """Divide numerators by denominators, which are along the second axis of `sums`."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return np.where(sums[:, 1] == 0, empty_value, sums[:, 0] / sums[:, 1])
