"""A background thread that may use the database in a process that forks."""

import logging
import os
import threading

from django import db

logger = logging.getLogger(__name__)


class PeriodicThread(threading.Thread):
    """Calls `run_once` at the start, and then every `interval_seconds` until `stop` is called."""

    interval_seconds: float

    def __init__(self) -> None:
        super().__init__(name=type(self).__name__, daemon=True)
        self.stop_requested = threading.Event()
        self.run_lock = threading.Lock()
        # An open SQLite connection must not cross a fork, so a fork waits until `run_once` has closed its connection.
        os.register_at_fork(
            before=self.run_lock.acquire, after_in_parent=self.run_lock.release, after_in_child=self.run_lock.release
        )

    def run_once(self) -> None:
        raise NotImplementedError

    def run(self) -> None:
        while not self.stop_requested.is_set():
            with self.run_lock:
                self._run_with_connection()
            self.stop_requested.wait(self.interval_seconds)
        db.connection.close()

    def stop(self) -> None:
        self.stop_requested.set()

    def _run_with_connection(self) -> None:
        try:
            db.close_old_connections()
            self.run_once()
        except db.Error as error:
            logger.warning("%s could not use the database: %s", self.name, error)
        except Exception:
            logger.exception("%s failed", self.name)
        finally:
            if db.connection.vendor == "sqlite":
                db.connection.close()
