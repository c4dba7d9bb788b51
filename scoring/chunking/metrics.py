"""The metrics of the three evaluations, as functions of the item table."""

from collections.abc import Callable, Mapping, Sequence
from fractions import Fraction
from functools import partial

import numpy as np

from scoring.chunking.confidence import Confidence
from scoring.metrics import AnyMetric, Metric, PooledMetric, Table, Value, build_f_metrics
from scoring.report import ScoreSummary
from scoring.text.ranges import Array

COUNTS = ("matched", "predicted", "gold")
NOT_LISTED = -1
"""The rank of a gold chunking that an n-best list lacks."""


def _get_first_best_counts(table: Table) -> tuple[Array, Array, Array]:
    return table["matched"], table["predicted"], table["gold"]


def _get_coverage_terms(table: Table) -> tuple[Array, Array]:
    is_listed = table["rank"] != NOT_LISTED
    return is_listed.astype(np.int64), table["has_nbest"]


def _prepare_mean_reciprocal_rank(table: Table) -> Callable[[Array], Value]:
    """The metric is pooled only to remain exact, which a column of reciprocals would not be."""
    positions = table["rank"].astype(np.int64) + 1

    def compute_value(weights: Array) -> Value:
        if not weights @ table["has_nbest"]:
            return None
        counts = np.bincount(positions, weights)
        counts[NOT_LISTED + 1] = 0
        terms = [Fraction(int(counts[position]), position) for position in np.flatnonzero(counts).tolist()]
        return sum(terms, Fraction(0)) / int(weights.sum())

    return compute_value


FIRST_BEST_METRICS = build_f_metrics(_get_first_best_counts)
N_BEST_METRICS = (
    PooledMetric("mean_reciprocal_rank", "Mean reciprocal rank", _prepare_mean_reciprocal_rank),
    Metric("coverage", "Coverage", _get_coverage_terms, None),
)


def build_metrics(precision_at: Sequence[int]) -> list[AnyMetric]:
    """Return every metric. Those of the n-best or confidence evaluation are undefined for a file that lacks it."""
    return [*FIRST_BEST_METRICS, *N_BEST_METRICS, *build_confidence_metrics(precision_at)]


def build_confidence_metrics(precision_at: Sequence[int]) -> list[PooledMetric]:
    metrics = [
        _build_confidence_metric("average_precision", "Average precision", Confidence.average_precision),
        _build_confidence_metric("max_f_measure", "Maximum F", Confidence.max_f_measure),
        _build_confidence_metric("break_even", "Break-even", Confidence.break_even),
        _build_confidence_metric("reciprocal_rank", "Reciprocal rank", Confidence.reciprocal_rank),
    ]
    for k in sorted(set(precision_at)):
        formula = partial(Confidence.precision_at, k=k)
        metrics.append(_build_confidence_metric(f"precision_at_{k}", f"Precision at {k}", formula))
    return metrics


def summarize_first_best(counts: Mapping[str, int]) -> ScoreSummary:
    """Return the first-best metrics of summed `counts`."""
    table = {name: np.array([count]) for name, count in counts.items()}
    return ScoreSummary(dict(counts), {metric.name: metric.compute_value(table) for metric in FIRST_BEST_METRICS})


def count_ranks(ranks: Array) -> dict[int, int]:
    """Return the number of sentences at each rank that occurs."""
    distinct_ranks, counts = np.unique(ranks, return_counts=True)
    return dict(zip(distinct_ranks.tolist(), counts.tolist(), strict=True))


class CandidatePool:
    """The scored candidates of all sentences, sorted once for any number of subsets and resamples."""

    def __init__(self, table: Table) -> None:
        # Complex numbers sort by both parts in one pass: descending score, then the sentence's index in gold.
        order = np.argsort(-table["pool_score"] + 1j * table["pool_sentence"], kind="stable")
        self._table = table
        self._items = table["pool_item"][order]
        self._is_correct = table["pool_right"][order].astype(bool)

    def select_items(self, weights: Array) -> Confidence | None:
        """Return the candidates of each item i, `weights[i]` times, or None if the file has no confidence lists."""
        if not weights @ self._table["has_confidence"]:
            return None
        gold_count = int(weights @ self._table["gold"])
        return Confidence(np.repeat(self._is_correct, weights[self._items]), gold_count)


def _build_confidence_metric(name: str, title: str, formula: Callable[[Confidence], Value]) -> PooledMetric:
    return PooledMetric(name, title, partial(_prepare_confidence_metric, formula))


def _prepare_confidence_metric(formula: Callable[[Confidence], Value], table: Table) -> Callable[[Array], Value]:
    pool = CandidatePool(table)

    def compute_value(weights: Array) -> Value:
        candidates = pool.select_items(weights)
        return None if candidates is None else formula(candidates)

    return compute_value
