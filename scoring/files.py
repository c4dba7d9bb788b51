"""From a path, an upload or a Python value to text: unpacking, decoding and line ends, once for every task."""

import codecs
import hashlib
import os
import re
import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Set
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from scoring.archives import MAX_UNPACKED_BYTES, Archive, decompress, is_archive, reject_unsupported_container
from scoring.errors import Refused, format_examples, quote_text

MAX_LINE_BYTES = 16 << 20
MAX_COMBINING_MARKS = 100
MAX_NAME_LENGTH = 200
BLOCK_BYTES = 1 << 16

_TEXT_HINT = "To pass the text itself, use text.encode() or a list of its lines."


@dataclass(frozen=True)
class Source:
    """A file's unpacked bytes, and the name that messages use for it."""

    name: str
    data: bytes = field(repr=False)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.data).hexdigest()

    def text(self) -> str:
        """Return the text as tasks compare it: with LF line ends, in NFC."""
        return self.normalize_unicode(self.decode())

    def decode(self) -> str:
        """Return the text with LF line ends and no Unicode normalization, for formats that count code points."""
        return self._decode_block(self.normalize_line_ends(), slice(0, None))

    def to_utf8(self) -> bytes:
        """Return the result of `decode` as UTF-8, for kernels. A file that needs no change is not copied."""
        data = self.normalize_line_ends()
        # The blocks are decoded only to validate them, and are small enough to stay in the CPU cache.
        for block in iterate_line_blocks(data, BLOCK_BYTES):
            self._decode_block(data, block)
        return data

    def to_normalized_utf8(self) -> bytes:
        """Return the result of `text` as UTF-8. A file that needs no change is not copied."""
        data = self.normalize_line_ends()
        texts = (self._decode_block(data, block) for block in iterate_line_blocks(data, BLOCK_BYTES))
        if all(unicodedata.is_normalized("NFC", text) for text in texts):
            return data
        return self.text().encode()

    def decode_part(self, part: bytes) -> str:
        """Decode some lines of this file. If they are not UTF-8, reject the file at its first such line."""
        try:
            return part.decode()
        except UnicodeDecodeError:
            self.to_utf8()
            raise

    def normalize_line_ends(self) -> bytes:
        """Return the bytes with LF line ends and no byte-order mark, without validating them as UTF-8."""
        data = self.data
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        self._validate_line_lengths(data)
        zero_offset = data.find(b"\0")
        if zero_offset >= 0:
            problem = "this is not UTF-8 text: it holds zero bytes, as UTF-16 does. Save the file as UTF-8."
            raise self.refuse(problem, data.count(b"\n", 0, zero_offset) + 1)
        return data.removeprefix(codecs.BOM_UTF8)

    def normalize_unicode(self, text: str) -> str:
        """Return this file's `text` in NFC. Reject long runs of combining marks, which would take quadratic time."""
        if unicodedata.is_normalized("NFC", text):
            return text
        marks = "".join(character for character in set(text) if unicodedata.category(character).startswith("M"))
        if marks and (run := re.search(f"[{marks}]{{{MAX_COMBINING_MARKS + 1}}}", text)):
            problem = f"has more than the limit of {MAX_COMBINING_MARKS} accents in a row. Remove them."
            raise self.refuse(problem, text.count("\n", 0, run.start()) + 1)
        return unicodedata.normalize("NFC", text)

    def refuse(self, problem: str, line: int | None = None) -> Refused:
        """Return the exception that reports `problem` in this file, for the caller to raise."""
        return Refused(problem, self.name, line)

    def _validate_line_lengths(self, data: bytes) -> None:
        start = 0
        while len(data) - start > MAX_LINE_BYTES:
            end = data.rfind(b"\n", start, start + MAX_LINE_BYTES + 1)
            if end < 0:
                limit = f"{MAX_LINE_BYTES >> 20} MB"
                problem = f"is longer than the limit of {limit} for any line. Check the file's line ends."
                raise self.refuse(problem, data.count(b"\n", 0, start) + 1)
            start = end + 1

    def _decode_block(self, data: bytes, block: slice) -> str:
        try:
            return data[block].decode()
        except UnicodeDecodeError as error:
            line = data.count(b"\n", 0, block.start + error.start) + 1
            raise self.refuse("this is not UTF-8 text. Save the file as UTF-8.", line) from None


type FileLike = str | os.PathLike[str] | Source | bytes | IO[Any] | Iterable[Any]
"""A path, or a file's content: as a `Source`, bytes, an open file or a list of lines."""


