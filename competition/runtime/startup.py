"""What every process does before it uses the site."""

import gc
import logging
import os
from collections.abc import Iterator
from contextlib import contextmanager

import django
from django.conf import settings
from django.core.management import call_command
from django.db import DatabaseError, connection
from django.db.migrations.executor import MigrationExecutor

from competition.runtime import consistency_checks, data_directory
from competition.runtime.database import SiteLock, acquire_site_lock
from competition.runtime.log_formatters import mask_secrets
from scoring import Refused


def open_site() -> None:
    """Set up Django, check that this process matches the site's others, and create or migrate the database."""
    configure_django()
    with translate_outage_errors(), acquire_site_lock(SiteLock.STARTUP):
        executor = get_migration_executor()
        consistency_checks.check_consistency()
        if executor.migration_plan(executor.loader.graph.leaf_nodes()):
            call_command("migrate", verbosity=0)
    connection.close()  # A WSGI server or Celery may fork next.


def configure_django() -> None:
    """Set up Django, and create the data directory and the secret key if they are missing. It opens no database."""
    os.umask(0o077)  # The data directory holds hidden gold, and other users may be able to enter it.
    os.environ["DJANGO_SETTINGS_MODULE"] = "competition.settings"
    data_directory.initialize_data_directory(settings.DATA_DIRECTORY)
    if not settings.CONFIGURED_SECRET_KEY:
        key_path = settings.DATA_DIRECTORY / data_directory.SECRET_KEY_FILENAME
        settings.SECRET_KEY = data_directory.get_or_create_secret(key_path)
    django.setup()
    logging.captureWarnings(True)
    gc.set_threshold(700, 10, 200)  # Otherwise reading a large leaderboard causes many full collections.


def get_migration_executor() -> MigrationExecutor:
    """Return the executor, unless the database has a migration that this version does not know."""
    executor = MigrationExecutor(connection)
    unknown_migrations = executor.loader.applied_migrations.keys() - executor.loader.disk_migrations.keys()
    if unknown_migrations:
        newest_name = ".".join(max(unknown_migrations))
        raise Refused(f"The database is from a newer version of Goldboard (it has {newest_name}). Upgrade Goldboard.")
    return executor


@contextmanager
def translate_outage_errors() -> Iterator[None]:
    """Turn a failure of the database or of storage into a one-line error without passwords."""
    try:
        yield
    except (DatabaseError, OSError) as error:
        component = "The database" if isinstance(error, DatabaseError) else "Storage"
        cause = mask_secrets(" ".join(str(error).split()))
        raise Refused(f"{component} cannot be used: {cause}") from None
