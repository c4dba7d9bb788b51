"""Renews the leases of a worker's jobs, and records which workers are alive."""

import logging
import os
import signal
import time
import uuid
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from django import db
from django.conf import settings
from django.core.cache import cache
from django.db import transaction
from django.utils import timezone

from competition.jobs import dispatch, leases, limits, scheduling
from competition.jobs.periodic import PeriodicThread
from competition.models import Job

logger = logging.getLogger(__name__)

# A job that has run for less than this is never preempted.
LONG_JOB_SECONDS = 2
WORKERS_CACHE_KEY = "workers"


class Heartbeat(PeriodicThread):
    """Watches the jobs of `queue_names` that this process and its children run."""

    interval_seconds = 0.5

    def __init__(self, queue_names: Sequence[str]) -> None:
        super().__init__()
        self.queue_names = queue_names
        self.start_times: dict[uuid.UUID | None, float] = {}
        self.blocked_jobs: dict[str, Job] = {}

    def run_once(self) -> None:
        """Release the jobs of dead processes, and renew the leases of the others until their time limit."""
        jobs = get_worker_jobs(leases.WORKER_ID, self.queue_names)
        now = time.monotonic()
        self.start_times = {job.lease_token: self.start_times.get(job.lease_token, now) for job in jobs}
        long_jobs = []
        for job in jobs:
            elapsed_seconds = now - self.start_times[job.lease_token]
            if job.worker_pid is None or not is_process_alive(job.worker_pid):
                leases.record_failed_attempts(leases.get_leased_row(job))
                dispatch.notify_workers(job.queue_name)
            elif elapsed_seconds < limits.get_time_limit(job.queue_name):
                if needs_renewal(job):
                    leases.renew_lease(job)
                if elapsed_seconds >= LONG_JOB_SECONDS and job.worker_pid != os.getpid():
                    long_jobs.append(job)
        for queue_name in {job.queue_name for job in long_jobs}:
            self.preempt_job(queue_name, long_jobs)

    def preempt_job(self, queue_name: str, long_jobs: list[Job]) -> None:
        """Kill one of `long_jobs` and queue it again, if its team occupies every process while another team waits."""
        previous_blocked_job = self.blocked_jobs.pop(queue_name, None)
        jobs = scheduling.find_blocked_job(queue_name)
        if jobs is None:
            return
        blocked_job, blocking_job = jobs
        self.blocked_jobs[queue_name] = blocked_job
        # An idle process, here or on another machine, would have claimed the job since the previous run.
        if blocked_job != previous_blocked_job or blocking_job not in long_jobs:
            return
        job = long_jobs[long_jobs.index(blocking_job)]
        with transaction.atomic():
            if job.worker_pid and leases.requeue_jobs(leases.get_leased_row(job)):
                logger.warning("%s is preempted by %s, because its team occupies every process", job, blocked_job)
                os.kill(job.worker_pid, signal.SIGKILL)
                dispatch.notify_workers(queue_name)


def needs_renewal(job: Job) -> bool:
    """Return whether a sixth of the lease has passed. Renewing on every heartbeat would mean needless writes."""
    threshold = timezone.now() + timedelta(seconds=settings.LEASE_SECONDS * 5 / 6)
    return job.lease_expires_at is not None and job.lease_expires_at < threshold


def is_process_alive(pid: int) -> bool:
    """Return whether `pid` is this process or a live child of it. A dead child is left for Celery to reap."""
    if pid == os.getpid():
        return True
    try:
        return os.waitid(os.P_PID, pid, os.WEXITED | os.WNOHANG | os.WNOWAIT) is None
    except ChildProcessError:
        return False


def get_worker_jobs(worker_id: uuid.UUID, queue_names: Sequence[str]) -> list[Job]:
    """Return the jobs that the worker `worker_id`, which serves `queue_names`, is running."""
    models = {model for queue_name in queue_names for model in scheduling.QUEUE_MODELS[queue_name]}
    jobs: list[Job] = []
    for model in models:
        running_jobs = model.objects.running().filter(worker_id=worker_id)
        jobs.extend(running_jobs.only("queue_name", "lease_token", "lease_expires_at", "worker_pid").order_by())
    return jobs


def register_worker(worker_id: uuid.UUID, queue_names: Sequence[str]) -> None:
    """Record that the worker serves `queue_names`, for the length of a lease.

    The record is in the database's cache, which all machines share. The next call restores a lost update.
    """
    record = [list(queue_names), time.time() + settings.LEASE_SECONDS]
    with transaction.atomic():
        cache.set(WORKERS_CACHE_KEY, get_live_workers() | {worker_id.hex: record}, timeout=None)


def unregister_worker(worker_id: uuid.UUID, count_attempts: bool) -> None:
    """Release the jobs of a worker that has ended. If the database is down, their leases expire instead."""
    with suppress(db.Error):
        db.close_old_connections()
        for model in scheduling.JOB_MODELS:
            jobs = model.objects.filter(worker_id=worker_id)
            if count_attempts:
                leases.record_failed_attempts(jobs)
            else:
                leases.requeue_jobs(jobs)
        register_worker(worker_id, [])


def get_live_workers() -> dict[str, list[Any]]:
    """Return the queue names and the expiry time of each live worker, by its id."""
    records = cache.get(WORKERS_CACHE_KEY, {})
    return {worker_id: record for worker_id, record in records.items() if record[1] > time.time()}


def count_workers_by_queue() -> Counter[str]:
    worker_counts: Counter[str] = Counter()
    for queue_names, _ in get_live_workers().values():
        worker_counts.update(queue_names)
    return worker_counts
