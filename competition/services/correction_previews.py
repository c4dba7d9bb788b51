"""What a pending correction would change: the subsets, and the leaderboards."""

from dataclasses import dataclass

from competition import visibility
from competition.exceptions import NotAllowed
from competition.importing import subsets
from competition.importing.test_set_specs import get_test_set_key
from competition.models import Correction, Gold, Subset, TestSet
from competition.ranking import LeaderboardRow


@dataclass(frozen=True)
class SubsetChange:
    test_set: TestSet
    sizes: dict[str, tuple[int, int]]
    """The number of items before and after, by subset."""
    dropped_count: int
    """The number of items that are in a subset now, and would be in none."""

    def __str__(self) -> str:
        sizes = ", ".join(f"{subset} {before:,} → {after:,}" for subset, (before, after) in self.sizes.items())
        dropped = f", {self.dropped_count:,} dropped" if self.dropped_count else ""
        return f"{get_test_set_key(self.test_set)}: {sizes}{dropped}"


@dataclass(frozen=True)
class LeaderboardChange:
    leaderboard: visibility.Leaderboard
    """As the correction would leave it."""
    rows: list[tuple[LeaderboardRow, LeaderboardRow | None]]
    """Each of its rows, with the row that the team or the unranked submission has now."""


def get_subset_changes(correction: Correction) -> list[SubsetChange]:
    changes = []
    for proposed in _get_proposed_golds(correction):
        current = proposed.test_set.gold
        sizes = {subset.value: (current.sizes[subset], proposed.sizes[subset]) for subset in Subset}
        dropped_count = 0
        if proposed.subset_listing != current.subset_listing:
            current_assignments = subsets.read_assignments(current)
            dropped_count = subsets.count_dropped_items(current_assignments, subsets.read_assignments(proposed))
        changes.append(SubsetChange(proposed.test_set, sizes, dropped_count))
    return changes


def preview_leaderboards(correction: Correction, actor: object, final: bool = False) -> list[LeaderboardChange]:
    """Return the public leaderboards, or after the reveal the final ones. Asking for `final` before it is logged."""
    if not correction.is_ready():
        raise NotAllowed("Not every submission has been scored against the corrected gold yet.")
    if final and not correction.competition.revealed:
        correction.competition.record_event(actor, "Previewed the final scores under the proposed correction.")

    changes = []
    for gold in _get_proposed_golds(correction):
        current = visibility.preview_leaderboard(gold.test_set, gold.test_set.gold, final)
        proposed = visibility.preview_leaderboard(gold.test_set, gold, final)
        rows_by_submission = {row.submission: row for row in current.rows}
        rows_by_team = {row.team_id: row for row in current.rows if row.rank}
        rows = [
            (row, rows_by_team.get(row.team_id) if row.rank else rows_by_submission.get(row.submission))
            for row in proposed.rows
        ]
        changes.append(LeaderboardChange(proposed, rows))
    return changes


def _get_proposed_golds(correction: Correction) -> list[Gold]:
    golds = correction.golds.select_related("test_set__track__competition", "test_set__current_gold")
    return list(golds.order_by("test_set__position"))
