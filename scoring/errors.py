"""The exception for unusable input, and helpers that format its messages."""

from collections.abc import Sequence
from itertools import zip_longest


class Refused(ValueError):
    """A file or an option is invalid. The message gives the file, the line, the cause and the fix."""

    def __init__(self, problem: str, file: str | None = None, line: int | None = None) -> None:
        super().__init__(problem, file, line)
        self.problem = problem
        self.file = file
        self.line = line

    def __str__(self) -> str:
        location = []
        if self.file:
            location.append(self.file)
        if self.line:
            location.append(f"line {self.line}")
        return f"{', '.join(location)}: {self.problem}" if location else self.problem


def quote_text(text: str, limit: int = 60) -> str:
    """Quote at most `limit` characters of a user's text on one line, with invisible characters escaped."""
    return repr(text if len(text) <= limit else text[:limit] + "…")


def format_count(count: int, noun: str) -> str:
    """Return '1 word' or '1,200 words'."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_examples(examples: Sequence[object], total: int, limit: int = 5) -> str:
    """Return '3, 8, 9, 20, 31 and 7 more', given the first `examples` of `total` cases."""
    listing = ", ".join(map(str, examples[:limit]))
    omitted_count = total - min(limit, len(examples))
    return f"{listing} and {omitted_count:,} more" if omitted_count else listing


def format_line_numbers(numbers: Sequence[int]) -> str:
    """Return '7 lines (3, 8, 9, 20, 31 and 2 more)'."""
    return f"{format_count(len(numbers), 'line')} ({format_examples(numbers, len(numbers))})"


def describe_word_difference(
    found: Sequence[str], expected: Sequence[str], noun: str = "word", limit: int = 60, other: str = "the input"
) -> str:
    """Quote two word sequences from their first difference on. `other` names the source of `expected`."""
    pairs = enumerate(zip_longest(found, expected))
    start = next((index for index, (word, expected_word) in pairs if word != expected_word), 0)

    def quote_remainder(words: Sequence[str]) -> str:
        return quote_text(" ".join(words[start:]), limit) if words[start:] else "nothing"

    position = f"after {noun} {start:,}, " if start else ""
    return f"{position}the file has {quote_remainder(found)} where {other} has {quote_remainder(expected)}"
