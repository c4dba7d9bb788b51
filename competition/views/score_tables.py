"""The tables of metrics and counts on a submission's page."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from competition import visibility
from competition.models import Submission
from scoring.metrics import MetricFormat

MAX_INLINE_COUNTS = 8
"""More counts would push the error analysis out of view, so they go in a disclosure element."""


class CountRow(NamedTuple):
    metric: MetricFormat
    count_names: list[str]


class CountGrid(NamedTuple):
    """Counts named METRIC_COLUMN, such as "las_correct", with a row for each metric."""

    columns: list[str]
    rows: list[CountRow]


def get_score_context(submission: Submission) -> dict[str, Any]:
    """Return the context of partials/scores.html."""
    gold = submission.test_set.gold
    scores = visibility.get_scores(submission)
    shown_names = set(gold.ranked_by)
    count_names: list[str] = []
    for totals in scores.by_subset.values():
        shown_names.update(name for name, value in totals.values.items() if value is not None)
        count_names = count_names or list(totals.counts)
    metrics = [metric for name, metric in gold.metric_formats.items() if name in shown_names]
    context = {
        "scores": scores,
        "ranking_metric": gold.ranking[0],
        "headline_metrics": [metric for metric in metrics if metric.name in gold.headline],
        "further_metrics": [metric for metric in metrics if metric.name not in gold.headline],
    }
    if len(count_names) <= MAX_INLINE_COUNTS:
        return context | {"inline_count_names": count_names}
    return context | {"further_count_names": count_names, "count_grid": _build_grid(count_names, gold.metric_formats)}


def _build_grid(count_names: Sequence[str], metrics: Mapping[str, MetricFormat]) -> CountGrid | None:
    """Return the grid of `count_names`, or None unless they give the same columns for each of several `metrics`."""
    columns_by_prefix = defaultdict(list)
    for name in count_names:
        prefix, _, column = name.rpartition("_")
        columns_by_prefix[prefix].append(column)
    columns, *other_column_lists = columns_by_prefix.values()
    if not columns_by_prefix.keys() <= metrics.keys() or any(other != columns for other in other_column_lists):
        return None
    rows = [CountRow(metrics[prefix], [f"{prefix}_{column}" for column in columns]) for prefix in columns_by_prefix]
    return CountGrid(columns, rows)
