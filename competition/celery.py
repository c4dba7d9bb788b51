"""The Celery application. Its broker is Redis if REDIS_URL is set, and otherwise a directory in the data directory."""

import os
import ssl
from collections.abc import Callable
from typing import Any
from urllib.parse import parse_qsl

from celery import Celery, signals
from django.conf import settings
from kombu import Exchange, Queue
from kombu.utils.url import parse_url

from scoring import Refused
lazy from competition.runtime import startup

# Celery prefers these variables to its configuration, and another application on the machine may have set them.
IGNORED_VARIABLES = (
    "CELERY_BROKER_URL",
    "CELERY_BROKER_READ_URL",
    "CELERY_BROKER_WRITE_URL",
    "CELERY_RESULT_BACKEND",
    "CELERY_CONFIG_MODULE",
    "CELERY_LOADER",
)


def parse_boolean(value: str) -> bool:
    return value.lower() in ("1", "true", "yes", "on")


REDIS_OPTION_PARSERS: dict[str, Callable[[str], Any]] = {
    "socket_timeout": float,
    "socket_connect_timeout": float,
    "socket_keepalive": parse_boolean,
    "retry_on_timeout": parse_boolean,
    "health_check_interval": int,
    "client_name": str,
    "global_keyprefix": str,
}


def build_redis_config(redis_url: str) -> dict[str, Any]:
    """Return Celery's broker settings for `redis_url`. kombu itself accepts no transport options in a URL."""
    base_url, _, query = redis_url.partition("?")
    # Without timeouts and with retries, publishing to a frozen Redis blocks for over 20 seconds.
    transport_options: dict[str, Any] = {"socket_timeout": 2, "socket_connect_timeout": 1, "max_retries": 0}
    for name, value in parse_qsl(query):
        if name.startswith("ssl_"):
            continue
        if name not in REDIS_OPTION_PARSERS:
            raise Refused(f"REDIS_URL has the unknown option {name!r}. Use ssl_* or {', '.join(REDIS_OPTION_PARSERS)}.")
        try:
            transport_options[name] = REDIS_OPTION_PARSERS[name](value)
        except ValueError:
            raise Refused(f"The option {name} in REDIS_URL must be a number, not {value!r}.") from None

    config: dict[str, Any] = {"broker_url": base_url, "broker_transport_options": transport_options}
    tls_options = parse_url(redis_url).get("ssl", {})
    if tls_options or base_url.startswith("rediss:"):
        # kombu's default is to verify nothing.
        config["broker_use_ssl"] = {"ssl_cert_reqs": ssl.CERT_REQUIRED, "ssl_check_hostname": True} | tls_options
    return config


def build_filesystem_config() -> dict[str, Any]:
    queue_directory = settings.DATA_DIRECTORY / "queue"
    return {
        "broker_url": "filesystem://localhost",
        "broker_transport": "competition.jobs.transport:Transport",
        "broker_transport_options": {
            "data_folder_in": str(queue_directory / "messages"),
            "control_folder": str(queue_directory / "bindings"),
            "polling_interval": 0.02,
        },
    }


for variable in IGNORED_VARIABLES:
    os.environ.pop(variable, None)
if not settings.configured:
    os.environ["DJANGO_SETTINGS_MODULE"] = "competition.settings"

# Celery's Django fixup would reconnect to the database for every task, and put the working directory on sys.path.
app = Celery("goldboard", fixups=[], include=["competition.tasks", "competition.worker"])
app.conf.update(build_redis_config(settings.REDIS_URL) if settings.REDIS_URL else build_filesystem_config())
app.conf.update(
    broker_channel_error_retry=True,
    broker_connection_max_retries=None,
    broker_connection_retry_on_startup=True,
    task_default_queue="quick",
    task_ignore_result=True,
    task_publish_retry=False,
    task_queues=[Queue(name, Exchange(name), name) for name in ("quick", "slow", "chores")],
    worker_concurrency=settings.WORKERS,
    worker_prefetch_multiplier=1,
    worker_proc_alive_timeout=60,
    worker_redirect_stdouts=False,
)


@signals.import_modules.connect
def set_up_django(**kwargs: Any) -> None:
    """Open the site in a worker, before Celery imports the tasks."""
    startup.open_site()
