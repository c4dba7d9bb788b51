"""Each entry's scores by category, such as by relation or label. A request queues them, and a worker computes them."""

from dataclasses import fields
from typing import Any

from competition.jobs import leases
from competition.jobs.dispatch import notify_workers
from competition.models import AnalysisStatus, CategoryScores, Rescoring, Result, Subset
from competition.services import evaluation, results
from competition.visibility import Leaderboard
from scoring import find_task
from scoring.metrics import MetricFormat
from scoring.report import Breakdown
from scoring.task import Task


def request_category_scores(leaderboard: Leaderboard) -> dict[int, CategoryScores]:
    """Return the job of each row of `leaderboard` by submission id, after queuing the missing and failed ones.

    The caller checks `visibility.validate_category_access`.
    """
    if not leaderboard.gold.has_item_counts:  # A scoring program reports only totals.
        return {}
    submission_ids = [row.submission for row in leaderboard.rows]
    row_results = Result.objects.filter(gold=leaderboard.gold, submission__in=submission_ids)
    submission_ids_by_result = dict(row_results.values_list("id", "submission"))
    jobs = CategoryScores.objects.filter(result__in=submission_ids_by_result, subset=leaderboard.subset)
    missing_ids = submission_ids_by_result.keys() - jobs.values_list("result", flat=True)
    queue_name = evaluation.get_rescoring_queue_name(leaderboard.gold)
    new_jobs = [
        CategoryScores(result_id=result_id, subset=leaderboard.subset, queue_name=queue_name)
        for result_id in sorted(missing_ids)
    ]
    CategoryScores.objects.bulk_create(new_jobs, ignore_conflicts=True)
    if leases.retry_failed_jobs(jobs) or new_jobs:
        notify_workers(queue_name)
    return {submission_ids_by_result[job.result_id]: job for job in jobs}


def compute_category_scores(job: CategoryScores) -> None:
    """Score the submission of the claimed `job` again, and record its breakdowns if the lease is still held."""
    gold = job.result.gold
    submission = job.result.submission
    if find_task(gold.task).breakdowns is Task.breakdowns:  # Do not repeat a slow scoring for a task that has none.
        leases.finish_job(job, AnalysisStatus.DONE)
        return
    if Rescoring.objects.filter(submission=submission, gold=gold).exclude(error_message="").exists():
        # The correction made the file unreadable, so the leaderboard scores it as an empty one.
        report = results.get_prepared_gold(gold).score_missing()
    else:
        report = results.score_submission(submission, gold)
    breakdowns = report.breakdowns(results.get_subset_masks(gold)[Subset(job.subset)])
    leases.finish_job(job, AnalysisStatus.DONE, breakdowns=[_serialize_breakdown(item) for item in breakdowns])


def _serialize_breakdown(breakdown: Breakdown) -> dict[str, Any]:
    """Convert `breakdown` to JSON data. Order is kept in lists, as PostgreSQL reorders an object's keys."""
    metrics = []
    for metric in breakdown.metric_formats:
        metrics.append({field.name: getattr(metric, field.name) for field in fields(MetricFormat)})
    categories = []
    for name, summary in breakdown.groups.items():
        # A label that only the system uses is text from a private upload.
        if summary.counts.get("gold") != 0:
            values = {metric.name: summary.metrics[metric.name] for metric in breakdown.metric_formats}
            categories.append({"name": name, "metrics": values})
    return {"title": breakdown.title, "metrics": metrics, "categories": categories}
