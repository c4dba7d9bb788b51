"""The same views as one HTML file that loads no resource and runs no script."""

import json
import os
from collections.abc import Sequence
from dataclasses import replace
from itertools import pairwise
from pathlib import Path, PurePath
from typing import Any

from scoring.error_analysis import plots
from scoring.error_analysis.building import build_analysis
from scoring.error_analysis.comparisons import DifferingItems, format_estimate
from scoring.error_analysis.evidence import get_page_size
from scoring.error_analysis.rendering import render_template
from scoring.error_analysis.storage import JsonObject, StoredAnalysis
from scoring.metrics import build_sort_key, count_items
from scoring.report import Report, format_counts
from scoring.significance import describe_too_few_items
from scoring.significance.comparison import Comparison, format_p_value
from scoring.significance.statistics import paired_estimates

MAX_PAGES = 40
"""Limits a file's size. A comparison shares these pages among its pairs of systems."""
STATIC_DIRECTORY = Path(__file__).parent / "static"
STYLESHEETS = ("pico/pico.amber.min.css", "error_analysis/standalone.css", "error_analysis/views.css")


def render_score_page(name: str, report: Report) -> str:
    gold = report.gold
    analysis = StoredAnalysis(build_analysis(report, None))
    page_size = get_page_size(analysis.header["kind"])
    item_count = min(analysis.header["size"], MAX_PAGES * page_size)
    scores = dict(zip(report.overall.values, report.format_metrics(), strict=True))
    return _render_page(
        "score_page.j2",
        title=name,
        subtitle=gold.title,
        signature=report.signature,
        warnings=report.warnings,
        headline=[scores[metric_name] for metric_name in gold.headline(gold.options)],
        summary_rows=[*scores.values(), *format_counts(report.counts)],
        header=analysis.header,
        items=analysis.read_items(range(item_count)),
        page_size=page_size,
    )


def render_comparison_page(comparison: Comparison, analyses: Sequence[bytes]) -> str:
    """Render all tests, and each system against the next in rank: item by item too, unless `analyses` is empty."""
    comparison = replace(comparison, names=_remove_common_directory(comparison.names))
    metric = comparison.metric
    sort_keys = [build_sort_key([metric], {metric.name: system.value}) for system in comparison.systems]
    order = sorted(range(len(sort_keys)), key=sort_keys.__getitem__)
    system_rows = comparison.format_systems()[1:]
    return _render_page(
        "comparison_page.j2",
        title=f"{len(order)} systems compared",
        subtitle=f"Ranked by {metric.title}" + ("" if metric.higher_is_better else " (lower is better)"),
        signature=comparison.signature,
        warnings=comparison.warnings,
        comparison=comparison,
        system_rows=[system_rows[index] for index in order],
        plot=_plot_systems(comparison, order),
        neighbours=[_compare_neighbours(comparison, indices, analyses) for indices in pairwise(order)],
    )


def _remove_common_directory(paths: Sequence[str]) -> list[str]:
    parts_by_path = [PurePath(path).parts for path in paths]
    while all(len(parts) > 1 and parts[0] == parts_by_path[0][0] for parts in parts_by_path):
        parts_by_path = [parts[1:] for parts in parts_by_path]
    return [os.fspath(PurePath(*parts)) for parts in parts_by_path]


def _plot_systems(comparison: Comparison, order: Sequence[int]) -> str:
    rows = []
    for index in order:
        system = comparison.systems[index]
        if system.value is not None:
            low, high = system.interval or (None, None)
            rows.append((comparison.names[index], float(system.value), low, high))
    item_count = count_items(comparison.tables[0]) if comparison.rows is None else int(comparison.rows.sum())
    metric = comparison.metric
    return plots.plot_intervals(metric.title, rows, metric.percent, note=describe_too_few_items(item_count))


def _compare_neighbours(comparison: Comparison, indices: tuple[int, int], analyses: Sequence[bytes]) -> JsonObject:
    tables = [comparison.tables[index] for index in indices]
    *_, difference = paired_estimates(comparison.metric, tables, comparison.rows, seed=comparison.seed)
    test = next(pair for pair in comparison.pairs if {pair.a, pair.b} == set(indices))
    context = {
        "names": [comparison.names[index] for index in indices],
        "difference": format_estimate(comparison.metric, difference),
        "has_interval": difference.interval is not None,
        "significant": test.significant,
        "p_holm": format_p_value(test.p_holm, comparison.trials),
        "header": None,
    }
    if not analyses:
        return context
    items = DifferingItems(comparison.metric, tables, comparison.rows, [analyses[index] for index in indices])
    page_size = get_page_size(items.header["kind"]) // 2
    max_count = page_size * max(1, MAX_PAGES // (len(comparison.names) - 1))
    pairs_by_side = [list(map(json.loads, items.iterate_encoded_pairs(side, max_count))) for side in (0, 1)]
    return context | {
        "header": items.header,
        "win_counts": items.win_counts,
        "pairs_by_side": pairs_by_side,
        "page_size": page_size,
    }


def _render_page(template_name: str, **context: Any) -> str:
    css = "\n".join((STATIC_DIRECTORY / path).read_text() for path in STYLESHEETS)
    return render_template(template_name, css=css, **context)
