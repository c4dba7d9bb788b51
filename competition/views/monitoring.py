"""Endpoints for load balancers and Prometheus. They are public, so nothing here depends on gold or names a team."""

import time
from collections import Counter
from collections.abc import Mapping
from functools import lru_cache

from django import db
from django.db.models import Count, Min, QuerySet
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone
from django.views.decorators.cache import never_cache

from competition.jobs import dispatch, heartbeat, outages, scheduling
from competition.models import FinalRun, Job, QueueName, Status, Submission

# Anyone can request /readyz, so a process writes to storage at most once in this period.
STORAGE_PROBE_SECONDS = 5


@never_cache
def check_readiness(request: HttpRequest) -> JsonResponse:
    """Return 200, or 503 with the names of the components that are down."""
    down = []
    if not dispatch.is_broker_reachable():
        down.append("broker")
    if not _probe_storage(time.monotonic() // STORAGE_PROBE_SECONDS):
        down.append("storage")
    try:
        down.extend(f"{queue_name} worker" for queue_name in _get_unserved_queue_names())
    except db.Error:
        down.append("database")
    return JsonResponse({"ready": not down, "down": down}, status=503 if down else 200)


@lru_cache(maxsize=1)
def _probe_storage(period_index: float) -> bool:
    return outages.is_storage_writable()


def _get_unserved_queue_names() -> list[str]:
    """Return the queues that need a worker and have none. The quick queue needs one even while it is empty."""
    worker_counts = heartbeat.count_workers_by_queue()
    queued_counts = _count_by_queue(*(model.objects.queued() for model in scheduling.JOB_MODELS))
    required_names = [name for name in QueueName.values if name == QueueName.QUICK or queued_counts[name]]
    return [name for name in required_names if not worker_counts[name]]


@never_cache
def export_metrics(request: HttpRequest) -> HttpResponse:
    """Return the queue gauges in Prometheus's text format."""
    # Anyone can read these gauges, and the duration of a final run depends on final gold.
    models = [model for model in scheduling.JOB_MODELS if model is not FinalRun]
    queued_counts = _count_by_queue(*(model.objects.queued() for model in models))
    running_counts = _count_by_queue(*(model.objects.running() for model in models))
    failed_counts = _count_by_queue(Submission.objects.filter(status=Status.FAILED, waived=False, withdrawn=False))
    gauges = [
        _format_gauge("queue_depth", "Jobs that wait for a worker.", queued_counts),
        _format_gauge("queue_oldest_seconds", "The age of the oldest queued submission.", _get_oldest_ages()),
        _format_gauge("jobs_running", "Jobs that a worker has claimed.", running_counts),
        _format_gauge("failed_submissions", "Failed submissions that are neither waived nor withdrawn.", failed_counts),
        _format_gauge("workers", "Live workers.", heartbeat.count_workers_by_queue()),
    ]
    return HttpResponse("".join(gauges), content_type="text/plain; version=0.0.4; charset=utf-8")


def _get_oldest_ages() -> dict[str, float]:
    """Return the age in seconds of the oldest queued submission, by queue name."""
    now = timezone.now()
    oldest_times = Submission.objects.queued().order_by().values_list("queue_name").annotate(Min("received_at"))
    return {queue_name: round((now - received_at).total_seconds(), 3) for queue_name, received_at in oldest_times}


def _count_by_queue(*querysets: QuerySet[Job]) -> Counter[str]:
    job_counts: Counter[str] = Counter()
    for jobs in querysets:
        job_counts.update(dict(jobs.order_by().values_list("queue_name").annotate(Count("id"))))
    return job_counts


def _format_gauge(name: str, description: str, values_by_queue: Mapping[str, float]) -> str:
    lines = [f"# HELP goldboard_{name} {description}", f"# TYPE goldboard_{name} gauge"]
    for queue_name in QueueName.values:
        lines.append(f'goldboard_{name}{{lane="{queue_name}"}} {values_by_queue.get(queue_name, 0)}')
    return "\n".join(lines) + "\n"
