"""Large plain files that stay on disk, for a task that reads in blocks."""

import codecs
import hashlib
import io
import os
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import BinaryIO

from scoring.archives import MAX_UNPACKED_BYTES
from scoring.files import FileLike, Source, read_source

MIN_STREAMED_BYTES = 1 << 24
"""A smaller file is read at once, so that it may be changed or deleted while its `Source` is in use."""
PROBE_BYTES = 1 << 12


class FileSource(Source):
    """A `Source` whose bytes are read from disk each time that they are needed."""

    _path: Path
    _version: tuple[int, int]

    def __init__(self, path: str | os.PathLike[str]) -> None:
        # `Source` is frozen.
        vars(self).update(name=os.fspath(path), _path=Path(path).absolute(), _version=_get_version(Path(path).stat()))

    @property
    def data(self) -> bytes:
        with self.open() as stream:
            return stream.read()

    @cached_property
    def digest(self) -> str:
        with self.open() as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()

    def __reduce__(self) -> tuple[type[Source], tuple[str, bytes]]:
        return Source, (self.name, self.data)

    def open(self) -> io.BufferedReader:
        """Open the file, or reject it if it has changed since this object was made."""
        try:
            if _get_version(self._path.stat()) == self._version:
                return self._path.open("rb")
        except OSError as error:
            raise self.refuse(f"cannot be read any more ({error.strerror}).") from None
        raise self.refuse("has changed since it was first read. Try again.")


def stream_source(file: FileLike, name: str = "text") -> Source:
    """Like `read_source`, but leave a large file of plain text on disk."""
    if isinstance(file, str | os.PathLike):
        with suppress(OSError, ValueError):  # `read_source` names the cause.
            if MIN_STREAMED_BYTES <= Path(file).stat().st_size <= MAX_UNPACKED_BYTES and _is_plain_text(Path(file)):
                return FileSource(file)
    return read_source(file, name)


def open_source(source: Source) -> BinaryIO:
    """Open the bytes of `source` for reading, without loading or copying all of them."""
    return source.open() if isinstance(source, FileSource) else io.BytesIO(source.data)


def _is_plain_text(path: Path) -> bool:
    """Return whether the file starts with UTF-8 text, which no archive or compressed file does."""
    with path.open("rb") as stream:
        head = stream.read(PROBE_BYTES)
    try:
        codecs.getincrementaldecoder("utf-8")().decode(head)
    except UnicodeDecodeError:
        return False
    return b"\0" not in head


def _get_version(status: os.stat_result) -> tuple[int, int]:
    return status.st_size, status.st_mtime_ns
