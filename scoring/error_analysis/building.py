"""From a report to the stored form of its error analysis."""

from collections.abc import Iterator, Sequence
from functools import cache
from typing import Any

import numpy as np

from scoring.error_analysis.evidence import KINDS, PRERENDERED_KIND
from scoring.error_analysis.losses import compute_losses, get_metric_terms
from scoring.error_analysis.rendering import compile_template
from scoring.error_analysis.storage import JsonObject, encode_json, pack_analysis
from scoring.error_analysis.typography import truncate
from scoring.metrics import Column, Mask, Metric, count_items
from scoring.report import Breakdown, Chart, Evidence, Report
from scoring.task import Task
lazy from scoring.error_analysis.plots import plot_chart

MAX_ITEM_BYTES = 200_000
MAX_TEXT_LENGTH = 10_000


def build_analysis(report: Report, rows: Mask | None) -> bytes:
    """Return the stored analysis of the rows that a Boolean mask selects, or of all. No other row affects it."""
    gold = report.gold
    table = report.tally.table
    row_indices = np.arange(count_items(table)) if rows is None else np.flatnonzero(rows)
    metrics = _get_ordering_metrics(gold)
    item_metric = metrics[-1] if metrics else None
    losses = [compute_losses(metric, table, row_indices) for metric in metrics] or [np.zeros(len(row_indices))]
    item_sizes = get_metric_terms(item_metric, table, row_indices)[1] if item_metric else losses[0]
    # lexsort's last key is the primary one. Among equal losses, smaller items come first.
    order = np.lexsort([item_sizes, *(-loss for loss in reversed(losses))])
    header: JsonObject = {
        "item": gold.item,
        "size": len(row_indices),
        "kind": "text",
        "metric": item_metric.title if item_metric else None,
        "counts": [name.replace("_", " ") for name in gold.get_headline_counts(gold.options)],
        "breakdowns": [],
        "charts": [],
    }
    if len(row_indices):
        header["kind"] = _get_stored_kind(gold, report.tally.evidence(int(row_indices[0])))
        header["breakdowns"] = [
            _serialize_breakdown(breakdown) for breakdown in report.breakdowns(rows) if breakdown.groups
        ]
        header["charts"] = [
            _serialize_chart(chart) for chart in gold.charts(report, rows) if any(chart.series.values())
        ]
    # Both columns are in gold's order. "places" holds each row's index among the stored items.
    columns = {"places": np.argsort(order).tolist(), "losses": losses[0].tolist()}
    return pack_analysis(header, _serialize_items(report, row_indices[order], item_metric), columns)


def _get_ordering_metrics(gold: Task[Any]) -> list[Metric]:
    """Return the ranking metric and the task's first one, as far as they are ratios, which each item has a share in.

    The second breaks ties, as the ranking metric may ignore some items.
    """
    ratio_metrics = {metric.name: metric for metric in gold.metrics(gold.options) if isinstance(metric, Metric)}
    names = [gold.ranking(gold.options)[0], *list(ratio_metrics)[:1]]
    return [ratio_metrics[name] for name in names if name in ratio_metrics]


def _serialize_items(report: Report, row_indices: Column, metric: Metric | None) -> Iterator[tuple[bytes, str]]:
    gold = report.gold
    keys = gold.keys
    count_columns = [report.tally.table[name][row_indices].tolist() for name in gold.get_headline_counts(gold.options)]
    scores = _format_item_scores(report, row_indices, metric)
    for index, row in enumerate(row_indices.tolist()):
        key = truncate(keys[row], MAX_TEXT_LENGTH)
        item = {"key": key, "score": scores[index], "counts": [column[index] for column in count_columns]}
        evidence = report.tally.evidence(row)
        stored_evidence, search_text = _convert_evidence(gold, evidence, _get_stored_kind(gold, evidence))
        item_json = encode_json(item | {"evidence": stored_evidence})
        if len(item_json) > MAX_ITEM_BYTES:
            stored_evidence, search_text = _convert_evidence(gold, evidence, "text")
            item_json = encode_json(item | {"evidence": stored_evidence})
        yield item_json, f"{key} / {search_text}"


def _get_stored_kind(gold: Task[Any], evidence: Evidence) -> str:
    if gold.evidence_template is not None:
        return PRERENDERED_KIND
    return evidence["kind"] if evidence.get("kind") in KINDS else "text"


def _convert_evidence(gold: Task[Any], evidence: Evidence, kind: str) -> tuple[Evidence, str]:
    """Return `evidence` as it is stored under `kind`, and its searchable text."""
    if kind not in ("text", PRERENDERED_KIND):
        return evidence, KINDS[kind].get_search_text(evidence)
    text = truncate(evidence["text"] if evidence.get("kind") == "text" else gold.describe(evidence), MAX_TEXT_LENGTH)
    if kind == "text":
        return {"kind": kind, "text": text}, text
    # Rendering here lets a page show the item without importing the task.
    return {"kind": kind, "html": compile_template(gold.evidence_template).render(evidence=evidence)}, text


def _format_item_scores(report: Report, row_indices: Column, metric: Metric | None) -> Sequence[str | None]:
    if metric is None:
        return [None] * len(row_indices)

    @cache
    def format_ratio(numerator: float, denominator: float) -> str:
        return metric.format_value(metric.divide(numerator, denominator))

    numerators, denominators = get_metric_terms(metric, report.tally.table, row_indices)
    return list(map(format_ratio, numerators.tolist(), denominators.tolist(), strict=True))


def _serialize_breakdown(breakdown: Breakdown) -> JsonObject:
    metrics = breakdown.metric_formats
    groups = []
    for name, summary in breakdown.groups.items():
        bar_length = None
        if metrics and metrics[0].percent:
            bar_length = round(min(100, 100 * (summary.metrics[metrics[0].name] or 0)))
        values = [metric.format_value(summary.values[metric.name]) for metric in metrics]
        groups.append({"name": name, "figures": values, "bar": bar_length, "counts": list(summary.counts.values())})
    first_summary = next(iter(breakdown.groups.values()))
    return {
        "title": breakdown.title,
        "figures": [metric.title for metric in metrics],
        "counts": [name.replace("_", " ") for name in first_summary.counts],
        "groups": groups,
    }


def _serialize_chart(chart: Chart) -> JsonObject:
    series = {
        name: [(x if isinstance(x, str) else float(x), float(y)) for x, y in points]
        for name, points in chart.series.items()
    }
    return {"title": chart.title, "x": chart.x_title, "y": chart.y_title, "series": series, "svg": plot_chart(chart)}
