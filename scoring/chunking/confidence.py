"""The metrics and curves of scored candidates, pooled over sentences."""

from fractions import Fraction

import numpy as np

from scoring.metrics import Value
from scoring.text.ranges import Array

DECIMAL_PLACES = 13
"""Average precision is rounded to this. Its exact fraction can have a million digits, and a float ends in noise."""


class Confidence:
    """Candidates by descending score. A metric whose denominator is zero is None, and such a curve is empty.

    The manual documents the methods' names. The attributes `gold`, `candidates`, `right` and `missed` are counts.
    """

    def __init__(self, is_correct: Array, gold_count: int) -> None:
        self._correct_ranks = np.flatnonzero(is_correct) + 1
        """The 1-based rank of each correct candidate."""
        self.gold = gold_count
        self.candidates = len(is_correct)
        self.right = len(self._correct_ranks)
        self.missed = gold_count - self.right

    def average_precision(self) -> Value:
        if not self.gold:
            return None
        precisions = np.arange(1, self.right + 1) / self._correct_ranks
        return round(Fraction(precisions.sum()) / self.gold, DECIMAL_PLACES)

    def max_f_measure(self) -> Value:
        if not self.right:
            return Fraction(0)
        correct_counts = np.arange(1, self.right + 1)
        best_index = (correct_counts / (self._correct_ranks + self.gold)).argmax()
        return Fraction(2 * int(correct_counts[best_index]), int(self._correct_ranks[best_index]) + self.gold)

    def precision_at(self, k: int) -> Value:
        if k < 0:
            raise ValueError(f"k must not be negative, but is {k}")
        if k == 0:
            return Fraction(1)
        return Fraction(int(self._count_correct(k)), k)

    def break_even(self) -> Value:
        return self.precision_at(self.gold) if self.gold else None

    def reciprocal_rank(self) -> Value:
        return Fraction(1, int(self._correct_ranks[0])) if self.right else Fraction(0)

    def pr_curve(self, interpolated: bool = False) -> Array:
        """Return rows of recall and precision, from (0, 1) to (1, 0)."""
        if not self.gold:
            return np.empty((0, 2))
        ranks = np.arange(1, self.candidates + 1)
        correct_counts = self._count_correct(ranks)
        inner_points = np.column_stack([correct_counts / self.gold, correct_counts / ranks])
        points = np.vstack([(0, 1), inner_points[correct_counts > 0], (1, 0)])
        if not interpolated:
            return points
        points[:, 1] = np.maximum.accumulate(points[::-1, 1])[::-1]
        return points[np.diff(points[:, 0], prepend=-1) > 0]

    def roc_curve(self, interpolated: bool = False) -> Array:
        """Return rows of false positive rate and recall, from (0, 0) to (1, 1)."""
        incorrect_count = self.candidates - self.right
        if not self.gold or not incorrect_count:
            return np.empty((0, 2))
        ranks = np.arange(1, self.candidates + 1)
        correct_counts = self._count_correct(ranks)
        inner_points = np.column_stack([(ranks - correct_counts) / incorrect_count, correct_counts / self.gold])
        points = np.vstack([(0, 0), inner_points, (1, 1)])
        if not interpolated:
            return points
        return points[np.diff(points[:, 0], append=2) > 0]

    def eleven_point_precision(self) -> list[float]:
        """Return the interpolated precision at a recall of 0, 0.1, ..., 1."""
        if not self.gold:
            return []
        recall, precision = self.pr_curve(interpolated=True).T
        recall_levels = np.arange(11) / 10 - 1e-13
        return precision[np.searchsorted(recall, recall_levels)].tolist()

    def area_under_pr(self, interpolated: bool = False) -> float | None:
        return _integrate_curve(self.pr_curve(interpolated))

    def area_under_roc(self, interpolated: bool = False) -> float | None:
        return _integrate_curve(self.roc_curve(interpolated))

    def _count_correct(self, ranks: Array | int) -> Array:
        """Return how many candidates up to each of `ranks` are correct."""
        return np.asarray(np.searchsorted(self._correct_ranks, ranks, side="right"))


def _integrate_curve(points: Array) -> float | None:
    return float(np.trapezoid(points[:, 1], points[:, 0])) if len(points) else None
