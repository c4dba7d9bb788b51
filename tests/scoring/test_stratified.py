"""Stratified intervals and paired tests, against enumeration and by simulation."""

from itertools import product

import numpy as np
import pytest

from scoring.significance import stratified
from scoring.significance.stratified import Stratum

ITEM_COUNTS = (15, 40, 300)
BASE_ACCURACIES = (0.3, 0.6, 0.85)
# All three languages, then the two small ones.
MEMBERSHIPS = np.array([[True, True, True], [True, True, False]])


def simulate_strata(rng, gains):
    """Return sentences of varying length and difficulty. A system's true accuracy is the base plus its gain.

    The items are blocked as in a track of 80 languages, so the largest stratum has several in each block.
    """
    strata = []
    for item_count, accuracy in zip(ITEM_COUNTS, BASE_ACCURACIES, strict=True):
        seed = int(rng.integers(2**32))
        lengths = rng.integers(3, 30, item_count)
        item_accuracies = accuracy + rng.uniform(-0.1, 0.1, item_count)
        block_indices = stratified.assign_blocks(item_count, 80, seed)
        all_rows = np.ones(item_count, bool)
        terms = [(rng.binomial(lengths, item_accuracies + gain), lengths) for gain in gains]
        strata.append(
            Stratum(np.array([stratified.sum_blocks(pair, all_rows, block_indices) for pair in terms]), 0, seed)
        )
    return strata


def test_intervals_cover_the_true_mean_95_times_in_100():
    rng = np.random.default_rng(0)
    true_means = [np.mean(BASE_ACCURACIES), np.mean(BASE_ACCURACIES[:2])]
    is_covered = []
    for _ in range(400):
        intervals = stratified.compute_intervals(simulate_strata(rng, [0]), MEMBERSHIPS)
        is_covered.append([low <= mean <= high for [(low, high)], mean in zip(intervals, true_means, strict=True)])
    # Three standard errors of 400 runs.
    assert np.mean(is_covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.033)


def test_equal_systems_differ_significantly_5_times_in_100():
    rng = np.random.default_rng(1)
    pairs = np.array([[0, 1]])
    p_values = [stratified.compute_p_values(simulate_strata(rng, [0, 0]), MEMBERSHIPS, pairs, 499) for _ in range(1000)]
    assert np.mean(np.array(p_values) < 0.05, axis=0).ravel() == pytest.approx([0.05, 0.05], abs=0.021)


def test_rank_ranges_rarely_separate_equal_systems_and_find_a_worse_one():
    rng = np.random.default_rng(2)
    is_ranked = np.ones((2, 5), bool)
    false_positive_count = 0
    for _ in range(60):
        strata = simulate_strata(rng, [0, 0, 0, 0, -0.19])
        rank_ranges = stratified.compute_rank_ranges(strata, MEMBERSHIPS, is_ranked, higher_is_better=True)[0].tolist()
        assert rank_ranges[4] == [5, 5]
        false_positive_count += rank_ranges[:4] != [[1, 4]] * 4
    assert false_positive_count <= 7  # At a rate of 5%, more than 7 of 60 has a probability of 1%.


def test_p_agrees_with_all_exchanges_enumerated():
    """The denominators differ between the systems, and some exchanges make one of them 0."""
    terms = [
        np.array([[[3, 0, 2], [4, 0, 2]], [[0, 1, 0], [0, 3, 0]]], float),
        np.array([[[5, 2, 4, 1], [6, 2, 5, 4]], [[3, 2, 1, 2], [7, 3, 4, 3]]], float),
    ]
    differences = []
    for swaps in product([False, True], repeat=7):
        difference = 0
        for (first, second), is_swapped in zip(terms, [swaps[:3], swaps[3:]], strict=True):
            for sign, own, other in [(1, first, second), (-1, second, first)]:
                numerator, denominator = np.where(is_swapped, other, own).sum(axis=1)
                difference += sign * (numerator / denominator if denominator else 0)
        differences.append(abs(difference))
    expected_p = np.mean(np.array(differences) >= differences[0] - 1e-12)
    strata = [Stratum(stratum_terms, 0, seed) for seed, stratum_terms in enumerate(terms)]
    p_values = stratified.compute_p_values(strata, np.ones((1, 2), bool), np.array([[0, 1]]), 50_000)
    assert p_values.item() == pytest.approx(expected_p, abs=0.008)


def test_lower_values_rank_first_in_an_error_rate_and_unranked_systems_take_no_rank():
    strata = simulate_strata(np.random.default_rng(3), [0, -0.19, -0.19])
    is_ranked = np.array([[True, True, False], [False, False, False]])
    rank_ranges = stratified.compute_rank_ranges(strata, MEMBERSHIPS, is_ranked, higher_is_better=False)
    assert rank_ranges[0, :2].tolist() == [[2, 2], [1, 1]]
