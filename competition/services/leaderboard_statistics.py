"""The job that computes intervals, rank ranges and plots, once for each version of each visible leaderboard."""

from itertools import batched

from django.db import transaction

from competition import visibility
from competition.jobs import leases
from competition.models import AnalysisStatus, LeaderboardStatistics, Result, StatisticsJob, TestSet
from competition.ranking import LeaderboardRow
from competition.services import entries, overall_standings, results
from competition.visibility import Leaderboard
from scoring.metrics import AnyMetric, Metric, PooledMetric
from scoring.significance import statistics
lazy from scoring.error_analysis import plots
lazy from scoring.metrics import Mask, Table

# A larger leaderboard has no rank ranges: the pairs, and the trials for each pair, both grow quadratically.
MAX_TESTED_ENTRIES = {Metric: 100, PooledMetric: 20}
# Each interval of a batch holds its item table and its resamples in memory.
INTERVAL_BATCH_SIZE = 500


def update_statistics(job: StatisticsJob) -> None:
    """Compute the missing statistics of the job's test set. If the lease is still held, delete the outdated ones."""
    test_set = job.test_set
    for leaderboard in _get_leaderboards(test_set):
        if not LeaderboardStatistics.objects.filter(digest=leaderboard.digest).exists():
            _compute_statistics(leaderboard)
    if job.overall:
        overall_standings.update_overall_statistics(job)

    with transaction.atomic():
        test_set.competition.lock()
        if not leases.finish_job(job, AnalysisStatus.DONE):
            return
        test_set.statistics_jobs.filter(status__in=[AnalysisStatus.DONE, AnalysisStatus.FAILED]).delete()
        digests = {leaderboard.digest for leaderboard in _get_leaderboards(test_set)}
        test_set.statistics.exclude(digest__in=digests).delete()
        # A change may have seen this job as queued, and so created none, just before the job was claimed.
        if test_set.statistics.count() < len(digests):
            entries.invalidate_leaderboard_cache(test_set)
        if not job.overall:
            overall_standings.queue_overall_job(test_set.track)


def _get_leaderboards(test_set: TestSet) -> list[Leaderboard]:
    """Return the current leaderboards of `test_set` that have rows."""
    current_test_set = test_set.competition.get_test_sets().get(pk=test_set.pk)
    return [leaderboard for leaderboard in visibility.iter_leaderboards(current_test_set) if leaderboard.rows]


def _compute_statistics(leaderboard: Leaderboard) -> None:
    rank_ranges = _resample_entries(leaderboard) if leaderboard.gold.has_item_counts else []
    fields = {
        "test_set": leaderboard.test_set,
        "rank_ranges": rank_ranges,
        "plot": _render_plot(leaderboard),
    }
    with transaction.atomic():
        leaderboard.test_set.competition.lock()
        LeaderboardStatistics.objects.get_or_create(digest=leaderboard.digest, defaults=fields)
        entries.invalidate_leaderboard_cache(leaderboard.test_set, queue_statistics=False)


def _resample_entries(leaderboard: Leaderboard) -> list[list[int]]:
    """Save the intervals that are missing, and return the rank ranges."""
    metric = results.get_ranking_metric(leaderboard.gold)
    mask = results.get_subset_masks(leaderboard.gold)[leaderboard.subset]
    submission_ids = [row.submission for row in leaderboard.rows]
    row_results = Result.objects.filter(gold=leaderboard.gold, submission__in=submission_ids).defer("totals")
    results_by_submission = {result.submission_id: result for result in row_results}

    # The tests of the ranked entries read the same tables as their intervals.
    is_tested = 0 < len(leaderboard.ranked) <= MAX_TESTED_ENTRIES[type(metric)]
    tested_ids = [row.submission for row in leaderboard.ranked] if is_tested else []
    tested_tables = {
        submission_id: results.load_item_table(results_by_submission[submission_id]) for submission_id in tested_ids
    }
    new_results = [result for result in results_by_submission.values() if leaderboard.subset not in result.intervals]
    for batch in batched(new_results, INTERVAL_BATCH_SIZE, strict=False):
        tables = [tested_tables.get(result.submission_id) or results.load_item_table(result) for result in batch]
        _save_intervals(leaderboard, batch, statistics.estimates(metric, tables, mask))
    return _compute_rank_ranges(metric, tested_tables, mask)


@transaction.atomic
def _save_intervals(leaderboard: Leaderboard, batch: tuple[Result, ...], estimates: list[statistics.Estimate]) -> None:
    leaderboard.test_set.competition.lock()
    current_results = Result.objects.only("intervals").in_bulk([result.pk for result in batch])
    for stale_result, estimate in zip(batch, estimates, strict=True):
        result = current_results[stale_result.pk]
        result.intervals[leaderboard.subset] = estimate.interval  # None if the subset has too few items.
        result.save(update_fields=["intervals"])
    entries.invalidate_leaderboard_cache(leaderboard.test_set, queue_statistics=False)


def _compute_rank_ranges(metric: AnyMetric, tables: dict[int, Table], mask: Mask) -> list[list[int]]:
    """Return the value of `LeaderboardStatistics.rank_ranges`, given item tables by submission id."""
    rank_ranges = []
    for submission_id, rank_range in zip(tables, statistics.places(metric, list(tables.values()), mask), strict=True):
        if rank_range is not None:
            rank_ranges.append([submission_id, rank_range.best, rank_range.worst, rank_range.group])
    return rank_ranges


def _reload_leaderboard(leaderboard: Leaderboard) -> Leaderboard:
    """Return `leaderboard` with the intervals that were saved since it was read, unless it has been replaced."""
    for current_leaderboard in _get_leaderboards(leaderboard.test_set):
        if current_leaderboard.digest == leaderboard.digest:
            return current_leaderboard
    return leaderboard


def _label_rows(leaderboard: Leaderboard) -> list[tuple[str, LeaderboardRow]]:
    """Return the rows that the plot shows, each with its label."""
    return [(row.team if row.rank else f"{row.team} ({row.role})", row) for row in leaderboard.rows if not row.reason]


def _render_plot(leaderboard: Leaderboard) -> str:
    """Return an SVG plot, or an empty string. It uses the leaderboard's rounded values, so it reveals nothing more."""
    labelled_rows = _label_rows(leaderboard)
    if not labelled_rows:
        return ""

    task_class, options = results.get_task_and_options(leaderboard.gold)
    if metric_names := task_class.get_plot_metrics(options):
        precision_name, recall_name = metric_names
        points = [
            (label, row.totals.metrics[precision_name] or 0, row.totals.metrics[recall_name] or 0, bool(row.rank))
            for label, row in labelled_rows
        ]
        return plots.plot_precision_recall(points)

    metric = leaderboard.ranking_metric
    bars = []
    for label, row in _label_rows(_reload_leaderboard(leaderboard)):
        value = row.totals.metrics[metric.name]
        low, high = row.interval or (None, None)
        if value is not None:
            bars.append((label, value, low, high))
    note = leaderboard.too_few_items_message
    return plots.plot_intervals(metric.title, bars, metric.percent, note) if bars else ""
