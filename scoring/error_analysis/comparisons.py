"""Two systems side by side: whether their difference is significant, and on which items it arises."""

import json
from collections.abc import Iterator, Sequence

lazy import numpy as np

from scoring.error_analysis.evidence import get_page_size
from scoring.error_analysis.rendering import PageLink, Pagination, render_template
from scoring.error_analysis.storage import JsonObject, StoredAnalysis, pack_analysis
from scoring.metrics import AnyMetric, Column, Mask, Metric, MetricFormat, Table, count_items
from scoring.significance import describe_too_few_items
from scoring.significance.comparison import format_interval, format_p_value
lazy from scoring.error_analysis.losses import compute_losses
lazy from scoring.significance import statistics


class DifferingItems:
    """The items on which two systems differ. Side 0 holds those where the first has fewer errors, side 1 the others."""

    def __init__(
        self, metric: AnyMetric, tables: Sequence[Table], rows: Mask | None, analyses: Sequence[bytes]
    ) -> None:
        self._analyses = [StoredAnalysis(data) for data in analyses]
        row_indices = _get_row_indices(tables, rows)
        if [analysis.header["size"] for analysis in self._analyses] != [len(row_indices)] * 2:
            raise ValueError("analyses must hold two analyses of the rows that are compared.")
        if isinstance(metric, Metric):
            first_losses, second_losses = (compute_losses(metric, table, row_indices) for table in tables)
        else:
            first_losses, second_losses = (np.array(analysis.read_column("losses")) for analysis in self._analyses)
        self._rows_by_side = [_sort_gains(second_losses - first_losses), _sort_gains(first_losses - second_losses)]
        self.header = {name: self._analyses[0].header[name] for name in ("item", "size", "kind", "metric", "counts")}
        self.win_counts = [len(side_rows) for side_rows in self._rows_by_side]

    def iterate_encoded_pairs(self, side: int, max_count: int | None = None) -> Iterator[bytes]:
        """Yield both systems' versions of each item of a side as a JSON array, the largest difference first."""
        side_rows = self._rows_by_side[side][:max_count]
        items_by_system = []
        for analysis in self._analyses:
            item_indices = np.array(analysis.read_column("places"), np.int64)[side_rows]
            items_by_system.append(analysis.read_encoded_items(item_indices.tolist()))
        for first_item, second_item in zip(*items_by_system, strict=True):
            yield b"[%s,%s]" % (first_item, second_item)


def build_comparison(
    metric: AnyMetric,
    names: Sequence[str],
    tables: Sequence[Table],
    rows: Mask | None,
    analyses: Sequence[bytes] | None,
) -> bytes:
    """Return the stored comparison of two systems.

    `analyses` holds each one's error analysis of the same rows. Without it, the result holds only rounded metric
    values: no count, and nothing of any item.
    """
    *estimates, difference = statistics.paired_estimates(metric, tables, rows)
    [pair] = statistics.paired_tests(metric, tables, rows)
    leader = None
    if pair.difference:
        leader = 0 if (pair.difference > 0) == metric.higher_is_better else 1
    summary: JsonObject = {
        "metric": metric.title,
        "higher_is_better": metric.higher_is_better,
        "systems": [
            {"name": name, **format_estimate(metric, estimate)} for name, estimate in zip(names, estimates, strict=True)
        ],
        "difference": format_estimate(metric, difference),
        "p_value": format_p_value(pair.p_value, statistics.get_trial_count(2)),
        "significant": pair.significant,
        "leader": leader,
        "interval_note": describe_too_few_items(len(_get_row_indices(tables, rows))),
        "parting": None,
    }
    if analyses is None:
        return pack_analysis(summary, [], {})
    items = DifferingItems(metric, tables, rows, analyses)
    summary["parting"] = {"head": items.header, "sides": [{"wins": count} for count in items.win_counts]}
    pairs = ((pair_json, "") for side in (0, 1) for pair_json in items.iterate_encoded_pairs(side))
    return pack_analysis(summary, pairs, {})


def render_comparison(data: bytes, page: int = 1, link: PageLink = "?page={}".format) -> str:
    """Render a stored comparison as an HTML fragment, with one page of the items on which each system is better."""
    # Release 0.1.0 stored the summary as plain JSON, with each side's first page of items inline as "pairs".
    stored = None if data.startswith(b"{") else StoredAnalysis(data)
    summary = stored.header if stored else json.loads(data)
    if not summary["parting"]:
        return render_template("comparison.j2", summary=summary, header=None)
    header = summary["parting"]["head"]
    sides = summary["parting"]["sides"]
    win_counts = [side["wins"] for side in sides]
    pagination = Pagination.build(page, max(win_counts) if stored else 0, get_page_size(header["kind"]) // 2, link)
    if stored:
        index_ranges = [range(win_counts[0]), range(win_counts[0], sum(win_counts))]
        pairs_by_side = [stored.read_items(indices[pagination.item_slice]) for indices in index_ranges]
    else:
        pairs_by_side = [side["pairs"] for side in sides]
    return render_template(
        "comparison.j2",
        summary=summary,
        header=header,
        win_counts=win_counts,
        pairs_by_side=pairs_by_side,
        pagination=pagination,
    )


def format_estimate(metric: MetricFormat, estimate: statistics.Estimate) -> JsonObject:
    return {"value": metric.format_value(estimate.value), "interval": format_interval(metric, estimate.interval)}


def _get_row_indices(tables: Sequence[Table], rows: Mask | None) -> Column:
    return np.arange(count_items(tables[0])) if rows is None else np.flatnonzero(rows)


def _sort_gains(gains: Column) -> Column:
    """Return the indices of the positive gains, the largest first."""
    return np.argsort(-gains, kind="stable")[: np.count_nonzero(gains > 0)]
