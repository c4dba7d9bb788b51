"""Loading the leaderboards that anyone may see, from the cache or with a constant number of queries."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import batched

from django.db.models import F

from competition import caching, ranking
from competition.exceptions import NotAllowed
from competition.models import (
    Gold,
    LeaderboardStatistics,
    Phase,
    Release,
    Result,
    Role,
    Snapshot,
    Submission,
    Subset,
    TestSet,
)
from competition.ranking import METADATA_FIELDS, Candidate, LeaderboardRow
from competition.visibility import rounding
from competition.visibility.leaderboard import Leaderboard

MAX_IDS_PER_QUERY = 30_000
"""Below SQLite's default limit of 32,766 query parameters."""
EXACT_INTERVAL_DECIMAL_PLACES = 12
"""Removes floating-point noise from intervals that are not otherwise rounded."""


def get_leaderboards(
    test_sets: Sequence[TestSet],
    subset: Subset | None = None,
    release: Release | None = None,
    phase: Phase | None = None,
) -> list[Leaderboard]:
    """Return a leaderboard for each of `test_sets`, which belong to one competition.

    The default is the public leaderboard before the reveal, and then the deciding one of the latest release. `phase` is
    a post-evaluation phase. Raise `NotAllowed` for a leaderboard that is still hidden.
    """
    if not test_sets:
        return []
    competition = test_sets[0].competition
    if not competition.revealed and (subset == Subset.FINAL or phase):
        raise NotAllowed("This leaderboard is hidden until the organizers reveal the final results.")
    release = None if phase else release or competition.release

    leaderboards = {}
    uncached_subsets = {}
    for test_set in test_sets:
        default_subset = test_set.gold.deciding_subset if competition.revealed else Subset.PUBLIC
        key = _get_cache_key(test_set, subset or default_subset, release, phase)
        leaderboards[test_set] = caching.get_cached(key, test_set.cache_version)
        if leaderboards[test_set] is None:
            uncached_subsets[test_set] = subset or default_subset

    if uncached_subsets:
        loaded = _load_snapshots(uncached_subsets, release) if release else _load_live(uncached_subsets, phase)
        for leaderboard in _add_statistics(_add_metadata(loaded)):
            test_set = leaderboard.test_set
            key = _get_cache_key(test_set, leaderboard.subset, release, phase)
            caching.set_cached(key, test_set.cache_version, leaderboard)
            leaderboards[test_set] = leaderboard
    return list(leaderboards.values())


def get_leaderboard(
    test_set: TestSet, subset: Subset | None = None, release: Release | None = None, phase: Phase | None = None
) -> Leaderboard:
    """Return the leaderboard of one test set. The arguments are those of `get_leaderboards`."""
    return get_leaderboards([test_set], subset, release, phase)[0]


def iter_leaderboards(test_set: TestSet) -> Iterator[Leaderboard]:
    """Yield every visible leaderboard of `test_set`, including earlier releases and post-evaluation phases."""
    for [leaderboard] in iter_leaderboard_lists([test_set]):
        yield leaderboard


def iter_leaderboard_lists(test_sets: Sequence[TestSet]) -> Iterator[list[Leaderboard]]:
    """Yield the leaderboards of `test_sets`, which have the same phase, for each visible subset, release and phase."""
    competition = test_sets[0].competition
    if not competition.revealed:
        yield get_leaderboards(test_sets)
        return
    for subset in (Subset.FINAL, Subset.PUBLIC):
        for release in competition.releases.reverse():
            yield get_leaderboards(test_sets, subset, release)
        if test_sets[0].phase is None:
            for phase in competition.phases.filter(post_evaluation=True):
                yield get_leaderboards(test_sets, subset, phase=phase)


def preview_leaderboard(test_set: TestSet, gold: Gold, final: bool) -> Leaderboard:
    """Return, for organizers, the live leaderboard under `gold`, or if `final` the one that a reveal would publish.

    The caller must record a preview with `final` in the audit log.
    """
    if test_set.competition.revealed:
        return _rank_entries(test_set, gold, gold.deciding_subset, ranking.get_official_entries(gold), is_exact=True)
    candidates = ranking.get_candidates(gold)
    if not final:
        candidates = [candidate for candidate in candidates if not candidate.blind]
    subset = gold.deciding_subset if final else Subset.PUBLIC
    return _rank_entries(test_set, gold, subset, ranking.select_entries(gold, candidates), is_exact=final)


def _get_cache_key(test_set: TestSet, subset: Subset, release: Release | None, phase: Phase | None) -> caching.CacheKey:
    return ("leaderboard", test_set.pk, subset.value, release and release.pk, phase and phase.pk)


def _rank_entries(
    test_set: TestSet, gold: Gold, subset: Subset, entries: list[Candidate], is_exact: bool
) -> Leaderboard:
    """Rank `entries` by their exact scores, and then round the scores unless `is_exact`."""
    rows = ranking.rank_entries(gold, entries, subset)
    if is_exact:
        return Leaderboard(test_set, gold, subset, rows)
    rounded_rows = [replace(row, totals=rounding.round_public_totals(gold, row.totals)) for row in rows]
    return Leaderboard(test_set, gold, subset, rounded_rows, digits=rounding.get_public_digits(gold))


