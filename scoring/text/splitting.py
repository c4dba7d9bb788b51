"""The line and column splitter. It takes UTF-8 text with LF line ends, as `Source` provides it."""

from collections.abc import Iterable
from dataclasses import dataclass
from enum import Enum, auto

import numpy as np

from scoring.concurrency import map_concurrently
from scoring.errors import Refused
from scoring.files import Source, iterate_line_blocks
from scoring.text.ranges import NEWLINE, SPACE, TAB, Array, ByteRanges, Rows, iterate_blocks

MAX_BYTES = 1 << 30
"""Offsets are int32, with space left for a second buffer that `ByteRanges.replace_rows` may append."""
MAX_LINES = 30_000_000
MAX_FIELDS = 60_000_000
BLOCK_BYTES = 1 << 18
CONCURRENT_BLOCK_BYTES = 1 << 21
SAMPLE_LINES = 1000
SAMPLE_LINE_BYTES = 2000


class Delimiter(Enum):
    TAB = auto()
    """Each TAB separates two fields. A field may hold spaces or be empty, and an empty line has one empty field."""
    TAB_RUNS = auto()
    """Each run of TABs separates two fields, and no field is empty."""
    WHITESPACE = auto()
    """Each run of spaces and TABs separates two fields, and no field is empty."""


@dataclass(frozen=True)
class FieldTable:
    """The fields of a text. Line i has `widths[i]` of them, from `fields[offsets[i]]` on. Lines count from 0."""

    fields: ByteRanges
    offsets: Array
    widths: Array

    def __len__(self) -> int:
        return len(self.widths)

    def get_column(self, column: int, lines: Rows = slice(None)) -> ByteRanges:
        """Return one field of each of `lines`, or an empty range if the line lacks it. -1 is the last field."""
        return self.get_span(column, column, lines)

    def get_span(self, first_column: int, last_column: int, lines: Rows = slice(None)) -> ByteRanges:
        """Return the text from one field to another, inclusive, or an empty range if the line lacks either."""
        offsets = self.offsets[:-1][lines]
        widths = self.widths[lines]
        starts = np.zeros(len(widths), np.int32)
        sizes = np.zeros(len(widths), np.int32)
        if not len(self.fields):
            return ByteRanges(self.fields.data, starts, sizes)
        min_width = _get_min_width(first_column, last_column)
        for block in iterate_blocks(len(widths)):
            first = _get_field_indices(offsets[block], widths[block], first_column)
            self.fields.starts.take(first, out=starts[block], mode="clip")
            if first_column == last_column:
                self.fields.sizes.take(first, out=sizes[block], mode="clip")
            else:
                last = _get_field_indices(offsets[block], widths[block], last_column)
                ends = self.fields.starts.take(last, mode="clip") + self.fields.sizes.take(last, mode="clip")
                sizes[block] = ends - starts[block]
            sizes[block] *= widths[block] >= min_width
        return ByteRanges(self.fields.data, starts, sizes)

    def get_fields(self, line: int) -> list[str]:
        return self.fields[self.offsets[line] : self.offsets[line + 1]].to_list()

    def get_usual_width(self, lines: Rows = slice(None)) -> int:
        """Return the most common number of fields among `lines`."""
        return int(np.bincount(self.widths[lines], minlength=1).argmax())


def split_lines(data: bytes, file_name: str | None = None, max_lines: int = MAX_LINES) -> ByteRanges:
    """Split `data` into lines. A final line break starts no further line, so row i is line i + 1."""
    line_count = _count_lines(data, file_name, max_lines)
    buffer = np.frombuffer(data, np.uint8)
    # Each line's start, then the start that a line after the last would have.
    bounds = np.empty(line_count + 1, np.int32)
    bounds[0] = 0
    bounds[-1] = len(data) + 1
    filled = 1

    def find_line_starts(block: slice) -> Array:
        return np.flatnonzero(buffer[block] == NEWLINE) + (block.start + 1)

    map_blocks = map_concurrently if len(data) > CONCURRENT_BLOCK_BYTES else map
    for line_starts in map_blocks(find_line_starts, iterate_blocks(len(data), CONCURRENT_BLOCK_BYTES)):
        bounds[filled : filled + len(line_starts)] = line_starts
        filled += len(line_starts)
    sizes = np.diff(bounds)
    sizes -= 1
    return ByteRanges(data, bounds[:-1], sizes)


def read_text_lines(source: Source, max_lines: int, max_characters: int, hint: str) -> list[str]:
    """Return the lines of `source` in NFC, for a reader that needs a Python string for each anyway."""
    text = source.text()
    if text.count("\n", 0, -1) >= max_lines:
        raise source.refuse(f"has more than the limit of {max_lines:,} lines.")
    lines = text.split("\n")
    if not lines[-1]:
        lines.pop()
    if max(map(len, lines), default=0) > max_characters:
        row = next(row for row, line in enumerate(lines) if len(line) > max_characters)
        raise source.refuse(f"is longer than the limit of {max_characters:,} characters. {hint}", row + 1)
    return lines


def validate_line_sizes(source: Source, lines: ByteRanges, max_bytes: int, hint: str) -> None:
    """Reject `source` at the first of `lines` that is longer than `max_bytes`."""
    if lines.sizes.max(initial=0) > max_bytes:
        row = int(np.argmax(lines.sizes > max_bytes))
        raise source.refuse(f"is longer than the limit of {max_bytes:,} bytes. {hint}", row + 1)


