"""What tests need from outside the repository."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parent.parent
GOLDBOARD = [sys.executable, "-m", "competition"]


def skip_outside_ci(reason):
    """Skip the test for `reason`, or fail it in CI, which must have everything."""
    if os.environ.get("CI"):
        pytest.fail(reason)
    pytest.skip(reason)


def get_shared_directory(name):
    """Return a directory of reference data. Call it inside a test or a fixture."""
    path = ROOT.parent / "shared" / "data" / name
    if not path.exists():
        skip_outside_ci(f"needs the reference data in ../shared/data/{name}")
    return path


def find_program(*names):
    for name in names:
        if path := shutil.which(name):
            return path
    return skip_outside_ci(f"needs {names[0]} on the PATH")


def run_goldboard(*arguments, **options):
    """Run the command in a process of its own."""
    return subprocess.run([*GOLDBOARD, *map(str, arguments)], capture_output=True, text=True, check=False, **options)
