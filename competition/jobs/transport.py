"""kombu's filesystem transport, made safe for concurrent processes and for crashes.

kombu writes messages and bindings in place, so a reader can see a partial file. `_put`, `_get`, `_queue_bind` and
`_delete` are kombu's extension points: the methods that every virtual transport implements.
"""

import os
import time
import uuid
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any
from urllib.parse import quote, unquote

from kombu import Connection
from kombu.asynchronous import Hub
from kombu.transport import filesystem
from kombu.utils.json import dumps, loads

MAX_MESSAGE_AGE_SECONDS = 600


class Channel(filesystem.Channel):
    """Writes a message and then renames it. Stores a binding as the name of an empty file."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.message_directory = Path(self.data_folder_in)
        self.message_directory.mkdir(parents=True, exist_ok=True)
        self.control_folder.mkdir(parents=True, exist_ok=True)

    def _put(self, queue: str, payload: dict[str, Any], **kwargs: Any) -> None:  # type: ignore[override]
        stem = f"{time.time_ns()}_{uuid.uuid4().hex}"
        temporary_path = self.message_directory / f"{stem}.partial"
        try:
            temporary_path.write_text(dumps(payload))
            temporary_path.replace(self.message_directory / f"{stem}.{queue}.msg")
        finally:
            temporary_path.unlink(missing_ok=True)

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for filename in sorted(os.listdir(self.message_directory)):  # noqa: PTH208
            if filename.partition(".")[2] != f"{queue}.msg":
                continue
            path = self.message_directory / filename
            # The process that deletes the file owns the message. A file that a power failure truncated is dropped.
            with suppress(FileNotFoundError, ValueError):
                content = path.read_bytes()
                path.unlink()
                return loads(content)
        raise Empty

    def get_table(self, exchange: str) -> list[filesystem.exchange_queue_t]:
        table = []
        for path in self.control_folder.iterdir():
            bound_exchange, *binding = map(unquote, path.name.split(","))
            if bound_exchange == exchange:
                table.append(filesystem.exchange_queue_t(*binding))
        return table

    def _queue_bind(self, exchange: str, routing_key: str, pattern: str | None, queue: str) -> None:
        self._get_binding_path(exchange, routing_key, pattern, queue).touch()

    def _delete(
        self, queue: str, exchange: str, routing_key: str, pattern: str | None, *args: Any, **kwargs: Any
    ) -> None:
        self._get_binding_path(exchange, routing_key, pattern, queue).unlink(missing_ok=True)
        self.queue_purge(queue)

    def _get_binding_path(self, *parts: str | None) -> Path:
        return self.control_folder / ",".join(quote(part or "", safe="") for part in parts)


class Transport(filesystem.Transport):
    """Polls from the worker's event loop.

    Without the event loop, Celery's pool processes share one lock, and killing an idle one blocks all the others.
    """

    client: Any
    Channel = Channel
    implements = filesystem.Transport.implements.extend(asynchronous=True)

    def register_with_event_loop(self, connection: Connection, loop: Hub) -> None:
        directory = Path(self.client.transport_options["data_folder_in"])
        loop.call_repeatedly(self.polling_interval, self.deliver_messages, directory)
        loop.call_repeatedly(MAX_MESSAGE_AGE_SECONDS, delete_expired_messages, directory)

    def deliver_messages(self, directory: Path) -> None:
        if not os.listdir(directory):  # noqa: PTH208
            return
        with suppress(TimeoutError):
            while True:
                self.client.drain_events(timeout=0)


def delete_expired_messages(directory: Path) -> None:
    """Delete old messages, such as the remote control commands for workers that were killed."""
    for path in directory.iterdir():
        with suppress(FileNotFoundError):
            if time.time() - path.stat().st_mtime > MAX_MESSAGE_AGE_SECONDS:
                path.unlink()
