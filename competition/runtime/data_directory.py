"""The directory that holds a site's database, files, queue and secret key."""

import fcntl
import os
import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from competition.runtime.durability import write_atomically
from scoring import Refused

FORMAT_VERSION = 1
"""The version of the directory's layout and of the stored files. Migrations version the database."""
SECRET_KEY_FILENAME = "secret-key"


def get_data_directory() -> Path:
    return Path(os.environ.get("GOLDBOARD_DATA") or "~/.goldboard").expanduser().resolve()


def initialize_data_directory(directory: Path) -> None:
    """Create `directory` unless it exists, and check its format version."""
    try:
        directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        stored_version = _read_or_create(directory / "format", str(FORMAT_VERSION))
    except OSError as error:
        message = f"cannot be the data directory ({error.strerror}). Set GOLDBOARD_DATA to a writable directory."
        raise Refused(message, str(directory)) from None
    check_format(stored_version, str(directory))


def check_format(stored_version: object, location: str) -> None:
    if str(stored_version) != str(FORMAT_VERSION):
        versions = f"format {stored_version}, not {FORMAT_VERSION}"
        raise Refused(f"is from a newer version of Goldboard ({versions}). Upgrade Goldboard.", location)


@contextmanager
def acquire_file_lock(path: Path, blocking: bool = True) -> Iterator[bool]:
    """Hold an exclusive lock on `path`. Yield whether it was acquired, which only a non-blocking call can fail to."""
    with path.open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX if blocking else fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            yield False
        else:
            yield True


def get_or_create_secret(path: Path, byte_count: int = 48) -> str:
    """Return the random string in `path`, which is created on first use."""
    return _read_or_create(path, secrets.token_urlsafe(byte_count))


def _read_or_create(path: Path, initial_text: str) -> str:
    # Several processes may start on a new directory at once.
    with acquire_file_lock(path.parent / "lock"):
        if not path.exists():
            with write_atomically(path) as file:
                file.write(initial_text.encode())
        return path.read_text().strip()
