"""Tells an outage of storage, which costs a job no attempt, from an error in the job."""

import errno
import sqlite3

from django.core.files.base import ContentFile
from django.core.files.storage import default_storage

PROBE_NAME = "write-probe"
PROBE_BYTES = 1 << 20
POSTGRESQL_DISK_FULL = "53100"


def is_storage_outage(error: BaseException) -> bool:
    """Return whether `error` was caused by storage that is full or unreachable."""
    return is_disk_full_error(error) or not is_storage_writable()


def is_disk_full_error(error: BaseException) -> bool:
    """Return whether `error`, or an exception that caused it, reports a full disk or an exhausted disk quota."""
    if isinstance(error, OSError) and error.errno in (errno.ENOSPC, errno.EDQUOT):
        return True
    if getattr(error, "sqlite_errorcode", None) == sqlite3.SQLITE_FULL:
        return True
    if getattr(error, "sqlstate", None) == POSTGRESQL_DISK_FULL:
        return True
    cause = error.__cause__ or error.__context__
    return cause is not None and is_disk_full_error(cause)


def is_storage_writable() -> bool:
    """Return whether a file can be stored. Each probe replaces the previous one."""
    try:
        default_storage.save(PROBE_NAME, ContentFile(bytes(PROBE_BYTES)))
    except OSError:
        return False
    return True
