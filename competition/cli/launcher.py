"""Starts a Celery worker for each queue, restarts one that exits, and stops them all."""

import logging
import os
import signal
import subprocess
import sys
import time
import uuid
from collections.abc import Callable
from contextlib import suppress

from django import db
from django.conf import settings

from competition.jobs import heartbeat, leases
from competition.models import QueueName

logger = logging.getLogger(__name__)

# This is `celery -A competition`, which would let a file such as ./scoring.py shadow our packages.
CELERY_PROGRAM = """
import sys
from competition.runtime import startup
startup.configure_django()
from competition import tasks, worker
worker.app.start(sys.argv[1:])
"""
BACKGROUND_NICENESS = 10
STARTUP_TIMEOUT_SECONDS = 15
SHUTDOWN_TIMEOUT_SECONDS = 5
POLLING_INTERVAL_SECONDS = 0.1


class CeleryWorker:
    """A `celery worker` for one queue, in its own process group. It exits when this process does."""

    def __init__(self, queue_name: str) -> None:
        self.queue_name = queue_name
        self.start()

    def start(self) -> None:
        self.worker_id = uuid.uuid4()
        concurrency = 1 if self.queue_name == QueueName.SLOW else settings.WORKERS  # A slow job uses all cores.
        arguments = [
            "--quiet",
            "worker",
            f"--queues={self.queue_name}",
            f"--concurrency={concurrency}",
            f"--hostname={self.queue_name}-{os.getpid()}@%h",
            "--without-gossip",
            "--without-mingle",
            "--without-heartbeat",
        ]
        self.process = subprocess.Popen(
            [sys.executable, "-P", "-c", CELERY_PROGRAM, *arguments],
            stdin=subprocess.PIPE,
            env=os.environ | {leases.WORKER_ID_VARIABLE: self.worker_id.hex, "OPENBLAS_NUM_THREADS": "1"},
            start_new_session=True,
        )
        if self.queue_name != QueueName.QUICK:
            os.setpriority(os.PRIO_PROCESS, self.process.pid, os.nice(0) + BACKGROUND_NICENESS)

    def wait_until_ready(self, is_cancelled: Callable[[], bool]) -> None:
        def is_ready() -> bool:
            return is_cancelled() or self.has_exited() or self.worker_id.hex in heartbeat.get_live_workers()

        _wait_until(is_ready, STARTUP_TIMEOUT_SECONDS)

    def has_exited(self) -> bool:
        return self.process.poll() is not None

    def restart_if_exited(self) -> None:
        if self.has_exited():
            logger.error(
                "The %s worker exited with status %s. Restarting it.", self.queue_name, self.process.returncode
            )
            self._kill(count_attempts=True)
            self.start()

    def stop(self) -> None:
        """Give quick jobs time to finish. Any other job is queued again, at no cost in attempts."""
        if self.queue_name == QueueName.QUICK and not self._is_idle():
            self.process.terminate()
            _wait_until(self._is_idle, SHUTDOWN_TIMEOUT_SECONDS)
        self._kill(count_attempts=False)

    def _is_idle(self) -> bool:
        try:
            db.close_old_connections()
            return self.has_exited() or not heartbeat.get_worker_jobs(self.worker_id, [self.queue_name])
        except db.Error:
            return True

    def _kill(self, count_attempts: bool) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.communicate()
        heartbeat.unregister_worker(self.worker_id, count_attempts)


def _wait_until(condition: Callable[[], bool], timeout_seconds: float) -> None:
    deadline = time.monotonic() + timeout_seconds
    with suppress(db.Error):
        while not condition() and time.monotonic() < deadline:
            time.sleep(POLLING_INTERVAL_SECONDS)
