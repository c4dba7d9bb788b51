"""The commands that run a site: they launch the web server and Celery workers."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

import click
lazy from django.conf import settings

from competition.cli.context import open_site
lazy from competition.cli.launcher import CeleryWorker
lazy from competition.demo import site as demo_site
lazy from competition.runtime import web_server

QUEUE_NAMES = ("quick", "slow", "chores")
MONITOR_INTERVAL_SECONDS = 0.5

host_option = click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
port_option = click.option(
    "--port", default=8000, type=click.IntRange(0, 65535), show_default=True, help="0 picks a free one."
)


@click.command()
@host_option
@port_option
def serve(host: str, port: int) -> None:
    """Run the site: the web server and the workers."""
    open_site()
    run_until_stopped((host, port), QUEUE_NAMES)


@click.command()
@host_option
@port_option
def web(host: str, port: int) -> None:
    """Run only the web server."""
    open_site()
    run_until_stopped((host, port), queue_names=())


@click.command()
@click.option(
    "--queue", "queue_names", type=click.Choice(QUEUE_NAMES), multiple=True, help="Serve only this queue. Repeatable."
)
def worker(queue_names: tuple[str, ...]) -> None:
    """Run only the workers."""
    # Another machine may load any task at any time. A child process compiles, so that this one stays small.
    subprocess.run([sys.executable, "-P", "-m", "competition", "compile"], check=False)
    open_site()
    run_until_stopped(None, [name for name in QUEUE_NAMES if name in queue_names] or QUEUE_NAMES)


@click.command()
@host_option
@port_option
def demo(host: str, port: int) -> None:
    """Run a small competition with entries from baseline systems."""
    if not os.environ.get("GOLDBOARD_DATA"):
        os.environ["GOLDBOARD_DATA"] = str(Path("~/.goldboard-demo").expanduser())
    open_site()
    click.echo("Preparing the demo.")
    run_until_stopped((host, port), QUEUE_NAMES, welcome_message=demo_site.set_up())


def run_until_stopped(address: tuple[str, int] | None, queue_names: Sequence[str], welcome_message: str = "") -> None:
    """Run a worker for each of `queue_names`, and the web server at `address` if given, until SIGINT or SIGTERM."""
    received_signals: list[int] = []
    for signal_number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(signal_number, lambda number, frame: received_signals.append(number))

    with ExitStack() as stack:
        workers = []
        for queue_name in queue_names:
            celery_worker = CeleryWorker(queue_name)
            stack.callback(celery_worker.stop)
            workers.append(celery_worker)
            if queue_name == "quick":  # The other workers start afterwards, so as not to delay it.
                celery_worker.wait_until_ready(is_cancelled=lambda: bool(received_signals))

        description = f"at {web_server.start_web_server(*address)}" if address else "a worker"
        click.echo(f"Goldboard is running {description}\nData directory: {settings.DATA_DIRECTORY}")
        click.echo(f"{welcome_message}Press Ctrl-C to stop.")
        while not received_signals:
            for celery_worker in workers:
                celery_worker.restart_if_exited()
            time.sleep(MONITOR_INTERVAL_SECONDS)
