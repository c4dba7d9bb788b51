from dataclasses import replace
from fractions import Fraction
from itertools import product

import numpy as np
import pytest
from scipy import stats

from scoring import Refused
from scoring.metrics import Metric, PooledMetric
from scoring.significance import MIN_ITEMS
from scoring.significance.statistics import (
    apply_holm_correction,
    estimates,
    get_trial_count,
    paired_estimates,
    paired_tests,
    places,
)
from tests.benchmarks.significance import F, compute_scipy_p_value, generate_tables

RATIO = Metric("ratio", "Ratio", lambda table: (table["numerator"], table["denominator"]), higher_is_better=False)


def build_table(numerators, denominators):
    return {"numerator": np.array(numerators), "denominator": np.array(denominators)}


def measure_best_candidate(table):
    """Not a ratio of sums: the highest score among the candidates of the items that count."""
    scores = table["pool_score"].tolist()
    items = table["pool_item"].tolist()
    ranked = sorted(zip(scores, items, strict=True), reverse=True)
    return lambda weights: next((Fraction(score) for score, item in ranked if weights[item]), None)


BEST = PooledMetric("best", "Best", measure_best_candidate)


def compute_exact_p_value(a, b, one_sided=False, empty=Fraction(0)):
    """Enumerate all exchanges between two lists of (numerator, denominator)."""

    def compute_ratio(rows):
        numerators, denominators = map(sum, zip(*rows, strict=True))
        return Fraction(numerators) / denominators if denominators else empty

    observed = compute_ratio(a) - compute_ratio(b)
    is_extreme = []
    for sides in product(*([(x, y), (y, x)] for x, y in zip(a, b, strict=True))):
        first, second = map(compute_ratio, zip(*sides, strict=True))
        if first is None or second is None:
            is_extreme.append(True)
        else:
            magnitude = (first - second) * (-1 if observed < 0 else 1) if one_sided else abs(first - second)
            is_extreme.append(magnitude >= abs(observed))
    return np.mean(is_extreme)


@pytest.mark.parametrize("one_sided", [False, True])
@pytest.mark.parametrize("unit", [1, Fraction(1, 10), 10**7 + 1, -1])
@pytest.mark.parametrize("seed", range(5))
def test_p_agrees_with_exact_enumeration_despite_many_ties(seed, unit, one_sided):
    counts = np.random.default_rng(seed).integers(0, 4, (3, 6, 2))
    tables = [build_table(*(system.T * (unit if isinstance(unit, int) else float(unit)))) for system in counts]
    for pair in paired_tests(RATIO, tables, trials=40_000, one_sided=one_sided):
        exact = compute_exact_p_value(counts[pair.a].tolist(), counts[pair.b].tolist(), one_sided)
        assert pair.p_value == pytest.approx(exact, abs=0.01)


@pytest.mark.parametrize("empty", [Fraction(0), Fraction(1), None])
def test_trials_with_a_zero_denominator_use_the_metrics_empty_value(empty):
    a = [(1, 1), (1, 2), (2, 7), (0, 0)]
    b = [(0, 0), (0, 0), (0, 0), (1, 3)]
    [pair] = paired_tests(replace(RATIO, empty=empty), [build_table(*np.array(rows).T / 10) for rows in (a, b)])
    assert pair.p_value == pytest.approx(compute_exact_p_value(a, b, empty=empty), abs=0.015)


def test_an_undefined_score_has_no_interval_and_no_p_value():
    metric = replace(RATIO, empty=None)
    tables = [build_table([0] * 8, [0] * 8), build_table([1, 2] * 4, [3] * 8)]
    [pair] = paired_tests(metric, tables)
    assert (pair.difference, pair.p_value, pair.p_holm, pair.significant) == (None, None, None, False)
    assert [estimate.interval is None for estimate in estimates(metric, tables)] == [True, False]


