"""Run work on an organizer's files outside the web server, in a subprocess with the limits of one job."""

import os
import pickle
import subprocess
import sys
from collections.abc import Callable
from contextlib import redirect_stdout
from pathlib import Path

from django.conf import settings

from competition.jobs import limits
from scoring import Refused

CHILD_CODE = f"import django; django.setup(); from {__name__} import serve_parent; serve_parent()"


def run_isolated[T](function: Callable[[], T]) -> T:
    """Return `function()`, called in a subprocess. It and its result must pickle, and it must not use the database."""
    environment = os.environ | {
        "DJANGO_SETTINGS_MODULE": "competition.settings",
        # A WSGI server may have extended the module search path through its own configuration.
        "PYTHONPATH": os.pathsep.join(filter(None, sys.path)),
    }
    try:
        process = subprocess.run(
            [find_interpreter(), "-P", "-c", CHILD_CODE],
            input=pickle.dumps(function),
            stdout=subprocess.PIPE,
            env=environment,
            timeout=settings.JOB_SECONDS,
            check=True,
        )
    except subprocess.TimeoutExpired:
        raise _build_limit_error(f"{settings.JOB_SECONDS:,} s", "GOLDBOARD_JOB_SECONDS") from None
    result = pickle.loads(process.stdout)
    if isinstance(result, Refused):
        raise result
    return result


def find_interpreter() -> str:
    """Return the path of this environment's Python. Under uWSGI or mod_wsgi, `sys.executable` is not Python."""
    interpreter = Path(sys.exec_prefix, "bin", f"python{sys.version_info.major}.{sys.version_info.minor}")
    return str(interpreter) if interpreter.exists() else sys.executable


def serve_parent() -> None:
    """In the subprocess: call the function that standard input holds, and write its result to standard output."""
    function = pickle.load(sys.stdin.buffer)
    try:
        with limits.limit_memory(), redirect_stdout(sys.stderr):  # A plug-in may print.
            result = function()
    except Refused as error:
        result = error
    except MemoryError:
        result = _build_limit_error(f"{settings.JOB_MEMORY >> 20:,} MB of memory", "GOLDBOARD_JOB_MEMORY_MB")
    pickle.dump(result, sys.stdout.buffer)


def _build_limit_error(limit: str, variable: str) -> Refused:
    return Refused(f"Reading these files takes more than the limit of {limit}. The site's owner can raise {variable}.")
