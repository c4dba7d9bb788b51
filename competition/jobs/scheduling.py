"""The order in which each queue runs its jobs, which is fair between teams."""

from collections.abc import Collection
from datetime import timedelta
from typing import Any

from django.db.models import Exists, Q
from django.utils import timezone

from competition.jobs import leases
from competition.models import (
    CategoryScores,
    ErrorAnalysis,
    FinalRun,
    Job,
    OutgoingEmail,
    QueueName,
    Rescoring,
    StatisticsJob,
    Status,
    Submission,
)
from competition.models.jobs import JobQuerySet

# The job types of each queue, by descending priority.
QUEUE_MODELS: dict[str, list[type[Job]]] = {
    QueueName.QUICK: [Submission, ErrorAnalysis],
    QueueName.SLOW: [Submission, FinalRun, Rescoring, CategoryScores],
    QueueName.CHORES: [OutgoingEmail, Rescoring, StatisticsJob, CategoryScores],
}
JOB_MODELS: list[type[Job]] = [
    Submission,
    ErrorAnalysis,
    OutgoingEmail,
    Rescoring,
    StatisticsJob,
    FinalRun,
    CategoryScores,
]
# The job types that run for one team, and the path to that team.
TEAM_LOOKUPS: dict[type[Job], str] = {Submission: "team", ErrorAnalysis: "result__submission__team"}
STATISTICS_DEBOUNCE_PERIOD = timedelta(minutes=1)


def get_runnable_jobs(model: type[Job]) -> JobQuerySet[Any]:
    """Return the jobs of `model` that can start now, in the order in which they should."""
    jobs: JobQuerySet[Any] = model.objects.queued().filter(leases.build_due_filter()).order_by("id")
    if model is Submission:
        parent_is_ready = Q(parent=None) | Q(parent__status=Status.SCORED)
        return jobs.filter(parent_is_ready).order_by("round_robin_position", "id")
    if model is OutgoingEmail:
        # One at a time, so that a slow mail server cannot occupy every process.
        return jobs.filter(~Exists(OutgoingEmail.objects.running()))
    if model is StatisticsJob:
        # One at a time for each test set, and not while recent uploads are about to change its leaderboards.
        recent_uploads = Submission.objects.queued().filter(
            queue_name=QueueName.QUICK, received_at__gt=timezone.now() - STATISTICS_DEBOUNCE_PERIOD
        )
        jobs = jobs.exclude(test_set__in=StatisticsJob.objects.running().values("test_set"))
        return jobs.exclude(test_set__in=recent_uploads.values("test_set"))
    return jobs


def has_runnable_jobs(queue_name: str) -> bool:
    for model in QUEUE_MODELS[queue_name]:
        # The first query is much cheaper to build, and it is the only one on an idle site.
        has_queued_jobs = model.objects.queued().filter(queue_name=queue_name).exists()
        if has_queued_jobs and get_runnable_jobs(model).filter(queue_name=queue_name).exists():
            return True
    return False


def get_next_job(queue_name: str) -> Job | None:
    """Return the job that `queue_name` should run next. Teams that have no running job in it come first."""
    busy_team_ids = set(get_running_job_teams(queue_name).values())
    if busy_team_ids and (job := get_next_job_of_other_teams(queue_name, busy_team_ids)):
        return job
    for model in QUEUE_MODELS[queue_name]:
        if job := get_runnable_jobs(model).filter(queue_name=queue_name).first():
            return job
    return None


def get_next_job_of_other_teams(queue_name: str, excluded_team_ids: Collection[int]) -> Job | None:
    for model in _get_team_job_models(queue_name):
        jobs = get_runnable_jobs(model).filter(queue_name=queue_name)
        if job := jobs.exclude(**{f"{TEAM_LOOKUPS[model]}__in": excluded_team_ids}).first():
            return job
    return None


def get_running_job_teams(queue_name: str) -> dict[Job, int]:
    """Return the team id of each running job of `queue_name` that has a team, by priority and then by job id."""
    team_ids = {}
    for model in _get_team_job_models(queue_name):
        running_jobs = model.objects.running().filter(queue_name=queue_name).order_by("id")
        for job_id, team_id in running_jobs.values_list("id", TEAM_LOOKUPS[model]):
            team_ids[model(pk=job_id)] = team_id  # type: ignore[misc]
    return team_ids


def find_blocked_job(queue_name: str) -> tuple[Job, Job] | None:
    """Return another team's next job and the running job to preempt for it, if one team has all the running jobs.

    The team always keeps its first running job, so preemption cannot starve it.
    """
    running_job_teams = get_running_job_teams(queue_name)
    team_ids = set(running_job_teams.values())
    if len(running_job_teams) < 2 or len(team_ids) > 1:
        return None
    blocked_job = get_next_job_of_other_teams(queue_name, team_ids)
    if blocked_job is None:
        return None
    return blocked_job, list(running_job_teams)[-1]


def _get_team_job_models(queue_name: str) -> list[type[Job]]:
    return [model for model in QUEUE_MODELS[queue_name] if model in TEAM_LOOKUPS]