@pytest.mark.parametrize("item_count", [1, MIN_ITEMS - 1, MIN_ITEMS])
def test_intervals_and_rank_ranges_need_as_many_items_as_a_significant_difference(item_count):
    tables = [build_table([level] * 20, [1] * 20) for level in (0, 1)]
    rows = np.arange(20) < item_count
    has_enough_items = item_count >= MIN_ITEMS
    assert paired_tests(RATIO, tables, rows)[0].significant == has_enough_items
    for estimate in [*estimates(RATIO, tables, rows), *paired_estimates(RATIO, tables, rows)]:
        assert estimate.value is not None
        assert (estimate.interval is not None) == has_enough_items
    assert places(RATIO, tables, rows) == ([(1, 1, 1), (2, 2, 2)] if has_enough_items else [None, None])


def test_p_runs_from_one_over_trials_plus_one_to_one():
    good = build_table([1] * 60, [1] * 60)
    bad = build_table([0] * 60, [1] * 60)
    results = [(pair.difference, pair.p_value) for pair in paired_tests(RATIO, [bad, good, good])]
    assert results == [(-1, 1 / 10_001), (-1, 1 / 10_001), (0, 1)]


def test_p_agrees_with_scipy():
    a, b, *_ = generate_tables(3, 8, 1100)
    [pair] = paired_tests(F, [a, b])
    assert 0.01 < pair.p_value < 0.9
    assert pair.p_value == pytest.approx(compute_scipy_p_value(a, b, 3000, 0), abs=0.03)


def test_intervals_agree_with_scipy():
    numerators = np.sort(np.random.default_rng(0).poisson(3, 1300))
    denominators = np.arange(1300) % 7
    scipy_result = stats.bootstrap(
        (numerators, denominators),
        lambda x, y, axis: x.sum(axis) / y.sum(axis),
        paired=True,
        method="percentile",
        batch=500,
        rng=0,
    )
    assert estimates(RATIO, [build_table(numerators, denominators)])[0].interval == pytest.approx(
        scipy_result.confidence_interval, abs=0.003
    )


def test_equal_systems_are_significantly_different_about_one_time_in_twenty():
    rng = np.random.default_rng(0)
    gold = np.arange(5, 45)
    decisions = []
    for seed in range(1000):
        skill = rng.uniform(0.4, 0.9, len(gold))
        [pair] = paired_tests(RATIO, [build_table(rng.binomial(gold, skill), gold + 0.5) for _ in "ab"], seed=seed)
        decisions.append(pair.significant)
    assert 0.03 < np.mean(decisions) < 0.07


def test_holm_steps_down_and_keeps_the_order():
    assert apply_holm_correction(np.array([0.04, 0.01, 0.03, 0.005, 0.9, 0.6])) == pytest.approx(
        [0.12, 0.05, 0.12, 0.03, 1, 1]
    )


def test_many_systems_get_enough_trials_to_differ_after_correction():
    tables = [build_table([level] * 40, [40] * 40) for level in range(40)]
    assert all(pair.significant for pair in paired_tests(RATIO, tables, trials=100))
    assert [get_trial_count(2), get_trial_count(2, 5), get_trial_count(2, 50_000)] == [10_000, 10_000, 50_000]


def test_a_pair_depends_on_the_seed_and_not_on_the_other_systems():
    tables = list(generate_tables(0, 40, 50))
    [p_among_many] = (pair.p_value for pair in paired_tests(F, tables) if (pair.a, pair.b) == (2, 38))
    p_with_same_seed, p_with_other_seed = (
        paired_tests(F, tables[2::36], seed=seed, trials=get_trial_count(40))[0].p_value for seed in (0, 1)
    )
    assert p_among_many == p_with_same_seed != p_with_other_seed


def test_narrow_columns_and_masks_give_what_wide_selected_rows_give():
    narrow = [{name: column * 3 for name, column in table.items()} for table in generate_tables(0, 2, 90)]
    narrow = [table | {"gold": table["gold"] + 130} for table in narrow]
    rows = np.arange(90) % 3 > 0
    wide = [{name: column[rows].astype(int) for name, column in table.items()} for table in narrow]
    assert paired_tests(F, narrow, rows) == paired_tests(F, wide)
    assert estimates(F, narrow, rows) == estimates(F, wide)


