"""The part of a statistics job that covers a track's overall standings."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter

from django.db import transaction

from competition import overall, overall_statistics, visibility
from competition.models import AnalysisStatus, OverallStatistics, Result, StatisticsJob, Track
from competition.services import entries, results
from competition.visibility import TrackResults


def queue_overall_job(track: Track) -> None:
    """Queue the job of `track`, unless a job that has yet to end will do so. The caller holds the competition's lock.

    A burst of changes to many languages thus results in one job.
    """
    track.refresh_from_db(fields=["overall"])
    waiting_jobs = StatisticsJob.objects.waiting().filter(test_set__track=track)
    has_standings = track.overall or track.overall_statistics.exists()
    if has_standings and not waiting_jobs.exclude(overall=True, status=AnalysisStatus.RUNNING).exists():
        # Always for the same test set, whose jobs run one at a time.
        StatisticsJob.objects.create(test_set=track.test_sets.earliest("pk"), overall=True)


def update_overall_statistics(job: StatisticsJob) -> None:
    """Compute the missing statistics of every visible version of the standings, and delete the outdated ones."""
    track = job.test_set.track
    digests = set()
    for track_results in _iter_track_results(track):
        terms = None
        for by in overall.ROW_KINDS:
            digest = track_results.compute_digest(by)
            digests.add(digest)
            if not OverallStatistics.objects.filter(digest=digest).exists():
                terms = terms or _load_terms(track_results)
                _save_statistics(job, digest, _compute_rows(track_results, by, terms))
    track.overall_statistics.exclude(digest__in=digests).delete()


def _iter_track_results(track: Track) -> Iterator[TrackResults]:
    test_sets = track.competition.get_test_sets().filter(track=track).order_by("phase_id", "position")
    for _, phase_test_sets in groupby(test_sets, key=attrgetter("phase_id")):
        for leaderboards in visibility.iter_leaderboard_lists(list(phase_test_sets)):
            track_results = TrackResults(leaderboards)
            if track_results.rules and any(language.entries for language in track_results.languages):
                yield track_results


def _load_terms(track_results: TrackResults) -> dict[str, overall_statistics.LanguageTerms]:
    terms = {}
    language_count = len(track_results.languages)
    for code, leaderboard in track_results.leaderboards.items():
        metrics = []
        if leaderboard.gold.has_item_counts:
            task_class, options = results.get_task_and_options(leaderboard.gold)
            metrics = [metric for metric in task_class.metrics(options) if metric.name in track_results.metrics]
        submission_ids = [row.submission for row in leaderboard.rows]
        row_results = Result.objects.filter(gold=leaderboard.gold, submission__in=submission_ids).defer("totals")
        tables = ((result.submission_id, results.load_item_table(result)) for result in row_results)
        mask = results.get_subset_masks(leaderboard.gold)[leaderboard.subset]
        terms[code] = overall_statistics.build_language_terms(code, language_count, metrics, tables, mask)
    return terms


def _compute_rows(
    track_results: TrackResults, by: overall.RowKind, terms: dict[str, overall_statistics.LanguageTerms]
) -> list[list[object]]:
    """Return the value of `OverallStatistics.rows`."""
    assert track_results.rules is not None
    competitors = overall.collect_competitors(track_results.languages, by)
    statistics = overall_statistics.compute_statistics(track_results.rules, track_results.languages, competitors, terms)
    return [[*key, *row_statistics] for key, row_statistics in statistics.items()]


@transaction.atomic
def _save_statistics(job: StatisticsJob, digest: str, rows: list[list[object]]) -> None:
    job.test_set.competition.lock()
    OverallStatistics.objects.get_or_create(digest=digest, defaults={"track": job.test_set.track, "rows": rows})
    # The cache version of the table of all languages includes that of each language.
    entries.invalidate_leaderboard_cache(job.test_set, queue_statistics=False)
