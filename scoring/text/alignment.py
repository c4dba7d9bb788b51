"""The check that a file has the input's items, in order. Participants read its messages, so it never sees gold."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from operator import ne

import numpy as np

from scoring.errors import describe_word_difference, format_count, format_line_numbers, quote_text
from scoring.files import Source
from scoring.text.ranges import Array

MIN_RUN_LENGTH = 3
"""This many consecutive items that are not the input's mean that the files have diverged."""
EXCERPT_CHARACTERS = 30


@dataclass(frozen=True)
class Alignment:
    """A file's items beside the input's, paired by position.

    The task counts the differing words, in whatever way is fast for its format. The callbacks take an item's index,
    and are called only to write a message.
    """

    source: Source
    found_count: int
    """The number of items in `source`."""
    expected_sizes: Array
    """The number of words in each of the input's items."""
    differing_counts: Array
    """For each item that both files have, how many words differ. It is 0 for an item left unanswered."""
    get_found_words: Callable[[int], Sequence[str]]
    get_expected_words: Callable[[int], Sequence[str]]
    get_line_number: Callable[[int], int]
    """Return the 1-based line of `source` on which an item starts."""
    item_noun: str = "sentence"
    word_noun: str = "word"

    def validate_item_count(self, hint: str) -> None:
        """Reject a file that has more or fewer items than the input, at the first divergence."""
        expected_count = len(self.expected_sizes)
        if self.found_count == expected_count:
            return
        if self._divergence is not None:
            row = self._divergence
            location = f"The files first differ here: {self.describe_difference(row)}"
        elif self.found_count > expected_count:
            row = expected_count
            location = "The surplus starts here"
        else:
            row = self.found_count - 1
            next_item = " ".join(self.get_expected_words(self.found_count))
            location = f"It ends here, before {quote_text(next_item)}"
        counts = f"the file has {format_count(self.found_count, self.item_noun)}, but the input has {expected_count:,}"
        line_number = self.get_line_number(row) if row >= 0 else None
        raise self.source.refuse(f"{counts}. {location}. {hint}", line_number)

    def validate_words(self, max_differing: float, hint: str) -> None:
        """Reject a file in which more than the share `max_differing` of the input's words differ."""
        word_count = int(self.expected_sizes.sum())
        differing_count = min(int(self.differing_counts.sum()), word_count)
        if not differing_count or differing_count / word_count <= max_differing:
            return
        row = self.find_first_divergence()
        message = (
            f"{differing_count:,} of {format_count(word_count, self.word_noun)} differ from the input's, more than the "
            f"limit of {100 * max_differing:g}%, so this seems to be another file, or its lines are misaligned. "
            f"The files first differ here: {self.describe_difference(row)}. {hint}"
        )
        raise self.source.refuse(message, self.get_line_number(row))

    def get_warnings(self, consequence: str) -> list[str]:
        """Return a warning if any word differs. `consequence` is a sentence on how such items are scored."""
        rows = np.flatnonzero(self.differing_counts).tolist()
        if not rows:
            return []
        line_numbers = [self.get_line_number(row) for row in rows]
        row = self.find_first_divergence()
        sentences = [
            f"Other {self.word_noun}s than the input's on {format_line_numbers(line_numbers)}.",
            f"On line {self.get_line_number(row)}, {self.describe_difference(row)}.",
        ]
        if self.misaligned_row is not None:
            sentences.append("The lines seem to be misaligned from there.")
        return [" ".join([*sentences, consequence])]

    def find_first_divergence(self) -> int:
        """Return the item that best shows where the files diverge. Some word must differ."""
        if self._divergence is not None:
            return self._divergence
        if self._replaced_rows:
            return self._replaced_rows[0]
        return int(np.flatnonzero(self.differing_counts)[0])

    def describe_difference(self, row: int) -> str:
        """Quote both versions of an item, from the first word that differs."""
        difference = describe_word_difference(self.get_found_words(row), self.get_expected_words(row), self.word_noun)
        if self.item_noun == "line":
            return difference
        return f"in {self.item_noun} {row + 1:,}, {difference}"

    @cached_property
    def misaligned_row(self) -> int | None:
        """The start of the first run of replaced items that holds an item from elsewhere in the input."""
        if not self._runs:
            return None
        input_items = {_fold_case(self.get_expected_words(row)) for row in range(len(self.expected_sizes))}
        for run in self._runs:
            if any(_fold_case(self.get_found_words(row)) in input_items for row in run):
                return run[0]
        return None

    @cached_property
    def _divergence(self) -> int | None:
        """A misaligned run goes before any other, as respelt items may come long before the place that matters."""
        if self.misaligned_row is not None:
            return self.misaligned_row
        return self._runs[0][0] if self._runs else None

    @cached_property
    def _replaced_rows(self) -> list[int]:
        """The items in which at least half of the words differ, in more than their letter case."""
        sizes = self.expected_sizes[: len(self.differing_counts)]
        rows = np.flatnonzero(2 * self.differing_counts >= np.maximum(sizes, 1)).tolist()
        return [
            row for row in rows if _fold_case(self.get_found_words(row)) != _fold_case(self.get_expected_words(row))
        ]

    @cached_property
    def _runs(self) -> list[range]:
        """Each window of MIN_RUN_LENGTH replaced items. If the item counts differ, the files' end may cut it short."""
        replaced_rows = set(self._replaced_rows)
        end = len(self.differing_counts)
        if self.found_count == len(self.expected_sizes):
            end += MIN_RUN_LENGTH
        windows = (range(row, min(row + MIN_RUN_LENGTH, end)) for row in self._replaced_rows)
        return [window for window in windows if replaced_rows.issuperset(window)]


def count_differing_words(found: Sequence[str], expected: Sequence[str]) -> int:
    """Count the positions at which two items differ, up to the length of `expected`."""
    count = sum(map(ne, found, expected, strict=False)) + abs(len(found) - len(expected))
    return min(count, len(expected))


def find_first_difference(found: bytes, expected: bytes) -> int | None:
    """Return the byte offset of the first character at which two UTF-8 texts differ, or None if they are equal."""
    if found == expected:
        return None
    shared_size = min(len(found), len(expected))
    differs = np.frombuffer(found, np.uint8, shared_size) != np.frombuffer(expected, np.uint8, shared_size)
    if not differs.any():
        return shared_size
    offset = int(differs.argmax())
    while offset and found[offset] & 0xC0 == 0x80:
        offset -= 1
    return offset


def describe_text_difference(found: bytes, expected: bytes, offset: int) -> str:
    """Quote both texts from the `offset` that `find_first_difference` returned."""
    excerpts = []
    for text in (found, expected):
        excerpt = text[offset : offset + 4 * (EXCERPT_CHARACTERS + 1)].decode(errors="ignore")
        excerpts.append(quote_text(excerpt, EXCERPT_CHARACTERS) if excerpt else "nothing")
    return f"the file has {excerpts[0]} where the input has {excerpts[1]}"


def _fold_case(words: Sequence[str]) -> str:
    return " ".join(words).casefold()


def match_spans(starts: Array, ends: Array, other_starts: Array, other_ends: Array, text_size: int) -> Array:
    """Return whether each span of a text is among the other spans of that text, which have distinct starts."""
    other_ends_by_start = np.zeros(text_size, np.int32)
    other_ends_by_start[other_starts] = other_ends
    return other_ends_by_start.take(starts) == ends
