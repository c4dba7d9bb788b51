"""The Celery tasks. A message says only that a queue has work; the task runs that queue's next job, if there is one."""

from competition.celery import app
from competition.jobs import dispatch, limits
from competition.models import QueueName
from competition.services import job_runner


@app.task(time_limit=limits.get_time_limit(QueueName.QUICK))
def run_quick_job() -> None:
    _run_next_job(QueueName.QUICK)


@app.task(time_limit=limits.get_time_limit(QueueName.SLOW))
def run_slow_job() -> None:
    _run_next_job(QueueName.SLOW)


@app.task(time_limit=limits.get_time_limit(QueueName.CHORES))
def run_chores_job() -> None:
    _run_next_job(QueueName.CHORES)


def _run_next_job(queue_name: str) -> None:
    """Run one job, then publish a message for the next, because a queue holds fewer messages than jobs."""
    with limits.limit_memory():
        has_run = job_runner.try_run_next_job(queue_name)
    if has_run:
        dispatch.notify_workers(queue_name)
