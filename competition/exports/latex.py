"""Leaderboards as LaTeX tables, with values formatted as on the page."""

from collections.abc import Sequence
from fractions import Fraction

from competition.exports.latex_layout import Cell, Column, escape_latex, format_table
from competition.exports.matrix import Matrix, MatrixRow
from competition.ranking import LeaderboardRow
from competition.visibility import Leaderboard
from scoring.metrics import MetricFormat

EMPTY_CELL = Cell("–")


def format_leaderboard_latex(leaderboard: Leaderboard, conditions: Sequence[str] = ()) -> str:
    """Return the table of one language. `conditions` is the filter that was applied, for the header."""
    rows = leaderboard.rows
    key_columns = [
        Column("Rank", [Cell(str(row.rank)) if row.rank else EMPTY_CELL for row in rows]),
        Column("Team", [Cell(row.team) for row in rows], is_numeric=False),
        Column("System", [build_system_cell(row) for row in rows], is_numeric=False),
    ]
    main_metric, *other_metrics = leaderboard.columns
    value_columns = [Column(main_metric.title, [_build_main_cell(row, main_metric) for row in rows])]
    if leaderboard.gold.has_item_counts:
        value_columns.append(Column("95% interval", [_build_interval_cell(row, main_metric) for row in rows]))
    for metric in other_metrics:
        cells = [Cell(metric.format_value(row.totals.values[metric.name])) for row in rows]
        value_columns.append(Column(metric.title, cells))
    comments = []
    for row in rows:
        comments += _describe_metadata(f"{row.team} ({row.system})", row.affiliation, row.paper_url, row.code_url)
    return format_header([leaderboard], conditions, comments) + format_table(key_columns, value_columns)


def format_matrix_latex(matrix: Matrix, conditions: Sequence[str] = ()) -> str:
    """Return the table of all languages. `conditions` is the filter that was applied, for the header."""
    rows = matrix.rows
    team_cells = [Cell(f"{row.team} (baseline)" if row.baseline else row.team) for row in rows]
    key_columns = [Column("Team", team_cells, is_numeric=False)]
    if matrix.by == "system":
        key_columns.append(Column("System", [Cell(row.systems[0]) for row in rows], is_numeric=False))
    value_columns = []
    for index, leaderboard in enumerate(matrix.leaderboards):
        cells = [row.cells[index] for row in rows]
        latex_cells = [Cell(cell.metric.format_value(cell.value), is_bold=cell.rank == 1) for cell in cells]
        value_columns.append(Column(leaderboard.test_set.name, latex_cells))
    mean_column = Column("Mean", [Cell(matrix.metric.format_value(row.mean), is_bold=row.rank == 1) for row in rows])
    if matrix.is_ranked:
        key_columns.insert(0, Column("Rank", [Cell(str(row.rank)) if row.rank else EMPTY_CELL for row in rows]))
        interval_column = Column("95% interval", [_build_interval_cell(row, matrix.metric) for row in rows])
        value_columns = [mean_column, interval_column, *value_columns]
    else:
        value_columns.append(mean_column)

    comments = [f"Metric: {matrix.metric.title}", f"Group: {matrix.group}"]
    comments += [f"Systems of {row.team}: {', '.join(row.systems)}" for row in rows if matrix.by == "team"]
    for row in rows:
        label = row.team if matrix.by == "team" else f"{row.team} ({row.systems[0]})"
        comments += _describe_metadata(label, row.affiliation, " ".join(row.paper_urls), " ".join(row.code_urls))
    return format_header(matrix.leaderboards, conditions, comments) + format_table(key_columns, value_columns)


def _describe_metadata(row_label: str, affiliation: str, paper_urls: str, code_urls: str) -> list[str]:
    """Return a comment for each value that is set. As columns, they would not fit an article's page."""
    values_by_title = {"Affiliation": affiliation, "Paper": paper_urls, "Code": code_urls}
    return [f"{title} of {row_label}: {value}" for title, value in values_by_title.items() if value]


def build_system_cell(row: LeaderboardRow) -> Cell:
    return Cell(row.system if row.rank else f"{row.system} ({row.role})")


def _build_main_cell(row: LeaderboardRow, metric: MetricFormat) -> Cell:
    return Cell(metric.format_value(row.totals.values[metric.name]), is_bold=row.rank == 1)


def _build_interval_cell(row: LeaderboardRow | MatrixRow, metric: MetricFormat) -> Cell:
    if row.interval is None:
        return EMPTY_CELL
    return Cell("–".join(metric.format_value(Fraction(bound)) for bound in row.interval))


def format_header(
    leaderboards: Sequence[Leaderboard], conditions: Sequence[str], extra_comments: Sequence[str] = ()
) -> str:
    """Return comments that identify the table: its phase, release and filter, and each language's signature."""
    phase = leaderboards[0].phase
    release = leaderboards[0].release
    comments = [
        f"Phase: {phase.name if phase else 'official'}",
        f"Release: {release.number if release else 'none (live leaderboard)'}",
        f"Filter: {', '.join(conditions) or 'none'}",
        *extra_comments,
    ]
    for leaderboard in leaderboards:
        comments.append(f"{leaderboard.test_set}, {leaderboard.subset} subset, {leaderboard.signature}")
    lines = [r"% Needs \usepackage{booktabs}"]
    for comment in comments:
        # A line break in a name would end the comment.
        single_line = " ".join(comment.split())
        lines.append(f"% {escape_latex(single_line)}")
    return "\n".join(lines) + "\n"
