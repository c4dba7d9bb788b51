from dataclasses import replace
from fractions import Fraction

import numpy as np
import pytest

from scoring.metrics import assign_ranks, build_f_metrics, build_sort_key

METRICS = F, PRECISION, RECALL = build_f_metrics(lambda table: (table["matched"], table["predicted"], table["gold"]))
TABLE = {"matched": np.array([1, 3, 0]), "predicted": np.array([2, 4, 0]), "gold": np.array([4, 3, 0])}


def test_metrics_are_exact_ratios_of_sums():
    assert [metric.compute_value(TABLE) for metric in METRICS] == [Fraction(8, 13), Fraction(2, 3), Fraction(4, 7)]


def test_a_mask_selects_rows():
    assert F.compute_value(TABLE, np.array([True, False, True])) == Fraction(1, 3)


@pytest.mark.parametrize("empty", [Fraction(0), Fraction(1), None])
def test_a_metric_declares_its_value_for_a_zero_denominator(empty):
    assert replace(F, empty=empty).compute_value(TABLE, np.array([False, False, True])) == empty


def test_values_are_formatted_to_two_decimal_places():
    assert [F.format_value(value) for value in (Fraction(2, 3), Fraction(1), None)] == ["66.67", "100.00", "–"]
    assert replace(F, percent=False).format_value(Fraction(165, 1000)) == "0.17"  # As the classic scripts print it.


def test_ranking_detects_differences_too_small_for_floats():
    better = {"f_measure": Fraction(1, 3) + Fraction(1, 10**30)}
    worse = {"f_measure": Fraction(1, 3)}
    assert build_sort_key([F], better) < build_sort_key([F], worse)


@pytest.mark.parametrize(("higher", "order"), [(True, [1, 0, None]), (False, [0, 1, None])])
def test_the_best_sorts_first_and_undefined_last(higher, order):
    ranking = [replace(F, higher_is_better=higher)]
    assert sorted([None, 0, 1], key=lambda value: build_sort_key(ranking, {"f_measure": value})) == order


def test_exact_ties_share_a_rank():
    assert assign_ranks("aabccd") == [1, 1, 3, 4, 4, 6]
