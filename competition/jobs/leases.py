"""Claims, renews and releases jobs. Each change is a conditional update, so only a lease's holder can finish a job."""

import os
import uuid
from datetime import datetime, timedelta
from typing import Any

from django.conf import settings
from django.db.models import F, Q
from django.utils import timezone

from competition.models import Job
from competition.models.jobs import FAILED, QUEUED, JobQuerySet

MAX_ATTEMPTS = 3
# How long a failed error analysis or statistics job waits before it may be queued again.
FAILED_JOB_RETRY_DELAY = timedelta(minutes=15)

# Identifies a worker's main process and its children, or a command that runs jobs itself.
WORKER_ID_VARIABLE = "GOLDBOARD_INTERNAL_WORKER_ID"
WORKER_ID = uuid.UUID(os.environ.get(WORKER_ID_VARIABLE) or uuid.uuid4().hex)

NO_LEASE = {"lease_token": None, "lease_expires_at": None, "worker_id": None, "worker_pid": None, "stage": ""}


def claim_job(job: Job) -> bool:
    """Lease `job` to this process, and count an attempt. Return False if it is no longer queued."""
    job.lease_token = uuid.uuid4()
    queued_row = type(job).objects.queued().filter(build_due_filter(), pk=job.pk)
    updated_count = queued_row.update(
        status=job.RUNNING_STATUS,
        attempts=F("attempts") + 1,
        retry_at=None,
        lease_token=job.lease_token,
        lease_expires_at=_compute_expiry_time(),
        worker_id=WORKER_ID,
        worker_pid=os.getpid(),
    )
    return bool(updated_count)


def build_due_filter() -> Q:
    """Return a filter for the jobs whose retry delay, if any, has passed."""
    return Q(retry_at=None) | Q(retry_at__lte=timezone.now())


def get_leased_row(job: Job) -> JobQuerySet[Any]:
    """Return a queryset with the row of `job`. It is empty if `job.lease_token` no longer holds the lease."""
    return type(job).objects.running().filter(pk=job.pk, lease_token=job.lease_token)


def finish_job(job: Job, status: str, **fields: Any) -> bool:
    """Set `status` and `fields`, and end the lease. Return False, and change nothing, if the lease was lost."""
    return bool(get_leased_row(job).update(status=status, **NO_LEASE, **fields))


def renew_lease(job: Job) -> None:
    unexpired_row = get_leased_row(job).filter(lease_expires_at__gt=timezone.now())
    unexpired_row.update(lease_expires_at=_compute_expiry_time())


def requeue_jobs(jobs: JobQuerySet[Any], retry_at: datetime | None = None) -> int:
    """Queue the running `jobs` again without counting their attempt. Return their number."""
    return jobs.running().update(status=QUEUED, attempts=F("attempts") - 1, retry_at=retry_at, **NO_LEASE)


def record_failed_attempts(jobs: JobQuerySet[Any]) -> None:
    """Queue the running `jobs` again, or fail those that have used MAX_ATTEMPTS."""
    retry_at = timezone.now() + FAILED_JOB_RETRY_DELAY if jobs.model.RETRIES_AFTER_FAILURE else None
    jobs.running().filter(attempts__gte=MAX_ATTEMPTS).update(status=FAILED, retry_at=retry_at, **NO_LEASE)
    jobs.running().filter(attempts__lt=MAX_ATTEMPTS).update(status=QUEUED, **NO_LEASE)


def release_expired_leases(jobs: JobQuerySet[Any]) -> None:
    expired_jobs = jobs.running().filter(lease_expires_at__lte=timezone.now())
    if expired_jobs.exists():  # An update takes SQLite's write lock even if it matches no row.
        record_failed_attempts(expired_jobs)


def retry_failed_jobs(jobs: JobQuerySet[Any]) -> bool:
    """Queue the failed `jobs` whose retry delay has passed. Return whether there were any."""
    due_jobs = jobs.filter(build_due_filter(), status=FAILED)
    return due_jobs.exists() and bool(due_jobs.update(status=QUEUED, attempts=0))


def _compute_expiry_time() -> datetime:
    return timezone.now() + timedelta(seconds=settings.LEASE_SECONDS)
