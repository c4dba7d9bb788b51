"""Installs earlier releases from the git history and builds a site with each. Both steps are cached."""

import fcntl
import hashlib
import os
import shutil
import subprocess
import sys
import tarfile
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

PACKAGE_DIRECTORY = Path(__file__).resolve().parent
REPOSITORY = PACKAGE_DIRECTORY.parent.parent
CACHE_DIRECTORY = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "goldboard" / "upgrade"
SITE_VARIABLE_PREFIXES = ("GOLDBOARD_", "DATABASE_URL", "REDIS_URL", "EMAIL_URL", "S3_", "DJANGO_")


@dataclass(frozen=True)
class Release:
    version: str
    commit: str
    builder: str
    """The directory, beside this file, of the scripts that run in the release's interpreter."""

    @property
    def directory(self):
        return CACHE_DIRECTORY / f"{self.commit}-{sys.implementation.cache_tag}"

    @property
    def source_directory(self):
        return self.directory / "source"

    @property
    def python(self):
        return self.directory / "venv" / "bin" / "python"


RELEASES = [
    Release("0.1.0", "27de3aceb17b72f6e4bbbff20f560e28acba4c7b", "release_0_1_0"),
]


def is_in_history(release):
    if not shutil.which("git"):
        return False
    command = ["git", "cat-file", "-e", f"{release.commit}^{{commit}}"]
    return subprocess.run(command, cwd=REPOSITORY, capture_output=True, check=False).returncode == 0


def get_environment(*excluded_prefixes):
    """Return `os.environ` without a site's settings and the variables that start with `excluded_prefixes`."""
    prefixes = SITE_VARIABLE_PREFIXES + excluded_prefixes
    return {name: value for name, value in os.environ.items() if not name.startswith(prefixes)}


def run_command(*command, cwd, env):
    """Run `command` and return its standard output. Fail with all of its output if the exit status is not 0."""
    process = subprocess.run(command, cwd=cwd, env=env, input="", capture_output=True, text=True, check=False)
    assert process.returncode == 0, f"{command} exited with {process.returncode}:\n{process.stdout}{process.stderr}"
    return process.stdout


def run_release_python(release, *arguments, cwd):
    """Run the release's interpreter in isolated mode, in which neither `cwd` nor PYTHONPATH can supply modules."""
    return run_command(release.python, "-I", *arguments, cwd=cwd, env=get_environment("PYTHON", "NUMBA_"))


def populate_once(directory, populate):
    """Call `populate` on an empty `directory`, unless an earlier call completed. Concurrent test runs wait."""
    marker = directory / "complete"
    with lock_directory(directory):
        if marker.exists():
            return
        shutil.rmtree(directory, ignore_errors=True)
        directory.mkdir()
        populate()
        marker.touch()


@contextmanager
def lock_directory(directory):
    directory.parent.mkdir(parents=True, exist_ok=True)
    with directory.with_name(f"{directory.name}.lock").open("w") as lock_file:
        fcntl.flock(lock_file, fcntl.LOCK_EX)
        yield


def install_release(release):
    """Extract the release's source and install it into a virtual environment of its own."""

    def install():
        environment = get_environment("PYTHON")
        archive_path = release.directory / "source.tar"
        run_command("git", "archive", "--output", archive_path, release.commit, cwd=REPOSITORY, env=environment)
        with tarfile.open(archive_path) as archive:
            archive.extractall(release.source_directory, filter="data")
        run_command(sys.executable, "-m", "venv", "venv", cwd=release.directory, env=environment)
        run_release_python(release, "-m", "pip", "install", "--no-compile", "./source", cwd=release.directory)

    populate_once(release.directory, install)


def build_site(release):
    """Return the directory in which the release's `build_site.py` wrote its output. Tests must not modify it."""
    builder_directory = PACKAGE_DIRECTORY / release.builder
    digest = hashlib.sha256()
    for path in sorted(builder_directory.glob("*.*")):
        digest.update(path.read_bytes())
    directory = release.directory / f"site-{digest.hexdigest()[:16]}"

    def build():
        run_release_python(release, builder_directory / "build_site.py", release.source_directory, cwd=directory)

    populate_once(directory, build)
    return directory
