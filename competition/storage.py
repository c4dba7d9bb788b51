"""Stored files, named by the SHA-256 of their content. They have no URLs: views serve what `visibility` allows.

A file is stored before any row refers to it, and never changes. Only `services.retention` deletes files.
Every function raises OSError if the storage backend fails.
"""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from django.core.files.base import ContentFile, File
from django.core.files.storage import FileSystemStorage, default_storage
from django.http import FileResponse

from competition.runtime.durability import sync_directory, write_atomically

KEY_PATTERN = re.compile("[0-9a-f]{64}")
PREFIX_LENGTH = 2


class DurableStorage(FileSystemStorage):
    """A storage in which a saved file is complete, survives a power failure, and replaces any file of its name."""

    def get_available_name(self, name: str, max_length: int | None = None) -> str:
        return name

    def _save(self, name: str, content: File) -> str:
        path = Path(self.path(name))
        is_new_directory = not path.parent.exists()
        path.parent.mkdir(parents=True, exist_ok=True)
        with write_atomically(path) as file:
            file.writelines(content.chunks())
        if is_new_directory:
            for directory in path.parents[1:3]:
                sync_directory(directory)
        return name


def compute_key(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def save_bytes(data: bytes) -> str:
    """Store `data` and return its key."""
    key = compute_key(data)
    default_storage.save(_get_name(key), ContentFile(data))
    return key


def save_file(key: str, file: IO[bytes]) -> None:
    default_storage.save(_get_name(key), File(file))


def open_file(key: str) -> IO[bytes]:
    return default_storage.open(_get_name(key))


def read_bytes(key: str) -> bytes:
    with open_file(key) as file:
        return file.read()


def build_download_response(key: str, filename: str) -> FileResponse:
    return FileResponse(open_file(key), as_attachment=True, filename=filename, content_type="application/octet-stream")


def has_file(key: str) -> bool:
    return default_storage.exists(_get_name(key))


def delete_file(key: str) -> None:
    default_storage.delete(_get_name(key))


def list_keys() -> Iterator[str]:
    directory_names, _ = default_storage.listdir("")
    for directory_name in sorted(directory_names):
        if len(directory_name) == PREFIX_LENGTH:
            _, filenames = default_storage.listdir(directory_name)
            yield from filter(KEY_PATTERN.fullmatch, filenames)


def _get_name(key: str) -> str:
    return f"{key[:PREFIX_LENGTH]}/{key}"
