"""The sources of a competition's files: uploaded bytes, the site's stored copy, or a directory on disk."""

import glob
import posixpath
from collections.abc import Mapping, Sequence
from pathlib import Path

from competition import storage
from competition.models import Competition
from scoring import Source, packing
from scoring.files import read_raw_source

CONFIG_FILENAME = "competition.toml"
MAX_PATH_LENGTH = 255


def normalize_relative_path(name: str) -> str | None:
    """Return the normalized path, or None if it leaves the directory or is not valid on every operating system."""
    path = posixpath.normpath(name)
    leaves_directory = path.startswith("/") or path.split("/")[0] in (".", "..")
    is_portable = len(path) <= MAX_PATH_LENGTH and path.isprintable() and "\\" not in path and ":" not in path
    return path if is_portable and not leaves_directory else None


class FileSource:
    """Files by relative path: `uploads` in memory, which override the files that `stored_keys` names in storage."""

    config_filename = CONFIG_FILENAME

    def __init__(self, uploads: Mapping[str, bytes], stored_keys: Mapping[str, str] | None = None) -> None:
        self.uploads = dict(uploads)
        self.stored_keys = dict(stored_keys or {})

    @classmethod
    def from_competition(cls, competition: Competition, uploads: Mapping[str, bytes] | None = None) -> FileSource:
        return cls(uploads or {}, competition.get_file_keys())

    def read_file(self, name: str) -> Source | None:
        """Return the file without unpacking it, or None if there is no such file inside the directory."""
        path = normalize_relative_path(name) or ""
        if path in self.uploads:
            return Source(path, self.uploads[path])
        if path in self.stored_keys:
            return Source(path, storage.read_bytes(self.stored_keys[path]))
        return None

    def read_directory(self, name: str) -> dict[str, bytes]:
        """Return the files below a directory by their paths in it. There are none if it does not exist."""
        prefix = f"{normalize_relative_path(name)}/"
        paths = [path for path in self.stored_keys | self.uploads if path.startswith(prefix)]
        sources = [self.read_file(path) for path in paths if not packing.is_ignored_path(path.removeprefix(prefix))]
        return {source.name.removeprefix(prefix): source.data for source in sources if source}

    def has_file(self, name: str) -> bool:
        path = normalize_relative_path(name)
        return path in self.uploads or path in self.stored_keys

    def list_candidate_paths(self, literals: Sequence[str]) -> list[str]:
        """Return paths that include all those that consist of `literals` with part of a file name between each two."""
        return [*self.stored_keys, *self.uploads]


class DiskFileSource(FileSource):
    """The directory of `config_path`. A user with a shell may also name files outside it."""

    def __init__(self, config_path: Path) -> None:
        super().__init__({})
        self.directory = config_path.parent
        self.config_filename = config_path.name

    def read_file(self, name: str) -> Source | None:
        if "\0" in name:
            return None
        path = self.directory / name
        # For the configuration file, `read_raw_source` reports why it cannot be read.
        if name == self.config_filename or path.is_file():
            return read_raw_source(path)
        return None

    def read_directory(self, name: str) -> dict[str, bytes]:
        path = self.directory / name
        return packing.read_directory(path) if path.is_dir() else {}

    def has_file(self, name: str) -> bool:
        return (self.directory / name).is_file()

    def list_candidate_paths(self, literals: Sequence[str]) -> list[str]:
        wildcard_pattern = "*".join(map(glob.escape, literals))
        if "\0" in wildcard_pattern:
            return []
        paths = glob.glob(wildcard_pattern, root_dir=self.directory)  # noqa: PTH207 (Path.glob rejects absolute paths)
        return [path for path in paths if self.has_file(path)]
