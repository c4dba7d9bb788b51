"""Publishes the messages that tell workers that a queue has work. A lost or repeated message is harmless."""

import logging
import os
import threading
import time
from contextlib import suppress
from functools import cache
from queue import Full, Queue

from django.db import transaction
from kombu import Connection

from competition.celery import app
from competition.models import QueueName

logger = logging.getLogger(__name__)

# A task publishes again after each job, so more messages in one queue would only accumulate.
MAX_PENDING_MESSAGES = 16
RECONNECT_DELAY_SECONDS = 1


def notify_workers(*queue_names: str) -> None:
    """Publish a message to each of `queue_names` when the current transaction commits.

    A background thread publishes, so that an unresponsive broker never delays the caller.
    """

    def add_to_outbox() -> None:
        outbox = _get_outbox(os.getpid())
        for queue_name in queue_names:
            with suppress(Full):
                outbox.put_nowait(str(queue_name))

    transaction.on_commit(add_to_outbox)


def publish_now(queue_names: list[str]) -> bool:
    """Publish a message to each of `queue_names`, and return whether the broker accepted them."""
    try:
        with app.connection_for_write() as connection:
            for queue_name in queue_names:
                _publish_message(connection, queue_name)
    except Exception as error:  # Each transport raises its own exception types.
        logger.warning("Could not publish to the broker: %s", error)
        return False
    return True


def is_broker_reachable() -> bool:
    try:
        with app.connection_for_write() as connection:
            count_pending_messages(connection, QueueName.QUICK)
    except Exception:  # Each transport raises its own exception types.
        return False
    return True


def count_pending_messages(connection: Connection, queue_name: str) -> int:
    connection.ensure_connection(max_retries=0)
    return connection.default_channel.queue_declare(str(queue_name)).message_count


def _publish_message(connection: Connection, queue_name: str) -> None:
    if count_pending_messages(connection, queue_name) < MAX_PENDING_MESSAGES:
        task_name = f"competition.tasks.run_{queue_name}_job"
        app.send_task(task_name, queue=queue_name, connection=connection, ignore_result=True)


@cache
def _get_outbox(pid: int) -> Queue[str]:
    """Return the outbox of process `pid`, and start its thread: a forked process inherits no threads."""
    outbox: Queue[str] = Queue(MAX_PENDING_MESSAGES)
    threading.Thread(target=_publish_from_outbox, args=(outbox,), daemon=True).start()
    return outbox


def _publish_from_outbox(outbox: Queue[str]) -> None:
    while True:
        try:
            with app.connection_for_write() as connection:
                while True:
                    _publish_message(connection, outbox.get())
        except Exception as error:  # The sweeper publishes again, or runs the job itself.
            logger.warning("Could not publish to the broker: %s", error)
            time.sleep(RECONNECT_DELAY_SECONDS)
