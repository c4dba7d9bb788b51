"""Reading zip and tar archives and compressed files in memory, within limits on size and member count."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePosixPath
from typing import IO, Any
lazy import bz2
lazy import gzip
lazy import lzma
lazy import tarfile
lazy import zipfile
lazy import zlib
lazy from compression import zstd

from scoring.errors import Refused

MAX_UNPACKED_BYTES = 1 << 30
MAX_MEMBERS = 1000
MAX_LISTING_BYTES = 2 << 20
"""For MAX_MEMBERS. Another limit on members scales it."""
TAR_SIZE_FACTOR = 4
"""A tar archive is decompressed in full to list it, so its total size is limited too, to this many members' worth."""

_ZIP_MAGIC = (b"PK\x03\x04", b"PK\x05\x06")
TAR_MAGIC = (b"ustar\x00", b"ustar  \x00")
TAR_MAGIC_OFFSET = 257
_COMPRESSION_MAGIC = re.compile(
    rb"(?P<gzip>\x1f\x8b)|(?P<bzip2>BZh[1-9](?:1AY&SY|\x17rE8P\x90))|(?P<xz>\xfd7zXZ\x00)|(?P<zstd>\x28\xb5\x2f\xfd)"
)
_EXPORT_HINT = "Export it as UTF-8 text, with a TAB between columns."
_REPACK_HINT = "Pack it again as a zip or tar archive."
_UNSUPPORTED_MAGIC = {
    b"\xd0\xcf\x11\xe0": f"is an Excel spreadsheet (.xls) or another Office document, not a text file. {_EXPORT_HINT}",
    b"7z\xbc\xaf": f"is a 7z archive. {_REPACK_HINT}",
    b"Rar!\x1a\x07": f"is a RAR archive. {_REPACK_HINT}",
}
_DOCUMENT_MEMBERS = {
    "xl/workbook.xml": "an Excel spreadsheet (.xlsx)",
    "xl/workbook.bin": "an Excel spreadsheet (.xlsb)",
    "word/document.xml": "a Word document (.docx)",
    "content.xml": "an OpenDocument spreadsheet (.ods) or document",
    "Index/Document.iwa": "a Numbers spreadsheet or Pages document",
}
"""Office documents are zip archives. Each format is identified by a member and one of the package markers."""
_DOCUMENT_PACKAGE_MARKERS = {"[Content_Types].xml", "mimetype", "Index/Metadata.iwa"}
_SYSTEM_FILE_NAMES = {"__MACOSX", "Thumbs.db", "desktop.ini"}


class Archive:
    """A zip or tar archive. `name` is for messages, and `max_bytes` limits each member's unpacked size.

    `data` may be a seekable file. Of a zip archive, only the index and the requested members are then read.
    """

    def __init__(
        self, name: str, data: bytes | IO[bytes], max_bytes: int = MAX_UNPACKED_BYTES, max_members: int = MAX_MEMBERS
    ) -> None:
        self.name = name
        self.max_bytes = max_bytes
        stream = io.BytesIO(data) if isinstance(data, bytes) else data
        has_zip_magic = is_zip(stream.read(len(_ZIP_MAGIC[0])))
        stream.seek(0)
        tar_data = b"" if has_zip_magic else stream.read()
        with _translate_errors(name):
            if has_zip_magic:
                self._open_member, entries = _list_zip(name, stream, max_members)
            else:
                max_total_bytes = max(TAR_SIZE_FACTOR * max_bytes, MAX_LISTING_BYTES)
                self._open_member, entries = _list_tar(name, tar_data, max_total_bytes, max_members)
        self._entries = dict(entries)
        self._reject_office_document()
        self.members = [path for path, _ in entries if not is_system_file(path)]
        """The paths of the files, with "/" as the separator, without hidden files and operating systems' metadata."""

    def validate_total_size(self) -> None:
        """Reject the archive if its members' stated sizes exceed `max_bytes` together. No member unpacks to more."""
        entries = self._entries.values()
        sizes = [entry.file_size if isinstance(entry, zipfile.ZipInfo) else entry.size for entry in entries]
        if sum(sizes) > self.max_bytes:
            raise _build_size_error(self.name, self.max_bytes)

    def read_member(self, path: str, max_bytes: int | None = None) -> bytes:
        """Return a member's bytes. `max_bytes` overrides the archive's limit."""
        max_bytes = self.max_bytes if max_bytes is None else max_bytes
        with _translate_errors(self.name), self._open_member(self._entries[_normalize_path(path)]) as stream:
            data = stream.read(max_bytes + 1)
        if len(data) > max_bytes:
            raise _build_size_error(self.name, self.max_bytes)
        return data

    def _reject_office_document(self) -> None:
        if _DOCUMENT_PACKAGE_MARKERS.isdisjoint(self._entries):
            return
        for path, description in _DOCUMENT_MEMBERS.items():
            if path in self._entries:
                raise Refused(f"is {description}, not a text file. {_EXPORT_HINT}", self.name)


def is_zip(data: bytes) -> bool:
    return data.startswith(_ZIP_MAGIC)


def is_archive(data: bytes) -> bool:
    """Return whether `data` is a zip archive, or a tar archive with or without compression."""
    if is_zip(data):
        return True
    try:
        with _translate_errors(""), _open_decompressed(data) as stream:
            return stream.read(512).startswith(TAR_MAGIC, TAR_MAGIC_OFFSET)
    except Refused:
        return False  # `decompress` reports the damage.


