"""The table of a leaderboard's systems by category, and its JSON, CSV and LaTeX."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any

from django.utils.text import slugify
lazy import pandas as pd

from competition.exports import latex
from competition.exports.formulas import escape_formula
from competition.exports.latex_layout import Cell, Column, format_table
from competition.models import CategoryScores
from competition.ranking import DISQUALIFIED, LeaderboardRow
from competition.visibility import Leaderboard
from scoring.metrics import MetricFormat


@dataclass(frozen=True)
class CategoryTable:
    leaderboard: Leaderboard
    breakdown: str
    """The slug of the breakdown, such as "part-of-speech"."""
    breakdown_titles: dict[str, str]
    """The title of each available breakdown, by its slug."""
    metric: MetricFormat
    metrics: list[MetricFormat]
    """The metrics that the breakdown offers."""
    values: pd.DataFrame
    """A row for each of `leaderboard.rows`, and a column for each category. An undefined value is NaN."""

    @property
    def title(self) -> str:
        return self.breakdown_titles[self.breakdown]

    @property
    def categories(self) -> list[str]:
        return list(self.values.columns)

    def iter_values(self) -> Iterator[tuple[LeaderboardRow, list[float | None]]]:
        for row, values in zip(self.leaderboard.rows, self.values.to_numpy().tolist(), strict=True):
            yield row, [None if pd.isna(value) else value for value in values]

    def format_rows(self) -> list[tuple[LeaderboardRow, list[Cell]]]:
        """Return each row with its formatted values. The best value of each category is bold, unless disqualified."""
        is_eligible = [row.role != DISQUALIFIED for row in self.leaderboard.rows]
        eligible_values = self.values.loc[is_eligible]
        best_values = eligible_values.max() if self.metric.higher_is_better else eligible_values.min()
        formatted_rows = []
        for row, values in self.iter_values():
            cells = []
            for value, best_value in zip(values, best_values, strict=True):
                text = self.metric.format_value(None if value is None else Fraction(value))
                cells.append(Cell(text, is_bold=value == best_value and row.role != DISQUALIFIED))
            formatted_rows.append((row, cells))
        return formatted_rows


def build_category_table(
    leaderboard: Leaderboard, scores: Mapping[int, CategoryScores], breakdown_slug: str = "", metric_name: str = ""
) -> CategoryTable | None:
    """Build the table from each row's finished `scores`, by default for the first breakdown and its first metric.

    Return None if there is no such breakdown or metric.
    """
    if not scores:
        return None
    breakdowns_by_row = [_index_breakdowns(scores[row.submission]) for row in leaderboard.rows]
    breakdowns = {slug: item for row_breakdowns in breakdowns_by_row for slug, item in row_breakdowns.items()}
    breakdown_slug = breakdown_slug or next(iter(breakdowns), "")
    if breakdown_slug not in breakdowns:
        return None
    metrics = [MetricFormat(**stored) for stored in breakdowns[breakdown_slug]["metrics"]]
    metric = next((metric for metric in metrics if metric_name in ("", metric.name)), None)
    if metric is None:
        return None

    row_series = []
    for row_breakdowns in breakdowns_by_row:
        categories = row_breakdowns[breakdown_slug]["categories"] if breakdown_slug in row_breakdowns else []
        values_by_name = {category["name"]: category["metrics"][metric.name] for category in categories}
        row_series.append(pd.Series(values_by_name, dtype=float))
    # A remainder such as "(7 more)" differs between systems, so only the categories that they all have are comparable.
    series_by_index = {index: series for index, series in enumerate(row_series) if not series.empty}
    values = pd.concat(series_by_index, axis="columns", join="inner").T.reindex(range(len(row_series)))
    titles = {slug: item["title"] for slug, item in breakdowns.items()}
    return CategoryTable(leaderboard, breakdown_slug, titles, metric, metrics, values)


def _index_breakdowns(scores: CategoryScores) -> dict[str, dict[str, Any]]:
    return {slugify(item["title"], allow_unicode=True): item for item in scores.breakdowns if item["categories"]}


def serialize_category_table(table: CategoryTable) -> dict[str, Any]:
    leaderboard = table.leaderboard
    rows = []
    for row, values in table.iter_values():
        rows.append(_describe_entry(row) | {"values": dict(zip(table.categories, values, strict=True))})
    return {
        "track": leaderboard.test_set.track.slug,
        "language": leaderboard.test_set.language,
        "subset": leaderboard.subset.value,
        "phase": leaderboard.phase.name if leaderboard.phase else None,
        "release": leaderboard.release.number if leaderboard.release else None,
        "signature": leaderboard.signature,
        "breakdown": table.breakdown,
        "breakdowns": list(table.breakdown_titles),
        "metric": table.metric.name,
        "metrics": [metric.name for metric in table.metrics],
        "categories": table.categories,
        "rows": rows,
    }


def _describe_entry(row: LeaderboardRow) -> dict[str, Any]:
    return {"rank": row.rank, "team": row.team, "system": row.system, "role": row.role, "submission": row.submission}


def format_category_csv(table: CategoryTable) -> str:
    entries = pd.DataFrame([_describe_entry(row) for row in table.leaderboard.rows])
    entries = entries.map(escape_formula).astype({"rank": "Int64"})
    values = table.values.rename(columns=lambda name: str(escape_formula(name)))
    return pd.concat([entries, values], axis="columns").to_csv(index=False, lineterminator="\r\n")


def format_category_latex(table: CategoryTable, conditions: Sequence[str] = ()) -> str:
    """Return the table for an article. `conditions` is the filter that was applied, for the header."""
    rows = table.leaderboard.rows
    key_columns = [
        Column("Team", [Cell(row.team) for row in rows], is_numeric=False),
        Column("System", [latex.build_system_cell(row) for row in rows], is_numeric=False),
    ]
    cell_rows = [cells for _, cells in table.format_rows()]
    value_columns = [Column(name, [cells[index] for cells in cell_rows]) for index, name in enumerate(table.categories)]
    header = latex.format_header([table.leaderboard], conditions, [f"{table.metric.title} by: {table.title}"])
    return header + format_table(key_columns, value_columns)