def _load_snapshots(subsets: dict[TestSet, Subset], release: Release) -> list[Leaderboard]:
    snapshots = Snapshot.objects.filter(
        release=release, gold__test_set__in=list(subsets), subset__in=set(subsets.values())
    ).select_related("gold")
    snapshots_by_key = {(snapshot.gold.test_set_id, snapshot.subset): snapshot for snapshot in snapshots}
    leaderboards = []
    for test_set, subset in subsets.items():
        snapshot = snapshots_by_key[test_set.pk, subset]
        rows = [LeaderboardRow.deserialize(row) for row in snapshot.rows]
        leaderboards.append(Leaderboard(test_set, snapshot.gold, subset, rows, release=release))
    return leaderboards


def _load_live(subsets: dict[TestSet, Subset], post_evaluation: Phase | None) -> list[Leaderboard]:
    entries_by_gold = ranking.get_live_entries([test_set.gold for test_set in subsets], post_evaluation)
    entered_teams = defaultdict(set)
    if post_evaluation is None:
        official_entries = Submission.objects.filter(test_set__in=list(subsets), entry__in=Role.values)
        for test_set_id, team_name in official_entries.order_by().values_list("test_set", "team__name"):
            entered_teams[test_set_id].add(team_name)

    leaderboards = []
    for test_set, subset in subsets.items():
        entries = entries_by_gold[test_set.gold.pk]
        leaderboard = _rank_entries(test_set, test_set.gold, subset, entries, is_exact=post_evaluation is not None)
        hidden_teams = entered_teams[test_set.pk] - {row.team for row in leaderboard.rows}
        unranked = [] if test_set.gold.is_all_sample else sorted(sorted(hidden_teams), key=str.casefold)
        leaderboards.append(replace(leaderboard, unranked=unranked, post_evaluation=post_evaluation))
    return leaderboards


def _batch_submission_ids(leaderboards: list[Leaderboard]) -> Iterator[tuple[int, ...]]:
    submission_ids = [row.submission for leaderboard in leaderboards for row in leaderboard.rows]
    return batched(submission_ids, MAX_IDS_PER_QUERY, strict=False)


def _add_metadata(leaderboards: list[Leaderboard]) -> list[Leaderboard]:
    """Return copies of `leaderboards` with the current affiliation and links of each row."""
    metadata_by_submission = {}
    for id_batch in _batch_submission_ids(leaderboards):
        submissions = Submission.objects.filter(pk__in=id_batch).annotate(affiliation=F("team__affiliation"))
        for metadata in submissions.exclude(affiliation="", paper_url="", code_url="").values("id", *METADATA_FIELDS):
            metadata_by_submission[metadata.pop("id")] = metadata

    def complete_row(row: LeaderboardRow) -> LeaderboardRow:
        metadata = metadata_by_submission.get(row.submission)
        return replace(row, **metadata) if metadata else row

    return [replace(leaderboard, rows=list(map(complete_row, leaderboard.rows))) for leaderboard in leaderboards]


def _add_statistics(leaderboards: list[Leaderboard]) -> list[Leaderboard]:
    """Return copies of `leaderboards` with the intervals, rank ranges and plots that workers have computed so far."""
    intervals = {}
    for id_batch in _batch_submission_ids(leaderboards):
        results = Result.objects.filter(submission__in=id_batch).values_list("gold", "submission", "intervals")
        for gold_id, submission_id, intervals_by_subset in results:
            intervals[gold_id, submission_id] = intervals_by_subset
    digests = [leaderboard.digest for leaderboard in leaderboards]
    statistics_by_digest = LeaderboardStatistics.objects.in_bulk(digests, field_name="digest")

    completed_leaderboards = []
    for leaderboard in leaderboards:
        statistics = statistics_by_digest.get(leaderboard.digest)
        # Release 0.1.0 stored intervals for subsets of any size.
        if not leaderboard.too_few_items_message:
            leaderboard = _add_intervals(leaderboard, intervals)
            if statistics:
                leaderboard = _add_rank_ranges(leaderboard, statistics)
        if statistics:
            leaderboard = replace(leaderboard, has_statistics=True, plot=statistics.plot)
        completed_leaderboards.append(leaderboard)
    return completed_leaderboards


def _add_intervals(leaderboard: Leaderboard, intervals: dict[tuple[int, int], dict[str, list[float]]]) -> Leaderboard:
    rows = []
    for row in leaderboard.rows:
        if interval := intervals[leaderboard.gold.pk, row.submission].get(leaderboard.subset):
            low, high = (_round_interval_bound(bound, leaderboard.digits) for bound in interval)
            row = replace(row, interval=(low, high))
        rows.append(row)
    return replace(leaderboard, rows=rows)


def _round_interval_bound(bound: float, digits: int | None) -> float:
    if digits is None:
        return round(bound, EXACT_INTERVAL_DECIMAL_PLACES)
    # Through its decimal text, so that a bound that equals the score is rounded as the score is.
    return float(rounding.round_to_digits(Fraction(str(bound)), digits))


def _add_rank_ranges(leaderboard: Leaderboard, statistics: LeaderboardStatistics) -> Leaderboard:
    rows_by_submission = {row.submission: row for row in leaderboard.rows}
    for submission_id, best_rank, worst_rank, group in statistics.rank_ranges:
        row = rows_by_submission[submission_id]
        rows_by_submission[submission_id] = replace(row, rank_range=(best_rank, worst_rank), group=group)
    return replace(leaderboard, rows=list(rows_by_submission.values()))
