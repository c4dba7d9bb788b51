"""The time and memory that one job may use. Both limits also hold in compiled code."""

import resource
import signal
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from django.conf import settings

from competition.models import QueueName

STATM_PATH = Path("/proc/self/statm")
STATM_DATA_COLUMN = 5


def get_time_limit(queue_name: str) -> int:
    """Return the number of seconds that one attempt at a job of `queue_name` may take."""
    return settings.JOB_SECONDS if queue_name == QueueName.QUICK else settings.SLOW_JOB_SECONDS


@contextmanager
def limit_memory() -> Iterator[None]:
    """Make allocations fail once this process has grown by `settings.JOB_MEMORY`. Only Linux enforces this."""
    soft_limit, hard_limit = resource.getrlimit(resource.RLIMIT_DATA)
    if STATM_PATH.exists():
        used_pages = int(STATM_PATH.read_text().split()[STATM_DATA_COLUMN])
        job_limit = used_pages * resource.getpagesize() + settings.JOB_MEMORY
        if soft_limit != resource.RLIM_INFINITY:
            job_limit = min(job_limit, soft_limit)
        resource.setrlimit(resource.RLIMIT_DATA, (job_limit, hard_limit))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (soft_limit, hard_limit))


@contextmanager
def enforce_limits(queue_name: str) -> Iterator[None]:
    """Apply both limits outside Celery's pool. At the time limit, SIGALRM terminates this process."""
    signal.alarm(get_time_limit(queue_name))
    try:
        with limit_memory():
            yield
    finally:
        signal.alarm(0)
