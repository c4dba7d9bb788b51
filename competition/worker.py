"""What every Celery worker does besides its tasks: it preloads kernels, and runs a heartbeat and a sweeper."""

import gc
import os
import signal
import sys
import threading
import warnings
from typing import Any

import billiard
from celery import bootsteps, signals
from celery.exceptions import SecurityWarning
from django import db

from competition.celery import app
from competition.jobs import leases
from competition.jobs.heartbeat import Heartbeat, unregister_worker
from competition.jobs.sweeper import Sweeper
from competition.models import QueueName
from competition.services import job_runner, results

BACKGROUND_POLLING_INTERVAL = 0.25
FALLBACK_PROGRAM = """
import sys
from competition.runtime import startup
startup.configure_django()
from competition.services import job_runner
job_runner.run_jobs_without_broker(sys.argv[1:])
"""

# Celery warns about running as root on every start, although these workers accept no pickles.
warnings.filterwarnings("ignore", category=SecurityWarning)


@signals.setup_logging.connect
def keep_django_logging(**kwargs: Any) -> None:
    """Celery leaves the logging configuration unchanged if this signal has a receiver."""
    billiard.get_logger().propagate = True  # The pool reports killed processes to this logger.


class JobSupervision(bootsteps.StartStopStep):
    """Runs the heartbeat and the sweeper in threads of the worker's main process.

    No job runs in that process, so a job that holds the GIL cannot delay the renewal of its lease.
    """

    requires = ("celery.worker.components:Pool",)

    def create(self, worker: Any) -> None:
        """Prepare the main process. Celery calls this before the pool forks."""
        queue_names = [name for name in QueueName.values if name in app.amqp.queues.consume_from]
        if QueueName.QUICK not in queue_names and "polling_interval" in app.conf.broker_transport_options:
            app.conf.broker_transport_options["polling_interval"] = BACKGROUND_POLLING_INTERVAL
        if leases.WORKER_ID_VARIABLE in os.environ:
            threading.Thread(target=exit_with_launcher, daemon=True).start()
        results.preload_tasks(queue_names)
        db.connection.close()  # A forked process must not inherit the connection.
        gc.freeze()  # Otherwise a collection in a forked process copies the shared memory pages.

        self.heartbeat = Heartbeat(queue_names)
        self.sweeper = worker.sweeper = Sweeper(
            queue_names,
            concurrency=worker.concurrency,
            sweep=job_runner.run_sweep,
            fallback_command=[sys.executable, "-P", "-c", FALLBACK_PROGRAM],
        )
        signals.worker_shutting_down.connect(self.on_shutting_down)
        signals.worker_shutdown.connect(self.on_shutdown)

    def start(self, worker: Any) -> None:
        self.heartbeat.start()
        self.sweeper.start()

    def on_shutting_down(self, **kwargs: Any) -> None:
        """Start no more jobs. The heartbeat continues while the pool finishes the running ones."""
        self.sweeper.stop()

    def on_shutdown(self, **kwargs: Any) -> None:
        self.sweeper.stop()
        self.sweeper.fallback.kill()
        self.heartbeat.stop()
        unregister_worker(leases.WORKER_ID, count_attempts=False)


class BrokerConnectionMonitor(bootsteps.StartStopStep):
    """Tells the sweeper whether the worker is connected to the broker."""

    requires = ("celery.worker.consumer.tasks:Tasks",)

    def start(self, consumer: Any) -> None:
        consumer.controller.sweeper.set_consuming(True)

    def stop(self, consumer: Any) -> None:
        consumer.controller.sweeper.set_consuming(False)


def exit_with_launcher() -> None:
    """Kill this process group when the launcher exits, which closes the pipe on standard input."""
    try:
        os.read(0, 1)
        unregister_worker(leases.WORKER_ID, count_attempts=True)
    finally:
        os.killpg(0, signal.SIGKILL)


app.steps["worker"].add(JobSupervision)
app.steps["consumer"].add(BrokerConnectionMonitor)