def decompress(name: str, data: bytes, max_bytes: int) -> bytes:
    """Undo gzip, bzip2, xz or zstd compression, if any. Reject a result larger than `max_bytes`."""
    if _COMPRESSION_MAGIC.match(data):
        with _translate_errors(name), _open_decompressed(data) as stream:
            data = stream.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise _build_size_error(name, max_bytes)
    return data


def reject_unsupported_container(name: str, data: bytes) -> None:
    """Raise `Refused`, naming the format, if the already unpacked `data` is still an archive or an office document."""
    for magic, problem in _UNSUPPORTED_MAGIC.items():
        if data.startswith(magic):
            raise Refused(problem, name)
    if is_archive(data):
        Archive(name, data, max_bytes=len(data))  # Names an office document.
        raise Refused("is an archive inside an archive. Pack the text file only once.", name)


def _open_decompressed(data: bytes) -> Any:
    stream = io.BytesIO(data)
    magic = _COMPRESSION_MAGIC.match(data)
    match magic and magic.lastgroup:
        case "gzip":
            return gzip.open(stream)
        case "bzip2":
            return bz2.open(stream)
        case "xz":
            return lzma.open(stream)
        case "zstd":
            return zstd.open(stream)
    return stream


class _ListingGuard:
    """A stream that limits what zipfile and tarfile read while they list an archive: they set no limits themselves."""

    def __init__(self, name: str, stream: Any, max_offset: int, max_members: int) -> None:
        self.is_listing = True
        self._name = name
        self._stream = stream
        self._max_offset = max_offset
        self._max_members = max_members
        self._listing_bytes = 0

    def read(self, size: int = -1) -> bytes:
        if not self.is_listing:
            return self._stream.read(size)
        max_bytes = _get_listing_limit(self._max_members)
        data = self._stream.read(size if 0 <= size <= max_bytes else max_bytes + 1)
        self._listing_bytes += len(data)
        if self._listing_bytes > max_bytes:
            raise _build_member_count_error(self._name, self._max_members)
        return data

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        if offset > self._max_offset:
            raise _build_size_error(self._name, self._max_offset)
        return self._stream.seek(offset, whence)

    def tell(self) -> int:
        return self._stream.tell()

    def seekable(self) -> bool:
        return True


def _list_zip(name: str, stream: IO[bytes], max_members: int) -> tuple[Any, list[tuple[str, Any]]]:
    """Return the function that opens an entry, and each file's path and entry."""
    size = stream.seek(0, io.SEEK_END)
    guard: Any = _ListingGuard(name, stream, max(size, MAX_UNPACKED_BYTES), max_members)
    archive = zipfile.ZipFile(guard)
    guard.is_listing = False
    entries = archive.infolist()
    if len(entries) > max_members:
        raise _build_member_count_error(name, max_members)
    # With other methods, zipfile inflates a whole block at once, whatever size is requested.
    if any(entry.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for entry in entries):
        raise Refused("uses an unusual compression method. Pack it again as a standard zip archive.", name)
    files = [entry for entry in entries if entry.filename and not entry.filename.endswith(("/", "\\"))]
    return archive.open, [(_normalize_path(entry.filename), entry) for entry in files]


def _list_tar(name: str, data: bytes, max_total_bytes: int, max_members: int) -> tuple[Any, list[tuple[str, Any]]]:
    """Return the function that opens an entry, and each file's path and entry."""
    guard: Any = _ListingGuard(name, _open_decompressed(data), max_total_bytes, max_members)
    archive = tarfile.TarFile(fileobj=guard, encoding="utf-8", errors="replace")
    files = []
    for count, entry in enumerate(archive, 1):
        if count > max_members:
            raise _build_member_count_error(name, max_members)
        if entry.isfile() or entry.islnk():
            files.append((_normalize_path(entry.name), entry))
    # tarfile stops silently at a damaged header, and the decompressor verifies its checksum only at the end.
    if any(guard.read()):
        raise tarfile.ReadError("data follows the last readable member")
    guard.is_listing = False
    return archive.extractfile, files


def _normalize_path(path: str) -> str:
    return path.replace("\\", "/").removeprefix("./")


def is_system_file(path: str) -> bool:
    parts = PurePosixPath(path).parts
    return any(part in _SYSTEM_FILE_NAMES or (part.startswith(".") and part != "..") for part in parts)


def _build_size_error(name: str, max_bytes: int) -> Refused:
    return Refused(f"is larger than the limit of {max_bytes / 2**20:,.0f} MB when unpacked.", name)


def _get_listing_limit(max_members: int) -> int:
    return MAX_LISTING_BYTES * max_members // MAX_MEMBERS


def _build_member_count_error(name: str, max_members: int) -> Refused:
    limits = f"{max_members:,} files, or {_get_listing_limit(max_members) >> 20} MB of their names"
    return Refused(f"holds more than the limit of {limits}.", name)


@contextmanager
def _translate_errors(name: str) -> Iterator[None]:
    try:
        yield
    except Refused:
        raise
    except (
        *(zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, zstd.ZstdError),
        *(EOFError, LookupError, OSError, OverflowError, ValueError),
        RuntimeError,  # zipfile raises it for an encrypted member.
    ) as error:
        cause = " ".join(str(error).split())[:100]
        raise Refused(f"cannot be unpacked ({cause}). Pack it again, with no password.", name) from None
