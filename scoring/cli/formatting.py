"""A report as text or as JSON data."""

from collections.abc import Iterator
from typing import Any

from scoring.cli.terminal import format_table
from scoring.errors import format_count
from scoring.metrics import count_items
from scoring.report import Breakdown, Report, format_counts


def serialize_report(report: Report, with_breakdowns: bool, with_items: bool) -> dict[str, Any]:
    result: dict[str, Any] = {
        "task": report.gold.name,
        "signature": report.signature,
        "counts": report.counts,
        "metrics": report.metrics,
        "warnings": list(report.warnings),
    }
    if with_breakdowns:
        result["breakdowns"] = {breakdown.title: _serialize_groups(breakdown) for breakdown in report.breakdowns()}
    if with_items:
        result["items"] = [report.tally.evidence(row) for row in range(count_items(report.tally.table))]
    return result


def format_report(report: Report) -> str:
    """Return the metrics and counts, each breakdown, and the signature."""
    rows = report.format_metrics()
    if report.counts:
        rows += [("", ""), *format_counts(report.counts)]
    summary = format_table(rows)
    footer = f"{format_count(count_items(report.tally.table), report.gold.item)}, {report.signature}"
    return "\n\n".join([summary, *map(_format_breakdown, report.breakdowns()), footer])


def iterate_trace(report: Report) -> Iterator[str]:
    """Yield each item's number and evidence."""
    for row in range(count_items(report.tally.table)):
        text = report.gold.describe(report.tally.evidence(row))
        if "\n" in text:
            yield f"{report.gold.item.capitalize()} {row + 1}\n{text}\n"
        else:
            yield f"{row + 1}\t{text}"


def _serialize_groups(breakdown: Breakdown) -> dict[str, Any]:
    return {name: {"counts": group.counts, "metrics": group.metrics} for name, group in breakdown.groups.items()}


def _format_breakdown(breakdown: Breakdown) -> str:
    metrics = breakdown.metric_formats
    first_counts = next((group.counts for group in breakdown.groups.values()), {})
    count_titles = [title for title, _ in format_counts(first_counts)]
    rows = [[breakdown.title, *(metric.title for metric in metrics), *count_titles]]
    for name, group in breakdown.groups.items():
        values = [metric.format_value(group.values[metric.name]) for metric in metrics]
        counts = [count for _, count in format_counts(group.counts)]
        rows.append([name, *values, *counts])
    return format_table(rows)
