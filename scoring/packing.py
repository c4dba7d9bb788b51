"""A set of named files as one `Source`: an uncompressed tar archive that depends only on their paths and contents."""

import io
import os
from collections.abc import Mapping
from pathlib import Path, PurePosixPath
lazy import tarfile

from scoring.archives import (
    MAX_MEMBERS,
    MAX_UNPACKED_BYTES,
    TAR_MAGIC,
    TAR_MAGIC_OFFSET,
    Archive,
    decompress,
    is_archive,
    is_system_file,
)
from scoring.errors import Refused, quote_text
from scoring.files import FileLike, Source, read_raw_source

MAX_PATH_BYTES = 255
COMPRESSION_SUFFIXES = (".gz", ".bz2", ".xz", ".zst")
ZIP_BASED_SUFFIXES = (".npz", ".xlsx", ".ods", ".pt")
"""Data formats that happen to be zip archives. They stay whole."""


def read_packed_source(file: FileLike, name: str, max_bytes: int = MAX_UNPACKED_BYTES) -> Source:
    """Pack a directory, the members of an archive, or a single file. `max_bytes` limits the unpacked total."""
    if isinstance(file, str | os.PathLike) and Path(file).is_dir():
        return pack_files(os.fspath(file), read_directory(Path(file)))
    source = read_raw_source(file, name)
    if is_packed(source) or (is_archive(source.data) and not source.name.endswith(ZIP_BASED_SUFFIXES)):
        return pack_files(source.name, unpack_files(source, max_bytes))
    data = decompress(source.name, source.data, max_bytes)
    path = PurePosixPath(source.name.replace("\\", "/"))
    was_compressed = data is not source.data and path.suffix in COMPRESSION_SUFFIXES
    return pack_files(source.name, {path.stem if was_compressed else path.name: data})


def pack_upload(name: str, data: bytes, member: str, max_bytes: int) -> Source:
    """Pack the files of an upload, or only its `member` if that is not empty."""
    if member:
        data = Archive(name, data, max_bytes).read_member(member)
        name = f"{name}/{member}"
    return read_packed_source(Source(name, data), name, max_bytes)


def is_packed(source: Source) -> bool:
    return source.data.startswith(TAR_MAGIC, TAR_MAGIC_OFFSET)


def read_directory(directory: Path) -> dict[str, bytes]:
    """Return the files below `directory` by relative path, without hidden files and Python's bytecode cache."""
    files = {}
    for path in directory.rglob("*"):
        relative_path = path.relative_to(directory).as_posix()
        if path.is_file() and not is_ignored_path(relative_path):
            files[relative_path] = read_raw_source(path).data
        if len(files) > MAX_MEMBERS:
            raise Refused(f"holds more than the limit of {MAX_MEMBERS:,} files.", str(directory))
    return files


def is_ignored_path(path: str) -> bool:
    return is_system_file(path) or "__pycache__" in PurePosixPath(path).parts


def pack_files(name: str, files: Mapping[str, bytes]) -> Source:
    """Return the archive of `files`. `name` is for messages."""
    _validate_paths(name, files)
    buffer = io.BytesIO()
    with tarfile.TarFile(fileobj=buffer, mode="w", format=tarfile.PAX_FORMAT, encoding="utf-8") as archive:
        for path in sorted(files):
            entry = tarfile.TarInfo(path)
            entry.size = len(files[path])
            archive.addfile(entry, io.BytesIO(files[path]))
    return Source(name, buffer.getvalue())


def unpack_files(source: Source, max_bytes: int = MAX_UNPACKED_BYTES) -> dict[str, bytes]:
    """Return an archive's files by path. The paths are safe to create below a directory."""
    archive = Archive(source.name, source.data, max_bytes)
    archive.validate_total_size()
    files = {path: archive.read_member(path) for path in archive.members if not is_ignored_path(path)}
    _validate_paths(source.name, files)
    return files


def is_valid_path(path: str) -> bool:
    """Return whether `path` is normalized, relative, and inside its directory."""
    has_valid_parts = all(part and not part.startswith(".") for part in path.split("/"))
    return has_valid_parts and path.isprintable() and "\\" not in path and len(path.encode()) <= MAX_PATH_BYTES


def _validate_paths(name: str, files: Mapping[str, bytes]) -> None:
    if not files:
        raise Refused("holds no files.", name)
    for path in files:
        if not is_valid_path(path):
            raise Refused(f"the path {quote_text(path)} is not a plain relative path. Rename the file.", name)
        for parent in map(str, PurePosixPath(path).parents):
            if parent in files:
                raise Refused(f"{quote_text(parent)} is both a file and a directory. Rename one.", name)
