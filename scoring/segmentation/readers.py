"""A system's file, checked against the word list. Participants read its messages, so nothing here sees gold."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from scoring.errors import format_count, format_examples, quote_text
from scoring.files import Source
from scoring.segmentation import kernels
from scoring.segmentation.diagnostics import describe_likely_cause
from scoring.segmentation.metrics import count_boundaries
from scoring.segmentation.normalization import normalize_segmentations
from scoring.segmentation.word_list import UNLISTED, WordList, split_word_lines
from scoring.text.diagnostics import describe_file_format
from scoring.text.interning import remove_blanks
from scoring.text.ranges import Array, ByteRanges
from scoring.text.splitting import split_lines

MAX_EXAMPLES = 5
MAX_NFC_SHRINKAGE = 4
"""NFC leaves at least one byte in this many."""
NO_LINE = -1


@dataclass(frozen=True)
class Segmentations:
    """A system's segmentation of every listed word."""

    lines: ByteRanges
    line_rows: Array
    """By a word's row in the list, the row in `lines` that segments it, or NO_LINE."""
    feedback: list[str]
    likely_cause: str
    """Sentences on why words are missing, or "" if no cause stands out."""

    @classmethod
    def build_unanswered(cls, word_list: WordList) -> Self:
        line_rows = np.full(len(word_list), NO_LINE, np.int32)
        return cls(ByteRanges.from_strings([""]), line_rows, feedback=[], likely_cause="")

    def select(self, word_rows: Array) -> ByteRanges:
        """Return the segmentations of these words. A missing one is empty, which stands for the unsplit word."""
        line_rows = self.line_rows[word_rows]
        selected = self.lines[line_rows]
        selected.sizes[line_rows == NO_LINE] = 0
        return selected


def read_segmentations(source: Source, word_list: WordList, max_missing: float) -> Segmentations:
    """Read a system's file, and reject it if it lacks more than the share `max_missing` of `word_list`."""
    lines, word_rows = _find_words(source, word_list)
    unlisted_rows = np.flatnonzero(word_rows == UNLISTED)
    # The two extra elements take the negative rows of unlisted words and blank lines.
    line_rows = np.full(len(word_list) + 2, NO_LINE, np.int32)
    line_rows[word_rows] = np.arange(len(word_rows), dtype=np.int32)
    line_rows = line_rows[:-2]
    missing_words = word_list.words[np.flatnonzero(line_rows == NO_LINE)]
    answered_count = len(word_list) - len(missing_words)
    if not answered_count and not len(unlisted_rows):
        raise source.refuse("is empty. Write each listed word on a line of its own, with a space at each boundary.")

    feedback = []
    cause = ""
    if len(missing_words):
        first_words = missing_words[:MAX_EXAMPLES].to_list()
        examples = format_examples([quote_text(word) for word in first_words], len(missing_words))
        summary = f"{len(missing_words):,} of the {format_count(len(word_list), 'listed word')} missing or misspelt"
        cause = describe_likely_cause(lines, unlisted_rows, missing_words)
        if not answered_count or len(missing_words) / len(word_list) > max_missing:
            limit = f", more than the limit of {100 * max_missing:g}%" if answered_count else ""
            hint = cause or _get_general_hint(lines, unlisted_rows)
            raise source.refuse(f"has {summary}{limit}: {examples}. {hint}")
        feedback.append(f"The file has {summary}, counted as unsplit: {examples}. {cause}".rstrip())
    if len(unlisted_rows):
        examples = _quote_lines(lines, unlisted_rows)
        feedback.append(f"Ignored {format_count(len(unlisted_rows), 'line')} spelling no listed word: {examples}.")
    if np.count_nonzero(word_rows >= 0) > answered_count:
        feedback.append(_validate_repeats(source, lines, word_rows))
    return Segmentations(lines, line_rows, feedback, cause)


def _find_words(source: Source, word_list: WordList) -> tuple[ByteRanges, Array]:
    """Return the lines in NFC, and what `WordList.find` gives for each."""
    lines = split_word_lines(source, source.normalize_line_ends())
    if kernels.has_boundary_inside_character(lines.buffer):
        source.to_utf8()  # It rejects the file at that line.
    # Any other line that spells a listed word is UTF-8 and in NFC, as the word is.
    word_rows = word_list.find(lines)
    rows = np.flatnonzero(word_rows == UNLISTED)
    # A line far longer than any word cannot come to spell one, and NFC takes quadratic time on a long run of accents.
    is_too_long = remove_blanks(lines[rows]).sizes > MAX_NFC_SHRINKAGE * word_list.max_word_bytes
    source.decode_part(lines[rows[is_too_long]].join_lines())
    rows = rows[~is_too_long]
    text = source.decode_part(lines[rows].join_lines())
    normalized_text = normalize_segmentations(text)
    if normalized_text != text:
        normalized_lines = split_lines(normalized_text.encode(), source.name)
        word_rows[rows] = word_list.find(normalized_lines)
        lines = lines.replace_rows(rows, normalized_lines)
    return lines, word_rows


def _validate_repeats(source: Source, lines: ByteRanges, word_rows: Array) -> str:
    """Reject a word that has two segmentations, and return a warning about the words that repeat one."""
    rows = np.flatnonzero(word_rows >= 0)
    first_rows_by_word = np.full(word_rows.max() + 1, len(word_rows))
    np.minimum.at(first_rows_by_word, word_rows[rows], rows)
    repeated_rows = rows[first_rows_by_word[word_rows[rows]] < rows]
    first_rows = first_rows_by_word[word_rows[repeated_rows]]
    _, insertions, deletions = count_boundaries(lines[first_rows], lines[repeated_rows])
    conflicts = np.flatnonzero(insertions + deletions)
    if len(conflicts):
        first_row = int(first_rows[conflicts[0]])
        repeated_row = int(repeated_rows[conflicts[0]])
        conflict = f"{quote_text(lines.get_text(repeated_row))} conflicts with {quote_text(lines.get_text(first_row))}"
        raise source.refuse(f"{conflict} on line {first_row + 1}. Give each word one segmentation.", repeated_row + 1)
    examples = _quote_lines(lines, repeated_rows)
    return f"Ignored {format_count(len(repeated_rows), 'line')} repeating an earlier one: {examples}."


def _get_general_hint(lines: ByteRanges, unlisted_rows: Array) -> str:
    if not len(unlisted_rows):
        return "Give every listed word a line, unsplit if need be. Is the file cut short, or made from another list?"
    examples = _quote_lines(lines, unlisted_rows)
    cause = describe_file_format(lines.data) or "Was it made from another word list?"
    return (
        f"It has {format_count(len(unlisted_rows), 'line')} spelling no listed word: {examples}. {cause} "
        "Each line must spell a listed word exactly, with a space at each boundary."
    )


def _quote_lines(lines: ByteRanges, rows: Array) -> str:
    examples = [f"{quote_text(lines.get_text(row))} (line {row + 1})" for row in rows[:MAX_EXAMPLES]]
    return format_examples(examples, len(rows))
