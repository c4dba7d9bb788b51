"""A leaderboard, as readers may see it."""

import hashlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import cached_property

from competition.models import Gold, Phase, Release, Subset, TestSet
from competition.ranking import LeaderboardRow
from competition.visibility import results, rounding
from scoring.metrics import MetricFormat, Value
from scoring.report import ScoreSummary
from scoring.significance import NO_ITEM_COUNTS_MESSAGE, describe_too_few_items


@dataclass(frozen=True, eq=False)
class Leaderboard:
    test_set: TestSet
    gold: Gold
    subset: Subset
    rows: list[LeaderboardRow]
    unranked: list[str] = field(default_factory=list)
    """The names of the teams that have entered, but have no score that may be shown yet."""
    release: Release | None = None
    post_evaluation: Phase | None = None
    digits: int | None = None
    """The digits to which the values in `rows` are rounded, or None if they are exact."""
    has_statistics: bool = False
    """Whether a worker has processed these rows."""
    plot: str = ""

    @property
    def phase(self) -> Phase | None:
        """The phase whose own leaderboard this is, or None for the official one."""
        return self.post_evaluation or self.test_set.phase

    @property
    def signature(self) -> str:
        return results.get_signature(self.test_set.competition, self.gold)

    @property
    def gold_is_published(self) -> bool:
        return results.gold_is_published(self.test_set.competition)

    @property
    def decides_winners(self) -> bool:
        return self.release is not None and self.phase is None and self.subset == self.gold.deciding_subset

    @cached_property
    def columns(self) -> list[MetricFormat]:
        """The formats of the metrics that the table shows."""
        metrics = [self.gold.metric_formats[name] for name in dict.fromkeys(self.gold.headline)]
        if not self.test_set.competition.revealed:
            metrics = [metric for metric in metrics if not metric.secret]
        return [rounding.build_metric_format(metric, self.digits) for metric in metrics]

    @cached_property
    def ranking_metric(self) -> MetricFormat:
        return self.get_metric_format(self.gold.ranked_by[0])

    @property
    def empty_values(self) -> dict[str, Value]:
        """The score of an empty file, rounded as the rows are. It is known only in a track with overall standings."""
        stored_values = (self.gold.empty_scores or {}).get(self.subset, {})
        values = {name: None if text is None else Fraction(text) for name, text in stored_values.items()}
        if self.digits is None:
            return values
        return rounding.round_public_totals(self.gold, ScoreSummary({}, values)).values

    def get_metric_format(self, name: str) -> MetricFormat:
        return rounding.build_metric_format(self.gold.metric_formats[name], self.digits)

    @property
    def too_few_items_message(self) -> str:
        """Why the subset gets no intervals or rank ranges. Empty if it has enough items."""
        if not self.gold.has_item_counts:
            return NO_ITEM_COUNTS_MESSAGE
        return describe_too_few_items(self.gold.sizes[self.subset])

    @cached_property
    def ranked(self) -> list[LeaderboardRow]:
        return [row for row in self.rows if row.rank]

    @cached_property
    def ranks_by_team(self) -> dict[int, int | None]:
        return {row.team_id: row.rank for row in self.ranked}

    @cached_property
    def leaders(self) -> list[LeaderboardRow]:
        return [row for row in self.rows if row.rank == 1]

    @cached_property
    def digest(self) -> str:
        """The key of its `LeaderboardStatistics`. It is equal for leaderboards that have the same statistics."""
        rows = [(row.submission, row.rank, row.role, row.system) for row in self.rows]
        return hashlib.sha256(repr((self.gold.pk, str(self.subset), rows)).encode()).hexdigest()

    def filter_by_conditions(self, conditions: Iterable[tuple[str, str]]) -> Leaderboard:
        """Return a copy with the rows that declare all `conditions`, pairs of name and choice. Rows keep their rank."""
        required_conditions = set(conditions)
        if not required_conditions:
            return self
        return replace(self, rows=[row for row in self.rows if required_conditions.issubset(row.conditions)])