def split_fields(
    data: bytes,
    delimiter: Delimiter,
    file_name: str | None = None,
    max_lines: int = MAX_LINES,
    max_mean_width: int = MAX_FIELDS,
) -> FieldTable:
    """Split `data` into the lines that `split_lines` gives, and each line into fields.

    The limits are checked before memory is allocated for the fields.
    """
    line_count = _count_lines(data, file_name, max_lines)
    buffer = np.frombuffer(data, np.uint8)
    highest_separator = SPACE if delimiter is Delimiter.WHITESPACE else NEWLINE
    blocks = iterate_blocks(len(data), BLOCK_BYTES)
    capacity = 1 + sum(np.count_nonzero(buffer[block] <= highest_separator) for block in blocks)
    if capacity > MAX_FIELDS:
        raise Refused(f"has more than the limit of {MAX_FIELDS:,} spaces, TABs and line ends.", file_name)
    unused_capacity = 1 if data.endswith(b"\n") or not data else 0
    if capacity - unused_capacity > max_mean_width * line_count:
        raise Refused(f"has more than the limit of {max_mean_width:,} columns per line.", file_name)

    starts = np.empty(capacity, np.int32)
    sizes = np.empty(capacity, np.int32)
    offsets = np.zeros(line_count + 1, np.int32)
    field_index = 0
    line_index = 1
    for block in iterate_line_blocks(data, BLOCK_BYTES):
        block_starts, block_sizes, field_totals = _split_block(buffer[block], delimiter, highest_separator)
        field_rows = slice(field_index, field_index + len(block_starts))
        starts[field_rows] = block_starts + block.start
        sizes[field_rows] = block_sizes
        offsets[line_index : line_index + len(field_totals)] = field_totals + field_index
        field_index += len(block_starts)
        line_index += len(field_totals)
    fields = ByteRanges(data, starts[:field_index], sizes[:field_index])
    return FieldTable(fields, offsets, np.diff(offsets))


def detect_delimiter(data: bytes, comment_prefix: str | None = None) -> Delimiter:
    """Return the delimiter of a sample of the lines of `data`, leaving out those that start with `comment_prefix`."""
    lines = sample_lines(data)
    if comment_prefix:
        lines = [line for line in lines if not line.startswith(comment_prefix)]
    return choose_delimiter(lines)


def choose_delimiter(lines: Iterable[str]) -> Delimiter:
    """Return TAB if most `lines` with several fields have a TAB between two of them, and otherwise WHITESPACE."""
    tab_line_count = 0
    space_line_count = 0
    for line in lines:
        text = line.strip(" \t")
        if "\t" in text:
            tab_line_count += 1
        elif " " in text and "\t" not in line:
            space_line_count += 1
    return Delimiter.TAB if tab_line_count > space_line_count else Delimiter.WHITESPACE


def sample_lines(data: bytes) -> list[str]:
    """Return up to SAMPLE_LINES non-blank lines spread evenly over `data`, each cut at SAMPLE_LINE_BYTES."""
    step = len(data) // SAMPLE_LINES
    lines = []
    for block in iterate_line_blocks(data, step):
        end = min(block.stop, block.start + SAMPLE_LINE_BYTES)
        # A cut may fall inside a character.
        text = data[block.start : end].lstrip(b"\n").partition(b"\n")[0].decode(errors="ignore")
        if text.strip():
            lines.append(text)
    return lines


def split_words(line: str) -> list[str]:
    """Split one line as Delimiter.WHITESPACE does."""
    return [word for word in line.replace("\t", " ").split(" ") if word]


def normalize_spacing(text: str) -> str:
    """Return `text` with one space between words, and no other whitespace of any kind."""
    text = text.strip()
    # Of all whitespace, only the space is printable. This test is several times as fast as splitting.
    if text.isprintable() and "  " not in text:
        return text
    return " ".join(text.split())


def _count_lines(data: bytes, file_name: str | None, max_lines: int) -> int:
    """Count the lines, and check the limits before anything is allocated for them."""
    if len(data) > MAX_BYTES:
        raise Refused(f"is larger than the limit of {MAX_BYTES >> 20:,} MB.", file_name)
    buffer = np.frombuffer(data, np.uint8)
    blocks = iterate_blocks(len(data), BLOCK_BYTES)
    line_count = sum(int(np.count_nonzero(buffer[block] == NEWLINE)) for block in blocks)
    if data and not data.endswith(b"\n"):
        line_count += 1
    if line_count > max_lines:
        raise Refused(f"has more than the limit of {max_lines:,} lines.", file_name)
    return line_count


def _split_block(block: Array, delimiter: Delimiter, highest_separator: int) -> tuple[Array, Array, Array]:
    """Return the starts and sizes of the fields of whole lines, and the number of fields up to each line's end."""
    if block[-1] != NEWLINE:
        block = np.append(block, np.uint8(NEWLINE))
    ends = np.flatnonzero(block <= highest_separator)
    separators = block[ends]
    is_separator = (separators == NEWLINE) | (separators == TAB) | (separators == SPACE)
    if not is_separator.all():
        ends = ends[is_separator]
        separators = separators[is_separator]
    starts = np.empty_like(ends)
    starts[0] = 0
    np.add(ends[:-1], 1, out=starts[1:])
    sizes = ends - starts
    last_fields = np.flatnonzero(separators == NEWLINE)
    if delimiter is Delimiter.TAB:
        return starts, sizes, last_fields + 1
    is_filled = sizes > 0
    return starts[is_filled], sizes[is_filled], np.cumsum(is_filled)[last_fields]


def _get_field_indices(offsets: Array, widths: Array, column: int) -> Array:
    indices = np.add(offsets, column, dtype=np.intp)
    if column < 0:
        indices += widths
    return indices


def _get_min_width(first_column: int, last_column: int) -> int:
    """Return the fewest fields that a line needs to have both columns, in that order."""
    if first_column >= 0 > last_column:
        return first_column - last_column
    return max(column + 1 if column >= 0 else -column for column in (first_column, last_column))
