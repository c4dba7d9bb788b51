"""Segmented text, and the pairing of its lines with the input's."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.errors import Refused, format_count, format_line_numbers
from scoring.files import Source
from scoring.text.alignment import describe_text_difference, find_first_difference
from scoring.text.diagnostics import build_unusable_file_error, describe_convention, describe_file_format, sample_texts
from scoring.text.interning import InternTable, remove_blanks
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import Delimiter, FieldTable, sample_lines, split_fields

IDEOGRAPHIC_SPACE = "\u3000"
FORMAT_HINT = "Write each line of the input, in order, with spaces between its words."


@dataclass(frozen=True)
class SegmentedText:
    """A file's lines that are not blank. Line i has the words from `first_words[i]` up to `first_words[i + 1]`."""

    source: Source
    words: ByteRanges
    """One after another, so that their buffer is the file's text without whitespace."""
    first_words: Array
    line_numbers: Array

    @cached_property
    def lines(self) -> ByteRanges:
        """Without whitespace."""
        starts = self.words.starts[self.first_words[:-1]]
        return ByteRanges(self.words.data, starts, np.diff(starts, append=np.int32(len(self.words.data))))

    def get_words(self, line: int) -> list[str]:
        return self.words[self.first_words[line] : self.first_words[line + 1]].to_list()


def read_segmented_text(source: Source) -> SegmentedText:
    table = _split_words(source)
    filled_lines = np.flatnonzero(table.widths)
    if not len(filled_lines):
        raise build_unusable_file_error(source, "has no text.", FORMAT_HINT)
    first_words = np.append(table.offsets[filled_lines], table.offsets[-1])
    return SegmentedText(source, remove_blanks(table.fields), first_words, filled_lines + 1)


def read_vocabulary(source: Source) -> InternTable:
    table = _split_words(source)
    is_split = table.widths > 1
    if 2 * is_split.sum() > np.count_nonzero(table.widths):
        message = "has several columns or words on most lines. Write one word on each line, and nothing else."
        raise source.refuse(message, int(is_split.argmax()) + 1)
    if not len(table.fields):
        raise source.refuse("has no word. Write one on each line.")
    vocabulary = InternTable()
    vocabulary.add(table.get_column(0, np.flatnonzero(table.widths == 1)))
    return vocabulary


def _split_words(source: Source) -> FieldTable:
    text = source.text().replace(IDEOGRAPHIC_SPACE, " ")
    return split_fields(text.encode(), Delimiter.WHITESPACE, source.name)


def pair_lines(segmented: SegmentedText, input: SegmentedText) -> Array:
    """Return the input's line for each line of `segmented`, which may leave lines out and end within one."""
    line_count = len(segmented.lines)
    by_line_number = np.searchsorted(input.line_numbers, segmented.line_numbers)
    for rows in (by_line_number, np.arange(line_count)):
        is_valid = rows[-1] < len(input.lines) and np.diff(rows).all()
        if is_valid and not segmented.lines.differs_from(input.lines[rows]).any():
            return rows

    input_lines = input.lines.to_list()
    rows = np.empty(line_count, np.intp)
    next_row = 0
    for line, text in enumerate(segmented.lines.to_list()):
        is_truncated = line == line_count - 1 and next_row < len(input_lines) and input_lines[next_row].startswith(text)
        try:
            rows[line] = next_row if is_truncated else input_lines.index(text, next_row)
        except ValueError:
            raise _build_text_error(segmented, line, input, next_row) from None
        next_row = int(rows[line]) + 1
    return rows


def _build_text_error(segmented: SegmentedText, line: int, input: SegmentedText, row: int) -> Refused:
    found = segmented.lines.get_text(line).encode()
    if row < len(input.lines):
        expected = input.lines.get_text(row).encode()
        difference = describe_text_difference(found, expected, find_first_difference(found, expected) or 0)
        message = f"this differs from line {input.line_numbers[row]:,} of the input: without spaces, {difference}."
    else:
        message = "this comes after the last line of the input."
    data = segmented.source.to_utf8()
    cause = describe_convention(sample_lines(data), sample_texts(input.lines)) or describe_file_format(data)
    sentences = filter(None, [message, cause, FORMAT_HINT])
    return segmented.source.refuse(" ".join(sentences), int(segmented.line_numbers[line]))


def get_warnings(segmented: SegmentedText, input: SegmentedText, rows: Array) -> list[str]:
    """Warn of what `segmented`, whose lines are the input's `rows`, leaves unanswered."""
    warnings = []
    missing_lines = np.delete(input.line_numbers, rows).tolist()
    if missing_lines:
        location = f"{format_line_numbers(missing_lines)} of the input"
        warnings.append(f"The file has no answer for {location}. Their words count as missed.")
    if segmented.lines.sizes[-1] < input.lines.sizes[rows[-1]]:
        warnings.append(f"The file ends within line {input.line_numbers[rows[-1]]:,} of the input.")
    if len(segmented.words) == len(segmented.lines):
        warnings.append(f"None of the file's {format_count(len(rows), 'line')} is split. Put spaces between the words.")
    return warnings
