"""The leaderboards of all languages of a track, from which its overall standings follow.

The standings read nothing but these leaderboards, so before the reveal their means and ranks come from rounded scores.
Exact ones would leak: by changing its primary entries, which costs no quota, a team could shift its mean at will, and
read the hidden digits from the point at which its rounded mean or its rank changes.
"""

import hashlib
from collections.abc import Sequence
from functools import cached_property

from competition import overall
from competition.models import OverallStatistics, Subset
from competition.overall import ALL_LANGUAGES, Language, OverallRules, RowKind, RowStatistics, Standing, StatisticsKey
from competition.visibility import rounding
from competition.visibility.leaderboard import Leaderboard
from competition.visibility.leaderboard_queries import get_leaderboards
from scoring.metrics import MetricFormat


class TrackResults:
    def __init__(self, leaderboards: Sequence[Leaderboard]) -> None:
        """`leaderboards` has one for each language of a track, all of the same phase and release."""
        self.representative = max(leaderboards, key=_get_subset_coverage)
        """The leaderboard whose subset, phase and release describe them all."""
        self.rules = _get_rules(self.representative)
        if self.rules:
            leaderboards = self._select_counted_leaderboards(leaderboards)
        leaderboards = [other for other in leaderboards if not other.gold.is_all_sample] or leaderboards
        self.leaderboards = {leaderboard.test_set.language: leaderboard for leaderboard in leaderboards}
        self.languages = [_build_language(leaderboard) for leaderboard in leaderboards]
        self.groups = overall.get_groups(self.rules, self.languages)

    def _select_counted_leaderboards(self, leaderboards: Sequence[Leaderboard]) -> Sequence[Leaderboard]:
        """Leave out the languages without items. In the final standings, each counts with its deciding subset."""
        if self.representative.subset == Subset.FINAL:
            test_sets = [other.test_set for other in leaderboards if other.subset != other.gold.deciding_subset]
            release = self.representative.release
            replacements = get_leaderboards(test_sets, Subset.PUBLIC, release, self.representative.post_evaluation)
            by_test_set = {leaderboard.test_set: leaderboard for leaderboard in [*leaderboards, *replacements]}
            leaderboards = list(by_test_set.values())
        return [other for other in leaderboards if other.gold.sizes[other.subset]] or leaderboards

    @cached_property
    def metrics(self) -> dict[str, MetricFormat]:
        """The metrics that a reader can choose, by name, with the default first."""
        if self.rules:
            return {metric.name: metric for metric in overall.get_overall_metrics(self.rules, self.languages)}
        first_language = self.languages[0]
        default_metric = first_language.metrics[first_language.ranked_by[0]]
        return {default_metric.name: default_metric} | overall.get_common_metrics(self.languages)

    @cached_property
    def has_system_view(self) -> bool:
        """Whether the rows by system differ from those by team."""
        return self.compute_digest("system") != self.compute_digest("team")

    def get_standings(self, metric: MetricFormat, group: str = ALL_LANGUAGES, by: RowKind = "team") -> list[Standing]:
        """Return the rows, best first. Round or format their means with `get_mean_format`."""
        competitors = overall.collect_competitors(self.languages, by)
        return overall.compute_standings(self.rules, metric, self.groups[group], competitors)

    def get_mean_format(self, metric: MetricFormat, group: str = ALL_LANGUAGES) -> MetricFormat:
        digits = [self.leaderboards[language.code].digits for language in self.groups[group]]
        return rounding.get_coarsest_format(rounding.build_metric_format(metric, count) for count in digits)

    def compute_digest(self, by: RowKind) -> str:
        """Return the key of `OverallStatistics`. It is equal for standings that have the same statistics."""
        golds = [(other.gold.pk, str(other.subset), other.digits) for other in self.leaderboards.values()]
        rows = sorted(
            ([entry.submission for entry in competitor.entries.values()], competitor.is_baseline)
            for competitor in overall.collect_competitors(self.languages, by)
        )
        return hashlib.sha256(repr((self.rules, golds, rows)).encode()).hexdigest()

    def load_statistics(self, by: RowKind) -> dict[StatisticsKey, RowStatistics] | None:
        """Return the unrounded statistics, or None if no worker has computed them."""
        stored = OverallStatistics.objects.filter(digest=self.compute_digest(by)).first() if self.rules else None
        if stored is None:
            return None
        return {
            (metric_name, group, key): RowStatistics(tuple(interval), rank_range and tuple(rank_range))
            for metric_name, group, key, interval, rank_range in stored.rows
        }


def _get_subset_coverage(leaderboard: Leaderboard) -> tuple[bool, bool, bool]:
    sizes = leaderboard.gold.sizes
    return leaderboard.subset == Subset.FINAL, sizes[leaderboard.subset] > 0, sizes[Subset.PUBLIC] > 0


def _get_rules(leaderboard: Leaderboard) -> OverallRules | None:
    track = leaderboard.test_set.track
    stored_rules = (leaderboard.release.overall or {}).get(track.slug) if leaderboard.release else track.overall
    if stored_rules is None:
        return None
    groups = [(name, codes) for name, codes in stored_rules["groups"]]
    return OverallRules(stored_rules["metrics"], stored_rules["missing"], groups)


def _build_language(leaderboard: Leaderboard) -> Language:
    entries = [
        overall.Entry(row.team, row.system, row.role, row.rank, row.submission, row.totals.values)
        for row in leaderboard.rows
    ]
    gold = leaderboard.gold
    return Language(
        leaderboard.test_set.language, gold.metric_formats, gold.ranked_by, entries, leaderboard.empty_values
    )
