"""Middleware and signal receivers that apply to every request."""

import logging
import sys
import time
from collections.abc import Callable
from datetime import datetime
from http import HTTPStatus
from typing import Any

from django.conf import settings
from django.db import InterfaceError, InternalError, OperationalError
from django.http import HttpRequest, HttpResponse, JsonResponse
from django.utils import timezone

logger = logging.getLogger("competition.requests")

type Handler = Callable[[HttpRequest], HttpResponse]

OUTAGE_ERRORS = (OSError, OperationalError, InterfaceError, InternalError)
OUTAGE_KEY = "goldboard.outage"
ARRIVAL_TIME_KEY = "goldboard.arrival_time"
RETRY_AFTER_SECONDS = 10
OUTAGE_MESSAGE = (
    "The site cannot use its storage or database just now. Try again shortly. Acknowledged uploads are safe."
)


def log_requests(get_response: Handler) -> Handler:
    def handle_request(request: HttpRequest) -> HttpResponse:
        start_time = time.monotonic()
        response = get_response(request)
        fields = {
            "method": request.method,
            "path": request.path,
            "status": response.status_code,
            "client": request.META.get("REMOTE_ADDR"),
            "seconds": round(time.monotonic() - start_time, 3),
        }
        logger.info("%s %r %s", request.method, request.path, response.status_code, extra={"fields": fields})
        return response

    return handle_request


def allow_any_host_for_monitoring(get_response: Handler) -> Handler:
    """Exempt the monitoring endpoints from ALLOWED_HOSTS. Probes use an IP address or a service name."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        if request.path in settings.MONITORING_PATHS:
            request.META["HTTP_HOST"] = "localhost"
        return get_response(request)

    return handle_request


def limit_request_size(get_response: Handler) -> Handler:
    """Reject a request by its Content-Length, before Django copies its files to the temporary directory."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        content_length = str(request.META.get("CONTENT_LENGTH", ""))
        if content_length.isdecimal() and float(content_length) > settings.MAX_REQUEST_BYTES:
            message = f"The file is larger than the limit of {settings.MAX_UPLOAD >> 20} MB."
            return build_error_response(request.path, message, HTTPStatus.CONTENT_TOO_LARGE)
        return get_response(request)

    return handle_request


def report_outages(get_response: Handler) -> Handler:
    """Replace the 500 response to a failure of storage or the database by a 503."""

    def handle_request(request: HttpRequest) -> HttpResponse:
        response = get_response(request)
        return build_outage_response(request.path) if OUTAGE_KEY in request.META else response

    return handle_request


def record_outage(request: HttpRequest | None, **_: Any) -> None:
    """Receive `got_request_exception`. Unlike `process_exception`, it also covers errors in other middleware."""
    if request and isinstance(sys.exception(), OUTAGE_ERRORS):
        request.META[OUTAGE_KEY] = True


def remove_charset_parameter(environ: dict[str, Any], **_: Any) -> None:
    """Receive `request_started`. Django would decode with any codec that Content-Type names, and some raise."""
    if "CONTENT_TYPE" in environ:
        media_type, *parameters = environ["CONTENT_TYPE"].split(";")
        boundaries = [parameter for parameter in parameters if parameter.strip().lower().startswith("boundary=")]
        environ["CONTENT_TYPE"] = ";".join([media_type, *boundaries])


def get_arrival_time(request: HttpRequest) -> datetime:
    """Return when the built-in server had all of `request`. Under another server, call this after reading the body."""
    return request.META.get(ARRIVAL_TIME_KEY) or timezone.now()


def build_outage_response(path: str) -> HttpResponse:
    response = build_error_response(path, OUTAGE_MESSAGE, HTTPStatus.SERVICE_UNAVAILABLE)
    response["Retry-After"] = RETRY_AFTER_SECONDS
    return response


def build_error_response(path: str, message: str, status: HTTPStatus) -> HttpResponse:
    """Return `message` as JSON for the API, and otherwise as plain text, which needs no database."""
    if path.startswith("/api/"):
        return JsonResponse({"detail": message}, status=status)
    return HttpResponse(message, "text/plain; charset=utf-8", status=status)
