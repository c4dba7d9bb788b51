"""The results of scoring one file."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass
from functools import cached_property
from typing import Any, Literal
lazy import html

lazy import pandas as pd

from scoring.metrics import Mask, MetricFormat, Table, Value, get_item_columns, sum_column
lazy from scoring.task import Task

type Evidence = dict[str, Any]
"""The comparison behind one item's counts, as JSON-serializable data. Its "kind" selects how it is rendered."""


@dataclass(frozen=True)
class Tally:
    """What a task counts in one system file."""

    table: Table
    """Numeric columns, with a row for each gold item in the order of `Task.keys`."""
    feedback: Sequence[str]
    """The warnings that `Task.check` gives. Participants read them, so they must not depend on gold."""
    evidence: Callable[[int], Evidence]
    """Returns the evidence for a row, counted from 0."""
    _: KW_ONLY
    notes: Sequence[str] = ()
    """Warnings that depend on gold. Only those who hold gold may see them."""


@dataclass(frozen=True)
class ScoreSummary:
    """The counts and the exact metric values of a set of items."""

    counts: dict[str, int | float]
    values: dict[str, Value]

    @property
    def metrics(self) -> dict[str, float | None]:
        return {name: None if value is None else float(value) for name, value in self.values.items()}


@dataclass(frozen=True)
class Breakdown:
    """Scores by group, such as by word category or chunk type."""

    title: str
    metric_formats: Sequence[MetricFormat]
    groups: Mapping[str, ScoreSummary]


@dataclass(frozen=True)
class Chart:
    """A plot's data, such as a precision-recall curve or a histogram of ranks."""

    title: str
    kind: Literal["line", "bar"]
    x_title: str
    y_title: str
    series: Mapping[str, Sequence[tuple[float | str, float]]]
    """The points of each line or set of bars, a few hundred at most. Proportions are in percent."""


class Report:
    """One file, scored against prepared gold."""

    def __init__(self, gold: Task[Any], tally: Tally, recount: Callable[[], Tally] | None = None) -> None:
        """`recount` is a picklable function that computes `tally` again. Only pickling needs it."""
        self.gold = gold
        self.tally = tally
        self._recount = recount

    @cached_property
    def tally(self) -> Tally:
        """The counts per item. An unpickled report computes them on first use."""
        assert self._recount is not None
        return self._recount()

    def totals(self, rows: Mask | None = None) -> ScoreSummary:
        """Return the score of the rows that a Boolean mask selects, or of all rows."""
        table = self.tally.table
        counts = {name: sum_column(table[name], rows) for name in self.gold.counts}
        values = {metric.name: metric.compute_value(table, rows) for metric in self.gold.metrics(self.gold.options)}
        return ScoreSummary(counts, values)

    def breakdowns(self, rows: Mask | None = None) -> Sequence[Breakdown]:
        """Return the scores of `rows` by each grouping that the task offers."""
        return self.gold.breakdowns(self, rows)

    def by_masks(self, title: str, masks: Mapping[str, Mask], rows: Mask | None = None) -> Breakdown:
        """Return a breakdown with a group for each mask that selects any of `rows`."""
        count_names = self.gold.get_headline_counts(self.gold.options)
        groups = {}
        for name, mask in masks.items():
            group_rows = mask if rows is None else mask & rows
            if group_rows.any():
                summary = self.totals(group_rows)
                groups[name] = ScoreSummary({count: summary.counts[count] for count in count_names}, summary.values)
        metrics = self.gold.get_metrics_by_name(self.gold.options)
        return Breakdown(title, [metrics[name] for name in self.gold.headline(self.gold.options)], groups)

    @cached_property
    def overall(self) -> ScoreSummary:
        return self.totals()

    @property
    def counts(self) -> dict[str, int | float]:
        return self.overall.counts

    @property
    def metrics(self) -> dict[str, float | None]:
        return self.overall.metrics

    @cached_property
    def warnings(self) -> list[str]:
        """Every warning, including those that depend on gold: a server shows participants `tally.feedback` instead."""
        return [*self.tally.feedback, *self.tally.notes, *self.gold.notes]

    @property
    def signature(self) -> str:
        return self.gold.signature

    @cached_property
    def items(self) -> pd.DataFrame:
        """A row for each item: its text, then its counts."""
        return pd.DataFrame({"item": self.gold.keys, **get_item_columns(self.tally.table)})

    def format_metrics(self) -> list[tuple[str, str]]:
        """Return each metric's title and formatted value."""
        metrics = self.gold.metrics(self.gold.options)
        return [(metric.title, metric.format_value(self.overall.values[metric.name])) for metric in metrics]

    def __getstate__(self) -> dict[str, Any]:
        """Replace the tally, which holds closures over the task's data structures, by its totals and `recount`."""
        state = {name: getattr(self, name) for name in ("gold", "_recount", "overall", "warnings")}
        if self._recount is None:
            state["tally"] = self.tally
        return state

    def __repr__(self) -> str:
        scores = ", ".join(f"{name}={self.metrics[name]}" for name in self.gold.headline(self.gold.options))
        return f"<Report {self.signature} {scores}>"

    def _repr_html_(self) -> str:
        """Return the table that Jupyter displays."""
        counts = format_counts(self.counts)
        return render_html_table(self.signature, [*self.format_metrics(), *counts], self.warnings)


def format_counts(counts: Mapping[str, float]) -> list[tuple[str, str]]:
    """Return each count's title and formatted value."""
    return [(name.replace("_", " ").capitalize(), f"{round(count, 2):,}") for name, count in counts.items()]


def render_html_table(caption: str, rows: Iterable[Sequence[str]], warnings: Iterable[str] = ()) -> str:
    """Return a table for a notebook, with each row's first cell as its header, and `warnings` below."""
    lines = [f"<table><caption>{html.escape(caption)}</caption>"]
    for header, *cells in rows:
        data_cells = "".join(f"<td>{html.escape(cell)}</td>" for cell in cells)
        lines.append(f"<tr><th>{html.escape(header)}</th>{data_cells}</tr>")
    lines.append("</table>")
    lines.extend(f"<p>Warning: {html.escape(warning)}</p>" for warning in warnings)
    return "\n".join(lines)
