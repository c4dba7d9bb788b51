"""Reading an archive, zipped or unpacked. Nothing is written, and no path in it can refer to a file outside it."""

import hashlib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path, PurePosixPath
from typing import IO, NamedTuple

from pydantic import BaseModel, ValidationError

from competition.archive.manifest import MANIFEST_PATH
from scoring import Refused, Source
from scoring.errors import quote_text
from scoring.files import MAX_UNPACKED_BYTES

MAX_FILE_COUNT = 200_000
MAX_TOTAL_BYTES = 64 << 30
MAX_TEXT_BYTES = 64 << 20
"""The limit for an export or the manifest."""


class Member(NamedTuple):
    size: int
    open: Callable[[], IO[bytes]]


class ArchiveReader:
    """Each method raises `Refused` if its file is missing, too large or malformed."""

    def __init__(self, name: str, members: dict[str, Member]) -> None:
        """Paths become relative to the manifest's directory, so a wrapper directory is ignored."""
        total_bytes = sum(member.size for member in members.values())
        if len(members) > MAX_FILE_COUNT or total_bytes > MAX_TOTAL_BYTES:
            limits = f"{MAX_FILE_COUNT:,} files or {MAX_TOTAL_BYTES >> 30} GB unpacked"
            raise Refused(f"is larger than the limit of {limits}.", name)
        manifest_paths = [path for path in members if PurePosixPath(path).name == MANIFEST_PATH]
        if not manifest_paths:
            raise Refused(f"has no {MANIFEST_PATH}, so it is not the static archive of a competition.", name)
        root = min(manifest_paths, key=len).removesuffix(MANIFEST_PATH)
        self.members = {path.removeprefix(root): member for path, member in members.items() if path.startswith(root)}

    def compute_checksum(self, path: str) -> str:
        with self._open_member(path, MAX_UNPACKED_BYTES) as stream:
            return hashlib.file_digest(stream, "sha256").hexdigest()  # type: ignore[call-overload]

    def read_source(self, path: str) -> Source:
        with self._open_member(path, MAX_UNPACKED_BYTES) as stream:
            return Source(path, stream.read(self.members[path].size))

    def read_text(self, path: str) -> str:
        """Decode a file without changing its line ends, which a CSV cell may contain."""
        with self._open_member(path, MAX_TEXT_BYTES) as stream:
            return stream.read(self.members[path].size).decode("utf-8-sig")

    def read_json[ModelT: BaseModel](self, path: str, model: type[ModelT]) -> ModelT:
        text = self.read_text(path)
        try:
            return model.model_validate_json(text)
        except ValidationError as error:
            details = error.errors()[0]
            key_path = ".".join(str(key) for key in details["loc"]) or "the top level"
            raise Refused(f"is not what Goldboard writes, at {quote_text(key_path)}: {details['msg']}.", path) from None

    @contextmanager
    def _open_member(self, path: str, max_bytes: int) -> Iterator[IO[bytes]]:
        if path not in self.members:
            raise Refused("is missing.", path)
        if self.members[path].size > max_bytes:
            raise Refused(f"is larger than the limit of {max_bytes >> 20:,} MB.", path)
        with _translate_read_errors(path), self.members[path].open() as stream:
            yield stream


@contextmanager
def open_archive(path: Path) -> Iterator[ArchiveReader]:
    with ExitStack() as stack:
        with _translate_read_errors(str(path)):
            if path.is_dir():
                members = _list_directory_members(path)
            else:
                members = _list_zip_members(stack.enter_context(zipfile.ZipFile(path)))
        yield ArchiveReader(str(path), members)


def _list_directory_members(directory: Path) -> dict[str, Member]:
    """List the regular files. Symbolic links are skipped, because they can point outside `directory`."""
    root = directory.resolve()
    members = {}
    for path in root.rglob("*"):
        if path.is_file() and path.resolve() == path:
            members[path.relative_to(root).as_posix()] = Member(path.stat().st_size, partial(_open_binary, path))
    return members


def _open_binary(path: Path) -> IO[bytes]:
    return path.open("rb")


def _list_zip_members(zip_file: zipfile.ZipFile) -> dict[str, Member]:
    entries = [entry for entry in zip_file.infolist() if not entry.is_dir()]
    # Other methods decompress a whole block at once, regardless of the size requested.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise zipfile.BadZipFile("it uses a compression method other than Deflate")
    if len({PurePosixPath(entry.filename) for entry in entries}) < len(entries):
        raise zipfile.BadZipFile("two of its files have the same name")
    return {entry.filename: Member(entry.file_size, partial(zip_file.open, entry)) for entry in entries}


@contextmanager
def _translate_read_errors(name: str) -> Iterator[None]:
    try:
        yield
    except (zipfile.BadZipFile, zlib.error, EOFError, OSError, RuntimeError, ValueError) as error:
        reason = getattr(error, "strerror", None) or str(error)
        raise Refused(f"cannot be read: {quote_text(reason, 100)}.", name) from None
