"""The backup file: a gzipped tar archive, written and read as a stream, that ends with a checksum of its members."""

import gzip
import hashlib
import io
import json
import tarfile
import time
import zlib
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

from competition.runtime.data_directory import check_format
from competition.runtime.durability import write_atomically
from scoring import Refused

MANIFEST_NAME = "manifest.json"
SECRET_KEY_NAME = "secret-key"
CHECKSUM_NAME = "checksum"
BLOCK_BYTES = 1 << 16

type Member = tuple[str, IO[bytes]]


def write_members(path: Path, members: Iterable[Member]) -> None:
    checksum = hashlib.sha256()
    with (
        write_atomically(path) as file,
        gzip.GzipFile("", "wb", compresslevel=1, fileobj=file) as compressed_file,
        tarfile.open(fileobj=compressed_file, mode="w", format=tarfile.GNU_FORMAT) as tar,
    ):
        for name, content in members:
            checksum.update(_format_checksum_line(name, content))
            _add_member(tar, name, content)
        _add_member(tar, CHECKSUM_NAME, io.BytesIO(checksum.hexdigest().encode()))


def _add_member(tar: tarfile.TarFile, name: str, content: IO[bytes]) -> None:
    header = tarfile.TarInfo(name)
    header.size = content.seek(0, io.SEEK_END)
    header.mode = 0o600
    header.mtime = int(time.time())
    content.seek(0)
    tar.addfile(header, content)
    tar.members.clear()  # type: ignore[attr-defined]  # It would retain every header.


def read_members(path: Path) -> Iterator[Member]:
    """Yield each member, which is readable until the next is requested. Names are never used as paths."""
    with gzip.open(path) as file, tarfile.open(fileobj=file, mode="r|", stream=True) as tar:  # type: ignore[call-overload]
        while header := tar.next():
            content = tar.extractfile(header) if header.isfile() else None
            if content is None:
                raise tarfile.ReadError("it holds something that is not a file")
            yield header.name, content
        while file.read(BLOCK_BYTES):  # gzip verifies its own checksum at the end.
            pass


def verify_backup(path: Path) -> dict[str, Any]:
    """Read the whole backup, check its checksum, and return its manifest."""
    try:
        members = read_members(path)
        name, content = next(members, ("", io.BytesIO()))
        if name != MANIFEST_NAME:
            raise ValueError("it has no manifest")
        manifest_bytes = content.read(BLOCK_BYTES)
        manifest = json.loads(manifest_bytes)
        check_format(manifest["format"], str(path))
        checksum = hashlib.sha256(_format_checksum_line(name, io.BytesIO(manifest_bytes)))
        ends_with_checksum = False
        for name, content in members:
            ends_with_checksum = name == CHECKSUM_NAME and content.read(BLOCK_BYTES) == checksum.hexdigest().encode()
            checksum.update(_format_checksum_line(name, content))
        if not ends_with_checksum:
            raise ValueError("its checksum is missing or wrong")
    except Refused:
        raise
    except (OSError, EOFError, ValueError, LookupError, TypeError, tarfile.TarError, zlib.error) as error:
        raise Refused(f"is damaged, or is not a backup ({error}). Nothing was changed.", str(path)) from None
    return manifest


def compute_digest(content: IO[bytes]) -> str:
    digest = hashlib.sha256()
    while block := content.read(BLOCK_BYTES):
        digest.update(block)
    return digest.hexdigest()


def _format_checksum_line(name: str, content: IO[bytes]) -> bytes:
    return f"{compute_digest(content)}  {name}\n".encode()
