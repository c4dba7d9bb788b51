"""Recovers from lost messages and dead machines. It is a thread, not a task, so that it needs no broker."""

import os
import subprocess
import time
from collections.abc import Callable, Sequence
from contextlib import suppress

from django.conf import settings

from competition.jobs import dispatch, heartbeat, leases, scheduling
from competition.jobs.periodic import PeriodicThread


class Sweeper(PeriodicThread):
    """Calls `sweep`, and publishes again for the waiting jobs of `queue_names`.

    While the broker is unreachable, it runs those jobs in a child process, which `fallback_command` starts.
    """

    interval_seconds = 2

    def __init__(
        self, queue_names: Sequence[str], concurrency: int, sweep: Callable[[], None], fallback_command: list[str]
    ) -> None:
        super().__init__()
        self.queue_names = queue_names
        self.concurrency = concurrency
        self.sweep = sweep
        self.fallback = FallbackProcess([*fallback_command, *queue_names])
        self.is_consuming = False
        self.is_broker_down = False
        self.next_registration_time = 0.0

    def set_consuming(self, is_consuming: bool) -> None:
        """Record that the worker has connected to the broker, or has lost the connection."""
        self.is_consuming = is_consuming
        self.is_broker_down = not is_consuming

    def run_once(self) -> None:
        if time.monotonic() >= self.next_registration_time:
            heartbeat.register_worker(leases.WORKER_ID, self.queue_names)
            self.next_registration_time = time.monotonic() + settings.LEASE_SECONDS / 6
        try:
            self.sweep()
        finally:
            self.dispatch_waiting_jobs()

    def dispatch_waiting_jobs(self) -> None:
        waiting_queue_names = [name for name in self.queue_names if scheduling.has_runnable_jobs(name)]
        if not waiting_queue_names:
            return
        if not dispatch.publish_now(waiting_queue_names * self.concurrency):
            self.is_broker_down = True
        elif self.is_consuming:  # Celery can take 30 seconds to reconnect to a broker that is reachable again.
            self.is_broker_down = False

        if not self.is_broker_down or self.stop_requested.is_set():
            self.fallback.request_stop()
        elif len(heartbeat.get_worker_jobs(leases.WORKER_ID, self.queue_names)) < self.concurrency:
            self.fallback.ensure_running()

    def stop(self) -> None:
        super().stop()
        self.fallback.request_stop()


class FallbackProcess:
    """A child process that runs jobs one at a time, until none is left or its standard input becomes readable."""

    def __init__(self, command: list[str]) -> None:
        self.command = command
        self.process: subprocess.Popen[bytes] | None = None

    def ensure_running(self) -> None:
        if self.process is None or self.process.poll() is not None:
            environment = os.environ | {leases.WORKER_ID_VARIABLE: leases.WORKER_ID.hex}
            self.process = subprocess.Popen(self.command, stdin=subprocess.PIPE, bufsize=0, env=environment)

    def request_stop(self) -> None:
        """Let the process finish its current job. Closing the pipe would not do, as forked processes inherit it."""
        if self.process and self.process.stdin and self.process.poll() is None:
            with suppress(BrokenPipeError):
                self.process.stdin.write(b"\n")

    def kill(self) -> None:
        if self.process:
            self.process.kill()
            self.process.wait()