def iterate_line_blocks(data: bytes, block_bytes: int) -> Iterator[slice]:
    """Yield slices of `data` that hold whole lines, each just over `block_bytes` long."""
    start = 0
    while start < len(data):
        stop = data.find(b"\n", start + block_bytes) + 1 or len(data)
        yield slice(start, stop)
        start = stop


def read_source(file: FileLike, name: str = "text") -> Source:
    """Read a file and unpack it, if it is compressed or the only file of an archive.

    `name` is what messages call a value that has no name of its own, such as a list of lines.
    """
    if isinstance(file, Source):
        return file
    raw_source = read_raw_source(file, name)
    return unpack_source(raw_source.name, raw_source.data)


def read_raw_source(file: FileLike, name: str = "text") -> Source:
    """Read a file without unpacking it."""
    if isinstance(file, Source):
        return file
    if isinstance(file, str | os.PathLike):
        return _read_path(os.fspath(file), name)
    if isinstance(file, bytes | bytearray | memoryview):
        return Source(name, bytes(file))
    if hasattr(file, "read"):
        return _read_stream(file, name)
    # Iterating over a mapping, a set or a table would give something other than its lines in order.
    if isinstance(file, Iterable) and not isinstance(file, Mapping | Set) and getattr(file, "ndim", 1) == 1:
        return _join_lines(file, name)
    raise Refused(f"must be a path, a list of lines, bytes or an open file, not {type(file).__name__}.", name)


def unpack_source(name: str, data: bytes, member: str = "", max_bytes: int = MAX_UNPACKED_BYTES) -> Source:
    """Extract a file from an archive, then decompress it. Without `member`, an archive must hold exactly one file."""
    if is_archive(data):
        archive = Archive(name, data, max_bytes)
        return unpack_member(archive, member or _get_only_member(archive))
    return _decompress_source(name, data, max_bytes)


def unpack_member(archive: Archive, member: str) -> Source:
    """Extract `member` from `archive`, then decompress it."""
    name = f"{archive.name}/{_format_name(member)}"
    return _decompress_source(name, archive.read_member(member), archive.max_bytes)


def _decompress_source(name: str, data: bytes, max_bytes: int) -> Source:
    data = decompress(name, data, max_bytes)
    reject_unsupported_container(name, data)
    return Source(name, data)


def _read_path(path: str, name: str) -> Source:
    if "\n" in path:
        raise Refused(f"a string is read as a path, but this one holds a line break. {_TEXT_HINT}", name)
    try:
        return Source(path, Path(path).read_bytes())
    except (OSError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise Refused(f"cannot be read ({cause}). Check the path.", _format_name(path)) from None


def _read_stream(stream: Any, name: str) -> Source:
    if isinstance(getattr(stream, "name", None), str):
        name = stream.name or name
    try:
        return Source(name, _encode_text(stream.read()))
    except UnicodeDecodeError as error:
        raise Refused(f"this is not {error.encoding.upper()} text, as which it was opened.", name) from None


def _join_lines(lines: Iterable[Any], name: str) -> Source:
    encoded_lines = []
    for line_number, line in enumerate(lines, 1):
        if not isinstance(line, str | bytes):
            raise Refused(f"each line must be a string, not {type(line).__name__}.", name, line_number)
        encoded_line = _encode_text(line).removesuffix(b"\n").removesuffix(b"\r")
        if b"\n" in encoded_line or b"\r" in encoded_line:
            problem = "holds a line break. Pass one string for each line, or the whole text as text.encode()."
            raise Refused(problem, name, line_number)
        encoded_lines.append(encoded_line)
    return Source(name, b"\n".join([*encoded_lines, b""]))


def _encode_text(text: str | bytes) -> bytes:
    """Encode `text`. A lone surrogate passes, so that `Source` later reports it with its line number."""
    return text.encode(errors="surrogatepass") if isinstance(text, str) else text


def _format_name(name: str) -> str:
    """Return a file name that fits on one line of a message."""
    first_line = name.partition("\n")[0][:MAX_NAME_LENGTH]
    return name if first_line == name else f"{first_line}…"


def _get_only_member(archive: Archive) -> str:
    members = archive.members
    if len(members) != 1:
        listing = format_examples([quote_text(member) for member in members], len(members), limit=3) or "none"
        raise Refused(f"the archive must hold exactly one text file, but holds {listing}.", archive.name)
    return members[0]
