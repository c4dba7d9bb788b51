"""The table of teams or systems by languages for one track, with its overall standings if it has any."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import NamedTuple

from competition.exports.serializers import list_distinct_urls
from competition.overall import ALL_LANGUAGES, RowKind, RowStatistics
from competition.ranking import LeaderboardRow
from competition.visibility import Leaderboard, TrackResults, round_to_format
from scoring.metrics import MetricFormat, Value


class MatrixView(NamedTuple):
    """A reader's choices. An empty string stands for the default."""

    metric: str = ""
    group: str = ""
    by: str = ""

    def is_valid(self, track_results: TrackResults) -> bool:
        return self.metric in ("", *track_results.metrics) and self.group in ("", *track_results.groups)

    def normalize(self, track_results: TrackResults) -> MatrixView:
        """Return the view with an empty string for each choice that is the default or is unknown."""
        return MatrixView(
            self.metric if self.metric in list(track_results.metrics)[1:] else "",
            self.group if self.group in list(track_results.groups)[1:] else "",
            self.by if self.by == "system" else "",
        )


DEFAULT_VIEW = MatrixView()


class MatrixCell(NamedTuple):
    entry: LeaderboardRow | None
    metric: MetricFormat
    rank: int | None
    """The entry's rank in its language, if `metric` is the one that ranks there."""

    @property
    def value(self) -> Value:
        return self.entry.totals.values[self.metric.name] if self.entry else None


@dataclass(frozen=True)
class MatrixRow:
    team_id: int
    team: str
    affiliation: str
    baseline: bool
    systems: list[str]
    paper_urls: list[str]
    code_urls: list[str]
    cells: list[MatrixCell]
    mean: Value
    rank: int | None
    interval: tuple[float, float] | None
    rank_range: tuple[int, int] | None


@dataclass(frozen=True)
class Matrix:
    track_results: TrackResults
    view: MatrixView
    leaderboards: Sequence[Leaderboard]
    """One for each column."""
    metric: MetricFormat
    """The format of the means."""
    rows: list[MatrixRow]
    has_statistics: bool

    @property
    def is_ranked(self) -> bool:
        return self.track_results.rules is not None

    @property
    def group(self) -> str:
        return self.view.group or ALL_LANGUAGES

    @property
    def by(self) -> RowKind:
        return "system" if self.view.by else "team"


def build_matrix(
    track_results: TrackResults, view: MatrixView = DEFAULT_VIEW, conditions: Iterable[tuple[str, str]] = ()
) -> Matrix:
    """Return the table, best mean first. `conditions` are pairs of a name and a choice.

    With overall standings, the filter keeps the rows whose every entry matches, with their ranks. Without, it removes
    single entries.
    """
    required_conditions = set(conditions)
    if required_conditions and not track_results.rules:
        unfiltered = track_results.leaderboards.values()
        track_results = TrackResults([other.filter_by_conditions(required_conditions) for other in unfiltered])
    view = view.normalize(track_results)
    group = view.group or ALL_LANGUAGES
    by: RowKind = "system" if view.by else "team"
    metric = track_results.metrics[view.metric or next(iter(track_results.metrics))]
    mean_format = track_results.get_mean_format(metric, group)
    leaderboards = [track_results.leaderboards[language.code] for language in track_results.groups[group]]
    if track_results.rules or view.metric:
        cell_formats = [leaderboard.get_metric_format(metric.name) for leaderboard in leaderboards]
    else:
        cell_formats = [leaderboard.ranking_metric for leaderboard in leaderboards]
    has_common_metric = all(cell_format.name == metric.name for cell_format in cell_formats)
    entries_by_submission = {row.submission: row for leaderboard in leaderboards for row in leaderboard.rows}
    statistics = track_results.load_statistics(by)

    rows = []
    for standing in track_results.get_standings(metric, group, by):
        entries = {code: entries_by_submission[entry.submission] for code, entry in standing.entries.items()}
        if not all(required_conditions.issubset(entry.conditions) for entry in entries.values()):
            continue
        cells = [
            _build_cell(entries.get(leaderboard.test_set.language), leaderboard, cell_format)
            for leaderboard, cell_format in zip(leaderboards, cell_formats, strict=True)
        ]
        mean = standing.mean if has_common_metric else None
        row_statistics = (statistics or {}).get((metric.name, group, standing.competitor.key))
        first_entry = next(iter(entries.values()))
        row = MatrixRow(
            team_id=first_entry.team_id,
            team=standing.competitor.team,
            affiliation=first_entry.affiliation,
            baseline=standing.competitor.is_baseline,
            systems=standing.systems,
            paper_urls=list_distinct_urls(entry.paper_url for entry in entries.values()),
            code_urls=list_distinct_urls(entry.code_url for entry in entries.values()),
            cells=cells,
            mean=None if mean is None else round_to_format(mean, mean_format),
            rank=standing.rank,
            interval=_round_interval(row_statistics, mean_format) if row_statistics else None,
            rank_range=row_statistics.rank_range if row_statistics else None,
        )
        rows.append(row)
    return Matrix(track_results, view, leaderboards, mean_format, rows, has_statistics=statistics is not None)


def _build_cell(entry: LeaderboardRow | None, leaderboard: Leaderboard, metric: MetricFormat) -> MatrixCell:
    rank = entry.rank if entry and metric.name == leaderboard.ranking_metric.name else None
    return MatrixCell(entry, metric, rank)


def _round_interval(statistics: RowStatistics, mean_format: MetricFormat) -> tuple[float, float]:
    # Through its decimal text, so that a bound that equals the mean is rounded as the mean is.
    low, high = (float(round_to_format(Fraction(str(bound)), mean_format)) for bound in statistics.interval)
    return low, high
