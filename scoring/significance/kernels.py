"""The inner loop of the stratified randomization test."""

import numpy as np

from scoring.jit import compile_kernel
from scoring.metrics import Column

ZERO_TOLERANCE = 1e-12
"""A denominator this small, relative to its total, is the rounding error of a sum of fractional terms."""


@compile_kernel(error_model="numpy")
def count_smaller_differences(
    swapped: Column, totals: Column, empty_values: Column, memberships: Column, pairs: Column, thresholds: Column
) -> Column:
    """Count, for each pair and group, the trials whose absolute difference in summed ratios is below its threshold.

    `totals` has the axes stratum, system, and numerator or denominator. `swapped` has the part of each total that is
    exchanged, with a last axis for the trials. `memberships` has the axes group and stratum.
    """
    group_count, stratum_count = memberships.shape
    trial_count = swapped.shape[3]
    counts = np.zeros(thresholds.shape, np.int64)
    differences = np.empty(trial_count)
    group_differences = np.empty((group_count, trial_count))
    for pair in range(len(pairs)):
        first = pairs[pair, 0]
        second = pairs[pair, 1]
        group_differences[:] = 0
        for stratum in range(stratum_count):
            empty_value = empty_values[stratum]
            first_numerator = totals[stratum, first, 0]
            first_denominator = totals[stratum, first, 1]
            second_numerator = totals[stratum, second, 0]
            second_denominator = totals[stratum, second, 1]
            zero_limit = ZERO_TOLERANCE * (abs(first_denominator) + abs(second_denominator))
            for trial in range(trial_count):
                numerator_shift = swapped[stratum, second, 0, trial] - swapped[stratum, first, 0, trial]
                denominator_shift = swapped[stratum, second, 1, trial] - swapped[stratum, first, 1, trial]
                first_divisor = first_denominator + denominator_shift
                second_divisor = second_denominator - denominator_shift
                first_ratio = (first_numerator + numerator_shift) / first_divisor
                second_ratio = (second_numerator - numerator_shift) / second_divisor
                first_value = first_ratio if abs(first_divisor) > zero_limit else empty_value
                second_value = second_ratio if abs(second_divisor) > zero_limit else empty_value
                differences[trial] = first_value - second_value
            for group in range(group_count):
                if memberships[group, stratum]:
                    for trial in range(trial_count):
                        group_differences[group, trial] += differences[trial]
        for group in range(group_count):
            for trial in range(trial_count):
                counts[pair, group] += abs(group_differences[group, trial]) < thresholds[pair, group]
    return counts
