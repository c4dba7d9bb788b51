"""Accuracy, the bound, efficiency, and the n-gram baseline against which efficiency may be measured."""

from collections.abc import Callable, Sequence
from fractions import Fraction

import numpy as np

from scoring.metrics import Metric, PooledMetric, Table, Value
from scoring.text.ranges import Array

MAX_CONTEXT_LENGTH = 3


def compute_efficiency(achieved: float, baseline: float, bound: float) -> Fraction:
    """Return how far `achieved` lies from `baseline` towards `bound`, from 0 to 1."""
    if achieved < baseline:
        return Fraction(0)
    # The bound is a sum of floats, which must not miss an equal count by a rounding error.
    if achieved >= bound * (1 - 1e-12):
        return Fraction(1)
    return (Fraction(achieved) - Fraction(baseline)) / (Fraction(bound) - Fraction(baseline))


def count_ngram_hits(symbols: Sequence[str]) -> int:
    """Count the hits of a predictor that learns online, and backs off from the longest context that it has seen."""
    ngram_counts: dict[tuple[str, ...], int] = {}
    # By context, the negated count and the text of its most frequent successor. The least such pair wins.
    best_successors: dict[tuple[str, ...], tuple[int, str]] = {}
    hit_count = 0
    for index, symbol in enumerate(symbols):
        ngram = tuple(symbols[max(0, index - MAX_CONTEXT_LENGTH) : index + 1])
        prediction = None
        while ngram:
            context = ngram[:-1]
            best = best_successors.get(context)
            if prediction is None and best is not None:
                prediction = best[1]
            ngram_counts[ngram] = ngram_counts.get(ngram, 0) + 1
            candidate = (-ngram_counts[ngram], symbol)
            if best is None or candidate < best:
                best_successors[context] = candidate
            ngram = ngram[1:]
        hit_count += prediction == symbol
    return hit_count


def _prepare_efficiency(table: Table) -> Callable[[Array], Value]:
    columns = np.stack([table["hits"], table["chance"], table["bound"]])

    def compute_weighted_efficiency(weights: Array) -> Value:
        return compute_efficiency(*(columns @ weights).tolist()) if weights.any() else None

    return compute_weighted_efficiency


ACCURACY = Metric("accuracy", "Accuracy", lambda table: (table["hits"], table["symbols"]))
BOUND = Metric("bound", "Bound", lambda table: (table["bound"], table["symbols"]), empty=None, secret=True)
EFFICIENCY = PooledMetric("efficiency", "Efficiency", _prepare_efficiency, secret=True)