def test_a_pooled_metric_swaps_whole_items_with_their_candidates():
    def build_pooled_table(items, scores):
        return {"count": np.ones(200, np.uint8), "pool_item": np.uint8(items), "pool_score": np.uint8(scores)}

    tables = [build_pooled_table([0, 100, 100, 199], [99, 9, 2, 8]), build_pooled_table([100, 199], [1, 3])]
    rows = np.isin(np.arange(200), [100, 199])
    [pair] = paired_tests(BEST, tables, rows)
    assert (pair.difference, pair.p_value) == (6, pytest.approx(0.5, abs=0.02))
    rows[1:5] = True  # Four items without candidates, to have enough for an interval.
    assert [estimate.interval for estimate in estimates(BEST, tables, rows, resamples=500)] == [(8, 9), (1, 3)]


@pytest.mark.parametrize(("items", "rows"), [(3, None), (2, np.ones(3, bool)), (2, np.zeros(2, bool))])
def test_unequal_tables_and_empty_subsets_are_rejected(items, rows):
    with pytest.raises(Refused, match="items"):
        paired_tests(RATIO, [build_table([1, 1], [1, 1]), build_table([1] * items, [1] * items)], rows)


def get_rank_ranges(*arguments):
    return [(rank_range.best, rank_range.worst) for rank_range in places(*arguments)]


@pytest.mark.parametrize(
    ("higher_is_better", "ranges"),
    [(True, [(2, 3), (4, 4), (1, 1), (2, 3)]), (False, [(2, 3), (1, 1), (4, 4), (2, 3)])],
)
def test_rank_ranges_follow_the_metric_and_span_the_systems_that_do_not_differ(higher_is_better, ranges):
    tables = [build_table(numerators, [9] * 40) for numerators in ([5] * 40, [1] * 40, [9] * 40, [6] + [5] * 39)]
    assert get_rank_ranges(replace(RATIO, higher_is_better=higher_is_better), tables, None) == ranges


@pytest.mark.parametrize("seed", range(6))
def test_rank_ranges_count_exactly_the_pairs_that_the_full_test_calls_significant(seed):
    tables = list(generate_tables(seed, 20, 700))
    rows = np.arange(700) % 5 > 0
    pairs = [pair for pair in paired_tests(F, tables, rows, seed=seed) if pair.significant]
    winners, losers = zip(
        *((pair.a, pair.b) if pair.difference > 0 else (pair.b, pair.a) for pair in pairs), strict=True
    )
    assert 20 < len(pairs) < 170
    assert get_rank_ranges(F, tables, rows, seed) == [
        (1 + losers.count(system), 20 - winners.count(system)) for system in range(20)
    ]


def test_rank_ranges_stop_testing_a_pair_that_cannot_differ():
    calls = []
    metric = PooledMetric("flat", "Flat", lambda table: lambda weights: calls.append(1) or Fraction(1))
    assert get_rank_ranges(metric, [build_table([1] * 6, [1] * 6)] * 2, None) == [(1, 2), (1, 2)]
    assert len(calls) < get_trial_count(2) / 4


def test_an_undefined_score_or_a_lone_system_may_hold_any_rank():
    tables = [build_table([level] * 40, [denominators] * 40) for level, denominators in ((0, 0), (1, 9), (9, 9))]
    assert get_rank_ranges(replace(RATIO, empty=None), tables, None) == [(1, 3), (1, 2), (2, 3)]
    assert [get_rank_ranges(RATIO, tables[:count], None) for count in (0, 1)] == [[], [(1, 1)]]


@pytest.mark.parametrize("seed", range(4))
def test_a_group_starts_where_all_earlier_systems_are_significantly_better_than_all_later_ones(seed):
    rng = np.random.default_rng(seed)
    levels = rng.permutation([0.1, 0.3, 0.34, 0.38, 0.42, 0.7, 0.71, 0.95])
    tables = [build_table(rng.binomial(9, level, 60), [9] * 60) for level in levels]
    significant_pairs = {
        frozenset((pair.a, pair.b)) for pair in paired_tests(RATIO, tables, seed=seed) if pair.significant
    }
    order = sorted(range(8), key=lambda system: RATIO.compute_value(tables[system]))
    boundaries = [
        index for index in range(1, 8) if all({a, b} in significant_pairs for a in order[:index] for b in order[index:])
    ]
    results = places(RATIO, tables, None, seed)
    assert 3 <= len(boundaries) < 7
    assert [results[system].group for system in order] == [
        1 + sum(boundary <= index for boundary in boundaries) for index in range(8)
    ]
