"""Overall standings: means over languages and their ranks, as pure functions of the languages' leaderboards.

`goldboard verify` imports this module, so it must not load Django.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any, Literal, NamedTuple

from scoring.metrics import MetricFormat, Value, assign_ranks, build_sort_key

ALL_LANGUAGES = "all"
"""The name of the group that holds every language."""

type RowKind = Literal["team", "system"]
ROW_KINDS: tuple[RowKind, ...] = ("team", "system")


@dataclass(frozen=True)
class OverallRules:
    """A track's `[tracks.overall]`. Tracks, releases and archives store these field names."""

    metrics: list[str]
    """Empty for the metric that ranks the track."""
    missing: Literal["zero", "exclude"]
    groups: list[tuple[str, list[str]]]
    """Pairs of a name and its language codes, because PostgreSQL does not preserve the order of an object's keys."""


class Entry(NamedTuple):
    """What the standings need of a leaderboard's row."""

    team: str
    system: str
    role: str
    rank: int | None
    submission: int
    values: Mapping[str, Value]


class Language(NamedTuple):
    """What the standings need of a leaderboard."""

    code: str
    metrics: Mapping[str, MetricFormat]
    ranked_by: Sequence[str]
    entries: Sequence[Entry]
    empty_values: Mapping[str, Value]
    """The score of an empty file."""


@dataclass(frozen=True, eq=False)
class Competitor:
    """A team with its primary entries, or one of its systems."""

    team: str
    is_baseline: bool
    entries: dict[str, Entry]
    """By language code."""

    @property
    def key(self) -> int:
        """Identifies it among the competitors of one kind, whatever its name is."""
        return min(entry.submission for entry in self.entries.values())


@dataclass(frozen=True)
class Standing:
    competitor: Competitor
    entries: dict[str, Entry]
    """The competitor's entries in the group's languages."""
    mean: Value
    rank: int | None = None

    @property
    def systems(self) -> list[str]:
        return sorted({entry.system for entry in self.entries.values()})


class RowStatistics(NamedTuple):
    interval: tuple[float, float]
    rank_range: tuple[int, int] | None


type StatisticsKey = tuple[str, str, int]
"""A metric's name, a group's name and a competitor's key."""


def get_common_metrics(languages: Sequence[Language]) -> dict[str, MetricFormat]:
    """Return the metrics that every language has, by name. A secret metric is left out, as it cannot rank."""
    return {
        name: metric
        for name, metric in languages[0].metrics.items()
        if not metric.secret and all(name in language.metrics for language in languages)
    }


def get_overall_metrics(rules: OverallRules, languages: Sequence[Language]) -> list[MetricFormat]:
    """Return the metrics that have standings. A correction of the options may have removed a declared one."""
    common_metrics = get_common_metrics(languages)
    declared_metrics = [common_metrics[name] for name in rules.metrics if name in common_metrics]
    return declared_metrics or [languages[0].metrics[languages[0].ranked_by[0]]]


def get_groups(rules: OverallRules | None, languages: Sequence[Language]) -> dict[str, list[Language]]:
    """Return the members of each group that has any among `languages`, starting with `ALL_LANGUAGES`."""
    groups = {ALL_LANGUAGES: list(languages)}
    for name, codes in rules.groups if rules else []:
        if members := [language for language in languages if language.code in codes]:
            groups[name] = members
    return groups


def collect_competitors(languages: Iterable[Language], by: RowKind) -> list[Competitor]:
    """Group the entries by team, or by team and system name. Disqualified teams are left out.

    Of a system's entries in one language, the primary one counts, or else the latest. A score never decides.
    """
    roles = ("primary", "baseline", "contrastive") if by == "system" else ("primary", "baseline")
    baseline_teams = set()
    entries_by_name: dict[tuple[str, str], dict[str, Entry]] = {}
    for language in languages:
        for entry in sorted(language.entries, key=lambda entry: (entry.role != "contrastive", entry.submission)):
            if entry.role == "baseline":
                baseline_teams.add(entry.team)
            if entry.role in roles:
                name = (entry.team, entry.system if by == "system" else "")
                entries_by_name.setdefault(name, {})[language.code] = entry
    return [Competitor(team, team in baseline_teams, entries) for (team, _), entries in entries_by_name.items()]


def get_missing_value(rules: OverallRules | None, metric: MetricFormat, language: Language) -> Value:
    """Return what a competitor without an entry scores in `language`, or None if it then has no mean.

    That is the score of an empty file. Where the task has none, it is 0, unless 0 would reward leaving a language out.
    """
    if rules is None or rules.missing == "exclude":
        return None
    if (empty_value := language.empty_values.get(metric.name)) is not None:
        return empty_value
    has_negative_values = any((entry.values.get(metric.name) or 0) < 0 for entry in language.entries)
    return Fraction(0) if metric.higher_is_better and not has_negative_values else None


def compute_standings(
    rules: OverallRules | None, metric: MetricFormat, languages: Sequence[Language], competitors: Iterable[Competitor]
) -> list[Standing]:
    """Return the competitors that entered any of `languages`, best first. Without `rules` there are no ranks.

    Means compare as exact fractions, and the means of the track's other ranking metrics break ties.
    """
    common_metrics = get_common_metrics(languages)
    ranking = [metric]
    ranking += [
        common_metrics[name] for name in languages[0].ranked_by if name in common_metrics.keys() - {metric.name}
    ]
    missing_values = {
        ranking_metric.name: {
            language.code: get_missing_value(rules, ranking_metric, language) for language in languages
        }
        for ranking_metric in ranking
    }
    standings = []
    score_keys = {}
    for competitor in competitors:
        entries = {code: entry for code, entry in competitor.entries.items() if code in missing_values[metric.name]}
        if entries:
            means = {name: _compute_mean(name, entries, defaults) for name, defaults in missing_values.items()}
            score_keys[competitor] = build_sort_key(ranking, means)
            standings.append(Standing(competitor, entries, means[metric.name]))

    standings.sort(key=lambda standing: (score_keys[standing.competitor], _get_tie_order(standing)))
    if rules is None:
        return standings
    ranked = [row.competitor for row in standings if row.mean is not None and not row.competitor.is_baseline]
    ranks = dict(zip(ranked, assign_ranks(score_keys[competitor] for competitor in ranked), strict=True))
    return [replace(standing, rank=ranks.get(standing.competitor)) for standing in standings]


def _compute_mean(metric_name: str, entries: Mapping[str, Entry], missing_values: Mapping[str, Value]) -> Value:
    """Return the mean over the languages in `missing_values`, or None if any of them has no value."""
    total = Fraction(0)
    for code, missing_value in missing_values.items():
        value = entries[code].values.get(metric_name) if code in entries else missing_value
        if value is None:
            return None
        total += value
    return total / len(missing_values)


def _get_tie_order(standing: Standing) -> tuple[Any, ...]:
    """Order equal means by the ranks in the languages, which are exact even while the scores are rounded."""
    ranks = [entry.rank for entry in standing.entries.values() if entry.rank]
    return -len(ranks), sum(ranks), standing.competitor.team.casefold(), standing.systems
