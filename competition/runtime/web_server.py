"""The built-in web server. waitress reads a whole request before it uses a thread, so slow uploads block no page."""

import gc
import threading
import time
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from django.conf import settings
from django.core.wsgi import get_wsgi_application
from django.urls import get_resolver
from django.utils import timezone
from waitress import create_server

from competition.middleware import ARRIVAL_TIME_KEY, build_outage_response
from scoring import Refused

MAX_CONNECTIONS = 1000
ACTIVE_THREADS = 8
MAX_ADMITTED_WRITES = 100
STALL_SECONDS = 3
READ_METHODS = ("GET", "HEAD", "OPTIONS")


class WriteLimiter:
    """WSGI middleware that keeps threads free for reads while writes wait for SQLite's single write lock.

    Up to `max_admitted` writes hold a thread each, and ACTIVE_THREADS of them run at once, which bounds their memory.
    A further write waits while the others make progress, and gets a 503 once none has finished for STALL_SECONDS.
    """

    def __init__(self, application: WSGIApplication, max_admitted: int = MAX_ADMITTED_WRITES) -> None:
        self.application = application
        self.admitted_writes = threading.Semaphore(max_admitted)
        self.active_writes = threading.Semaphore(ACTIVE_THREADS)
        self.last_progress_time = time.monotonic()

    def __call__(self, environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["REQUEST_METHOD"] in READ_METHODS:
            return self.application(environ, start_response)
        if not self.admit_write():
            response = build_outage_response(environ["PATH_INFO"])
            start_response(f"{response.status_code} {response.reason_phrase}", list(response.items()))
            return [response.content]
        try:
            with self.active_writes:
                return self.application(environ, start_response)
        finally:
            self.admitted_writes.release()

    def admit_write(self) -> bool:
        while not self.admitted_writes.acquire(timeout=max(0, self.get_seconds_until_stall())):
            if self.get_seconds_until_stall() <= 0:
                return False
        self.last_progress_time = time.monotonic()
        return True

    def get_seconds_until_stall(self) -> float:
        return self.last_progress_time + STALL_SECONDS - time.monotonic()


def run_in_thread_pool(application: WSGIApplication) -> WSGIApplication:
    """Wrap `application` so that only ACTIVE_THREADS threads ever run it, as each holds a database connection."""
    executor = ThreadPoolExecutor(ACTIVE_THREADS)

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        return executor.submit(application, environ, start_response).result()

    return handle_request


def record_arrival_time(application: WSGIApplication) -> WSGIApplication:
    """Wrap `application` so that a deadline applies to when a request was complete, however long it then waits."""

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        environ[ARRIVAL_TIME_KEY] = timezone.now()
        return application(environ, start_response)

    return handle_request


def start_web_server(host: str, port: int) -> str:
    """Serve the site from a background thread, and return its URL."""
    application: WSGIApplication = get_wsgi_application()
    application = run_in_thread_pool(application) if settings.DATABASE_URL else WriteLimiter(application)
    options: dict[str, Any] = {"threads": ACTIVE_THREADS + MAX_ADMITTED_WRITES}
    if settings.PROXIES:
        options["trusted_proxy"] = "*"
        options["trusted_proxy_count"] = settings.PROXIES
        options["trusted_proxy_headers"] = "x-forwarded-for x-forwarded-proto"
    get_resolver().check()  # Imports every view now, instead of during the first request.
    try:
        server = create_server(
            record_arrival_time(application),
            host=host,
            port=port,
            connection_limit=MAX_CONNECTIONS,
            asyncore_use_poll=True,
            max_request_body_size=settings.MAX_REQUEST_BYTES,
            ident="goldboard",
            **options,
        )
    except (OSError, ValueError) as error:
        raise Refused(f"Cannot listen on {host}, port {port} ({error}). Choose another with --port.") from None
    gc.freeze()  # Otherwise a request occasionally waits for a collection over all of Django's objects.
    threading.Thread(target=server.run, daemon=True).start()
    return settings.SITE_URL or f"http://{host}:{getattr(server, 'effective_port', port)}"
