"""The files of a bundle, in which each data set is a directory, an archive or a single file."""

import hashlib
import io
import posixpath
import zipfile
from collections.abc import Iterable, Mapping

from django.conf import settings

from competition.importing.bundles import UNPACKED_SIZE_FACTOR
from competition.importing.codabench.manifest import MANIFEST_FILENAME
from competition.importing.file_sources import normalize_relative_path
from scoring import Refused, Source
from scoring.archives import decompress, is_archive
from scoring.errors import quote_text
from scoring.packing import ZIP_BASED_SUFFIXES, is_ignored_path, unpack_files

MAX_ARCHIVE_DEPTH = 4

type Files = dict[str, bytes]


def find_manifest_path(paths: Iterable[str]) -> str | None:
    manifest_paths = [path for path in paths if posixpath.basename(path) == MANIFEST_FILENAME]
    return min(manifest_paths, key=lambda path: path.count("/"), default=None)


class Bundle:
    """The files beside competition.yaml. All nested archives share one limit on their unpacked size."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        manifest_path = find_manifest_path(files)
        if manifest_path is None:
            raise Refused(f"The bundle has no {MANIFEST_FILENAME}, so it is not one of Codabench or CodaLab.")
        prefix = manifest_path.removesuffix(MANIFEST_FILENAME)
        self.files = {
            path.removeprefix(prefix): data
            for path, data in files.items()
            if path.startswith(prefix) and not is_ignored_path(path)
        }
        self._remaining_bytes = UNPACKED_SIZE_FACTOR * settings.MAX_UPLOAD
        self._unpacked_archives: dict[bytes, Files] = {}
        self._fingerprints: dict[tuple[bytes, int], set[bytes]] = {}

    def get_file(self, name: str) -> Source | None:
        path = normalize_relative_path(name) or ""
        return Source(path, self.files[path]) if path in self.files else None

    def read_dataset(self, name: str) -> Files:
        """Return the files of the directory, the archive or the single file `name`."""
        if source := self.get_file(name):
            if is_container(source.name, source.data):
                return self.unpack_archive(source.name, source.data)
            return {posixpath.basename(source.name): source.data}
        prefix = f"{normalize_relative_path(name) or ''}/"
        files = {path.removeprefix(prefix): data for path, data in self.files.items() if path.startswith(prefix)}
        if not files:
            hint = "If it is a data set's key on Codabench, download the data set into the bundle and give its path."
            raise Refused(f"names {quote_text(name, 255)}, which is not in the bundle. {hint}", MANIFEST_FILENAME)
        return files

    def unpack_archive(self, name: str, data: bytes) -> Files:
        if data not in self._unpacked_archives:
            files = unpack_files(Source(name, data), self._remaining_bytes)
            self._remaining_bytes -= sum(map(len, files.values()))
            self._unpacked_archives[data] = files
        return self._unpacked_archives[data]

    def compute_fingerprints(self, name: str, data: bytes, depth: int = 0) -> set[bytes]:
        """Return a hash of the file, or of each file inside it, that ignores compression and white space.

        Raise `Refused` for an archive that cannot be searched.
        """
        if (data, depth) in self._fingerprints:
            return self._fingerprints[data, depth]
        fingerprints = set()
        if is_container(name, data):
            if depth == MAX_ARCHIVE_DEPTH:
                raise Refused(f"is nested in more than {MAX_ARCHIVE_DEPTH} archives.", name)
            for path, content in self.unpack_archive(name, data).items():
                fingerprints |= self.compute_fingerprints(path, content, depth + 1)
        else:
            content = data
            if name.endswith((".gz", ".bz2", ".xz", ".zst")):
                content = decompress(name, data, self._remaining_bytes)
                self._remaining_bytes -= len(content)
            if content := content.removeprefix(b"\xef\xbb\xbf").translate(None, b" \t\r\n"):
                fingerprints.add(hashlib.sha256(content).digest())
        self._fingerprints[data, depth] = fingerprints
        return fingerprints


def is_container(name: str, data: bytes) -> bool:
    """Return whether the file is an archive of files, as opposed to a document or array in a zip-based format."""
    return not name.endswith((*ZIP_BASED_SUFFIXES, ".docx", ".pptx", ".odt", ".jar")) and is_archive(data)


def build_zip(files: Files) -> bytes:
    """Return a zip archive that depends only on `files`."""
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for path in sorted(files):
            entry = zipfile.ZipInfo(path)
            entry.external_attr = 0o644 << 16
            archive.writestr(entry, files[path], zipfile.ZIP_DEFLATED)
    return buffer.getvalue()
