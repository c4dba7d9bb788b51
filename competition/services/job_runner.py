"""Runs a job: claims its row, calls the service for its type, and handles its errors."""

import logging
import select
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django import db
from django.conf import settings
from django.utils import timezone

from competition.jobs import leases, limits, outages, scheduling
from competition.jobs.heartbeat import Heartbeat
from competition.models import (
    CategoryScores,
    ErrorAnalysis,
    FinalRun,
    Job,
    OutgoingEmail,
    QueueName,
    Rescoring,
    StatisticsJob,
    Submission,
)
from competition.models.jobs import JobQuerySet
from competition.services import (
    category_scores,
    corrections,
    derived_submissions,
    emails,
    error_analyses,
    evaluation,
    leaderboard_statistics,
    program_runs,
    releases,
    retention,
)
from scoring import progress

logger = logging.getLogger(__name__)

# After an outage, the process pauses, and the job waits for longer so that other jobs can run first.
OUTAGE_PAUSE_SECONDS = 1
OUTAGE_RETRY_DELAY = timedelta(seconds=5)
PROGRESS_INTERVAL_SECONDS = 1
INLINE_POLLING_INTERVAL_SECONDS = 0.2

JOB_HANDLERS: dict[type[Job], Callable[[Any], None]] = {
    Submission: evaluation.evaluate_submission,
    ErrorAnalysis: error_analyses.compute_error_analysis,
    FinalRun: program_runs.complete_final_run,
    OutgoingEmail: emails.send_email,
    Rescoring: evaluation.rescore_submission,
    CategoryScores: category_scores.compute_category_scores,
    StatisticsJob: leaderboard_statistics.update_statistics,
}


def run_next_job(queue_name: str) -> bool:
    """Run the next job of `queue_name`. Return False if there is none."""
    while job := scheduling.get_next_job(queue_name):
        if run_job(job):
            return True
    return False


def try_run_next_job(queue_name: str) -> bool:
    """Call `run_next_job` in a long-lived process, which must reconnect after a database outage."""
    try:
        db.close_old_connections()
        return run_next_job(queue_name)
    except db.Error as error:
        logger.warning("The %s worker could not use the database: %s", queue_name, error)
        return False


def run_job(job: Job) -> bool:
    """Claim and run `job`. Return False if another process has claimed it."""
    if not leases.claim_job(job):
        return False
    try:
        retention.wait_for_deletion()
        with progress.listen_to_progress(ProgressRecorder(job)):
            JOB_HANDLERS[type(job)](job)
    except Exception as error:
        if not _is_deleted(job):
            logger.exception("%s could not be finished", job)
            _release_after_error(job, error)
    return True


def _is_deleted(job: Job) -> bool:
    """Return whether the row of `job` is known to be gone, as after the end of a draft's trial."""
    with suppress(db.Error):
        return not type(job).objects.filter(pk=job.pk).exists()
    return False


def _release_after_error(job: Job, error: Exception) -> None:
    """Release `job`, and count the attempt unless `error` is due to a storage outage.

    The heartbeat renews a lease while its process lives, so retry until the release succeeds or the lease has expired.
    """
    is_outage = outages.is_storage_outage(error)
    if is_outage:
        time.sleep(OUTAGE_PAUSE_SECONDS)
    deadline = time.monotonic() + settings.LEASE_SECONDS
    while True:
        try:
            if is_outage:
                leases.requeue_jobs(leases.get_leased_row(job), retry_at=timezone.now() + OUTAGE_RETRY_DELAY)
            else:
                leases.record_failed_attempts(leases.get_leased_row(job))
            return
        except db.Error:
            if time.monotonic() > deadline:
                raise
            db.connection.close()
            time.sleep(OUTAGE_PAUSE_SECONDS)


class ProgressRecorder:
    """Saves a job's progress in its row, at most once a second, so that a short job writes nothing."""

    def __init__(self, job: Job) -> None:
        self.job = job
        self.saved_stage = ""
        self.saved_time = time.monotonic()

    def __call__(self, stage: str, fraction: float | None) -> None:
        is_new_slow_stage = self.job.queue_name == QueueName.SLOW and stage != self.saved_stage
        if not is_new_slow_stage and time.monotonic() - self.saved_time < PROGRESS_INTERVAL_SECONDS:
            return
        self.saved_stage = stage
        self.saved_time = time.monotonic()
        label = stage[:90] if fraction is None else f"{stage[:90]} ({fraction:.0%})"
        with suppress(db.Error):
            leases.get_leased_row(self.job).update(stage=label)


def run_sweep() -> None:
    """Release expired leases, and make the state changes that wait for other jobs to end."""
    for model in scheduling.JOB_MODELS:
        leases.release_expired_leases(model.objects.all())
    leases.retry_failed_jobs(StatisticsJob.objects.all())
    derived_submissions.propagate_parent_status(Submission.objects.all())
    corrections.apply_ready_corrections()
    releases.publish_ready_competitions()
    retention.delete_discarded_files()


def run_jobs_without_broker(queue_names: Sequence[str]) -> None:
    """Run the jobs of `queue_names` under a job's limits. This is the body of the sweeper's `FallbackProcess`."""
    while not select.select([sys.stdin], [], [], 0)[0]:
        for queue_name in queue_names:
            with limits.enforce_limits(queue_name):
                if try_run_next_job(queue_name):
                    break
        else:
            return


def run_jobs_inline(jobs: JobQuerySet[Any]) -> None:
    """Run `jobs` in this process until none is queued or running. For commands, which must work without a worker."""
    heartbeat = Heartbeat(QueueName.values)
    heartbeat.start()
    try:
        while waiting_count := jobs.waiting().count():
            progress.report_stage(f"Finishing jobs: {waiting_count:,} left")
            leases.release_expired_leases(jobs)
            derived_submissions.propagate_parent_status(Submission.objects.all())
            if job := scheduling.get_runnable_jobs(jobs.model).filter(pk__in=jobs).first():
                run_job(job)
            else:
                time.sleep(INLINE_POLLING_INTERVAL_SECONDS)
    finally:
        heartbeat.stop()
        heartbeat.join()
