"""The rules of the C program evalb for one sentence, quirks included. They reproduce published figures only.

As there, a line is a sentence and text is bytes. Nothing has a fixed size.
"""

import re
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field

import numpy as np

from scoring.parsing.evalb.parameters import Parameters
from scoring.parsing.evalb.score_table import COUNT_COLUMNS, ERROR, SKIP, VALID
from scoring.report import Evidence
from scoring.text.ranges import iterate_blocks

UNREADABLE_LINE = "Reading sentence"
"""evalb raises this error without moving on, so it reaches any limit of errors."""
CROSSING_BLOCK_BRACKETS = 256
"""Crossing compares this many brackets with all of gold's at once, so that a huge sentence needs little memory."""

_TOKEN = re.compile(rb"\(([^\s()]*+)(?:\s++([^\s()]*+)(\))|(?=\s++([^\s()]*+)(.?))|)|(\S)", re.DOTALL)
_FUNCTION_TAGS = re.compile(rb"[-=].*")
_QUOTE_WORDS = (b"'", b'"', b"/")
_ZERO_COUNTS = (0,) * len(COUNT_COLUMNS)


@dataclass(slots=True)
class Bracket:
    label: bytes
    start: int
    end: int = -1
    mark: str = ""
    """Empty unless the bracket is scored."""


@dataclass(slots=True)
class QuoteLeaf:
    """A leaf that quote repair may put back."""

    tag: bytes
    word: bytes
    position: int
    preceding_bracket_count: int
    enclosing_brackets: list[Bracket]


@dataclass(slots=True)
class ParsedLine:
    length: int = 0
    words: list[bytes] = field(default_factory=list)
    tags: list[bytes] = field(default_factory=list)
    brackets: list[Bracket] = field(default_factory=list)
    quotes: list[QuoteLeaf] = field(default_factory=list)
    errors: list[str] = field(default_factory=list)

    def restore_quote(self, quote_index: int) -> None:
        quote = self.quotes[quote_index]
        self.words.insert(quote.position, quote.word)
        self.tags.insert(quote.position, quote.tag)
        for bracket in self.brackets[quote.preceding_bracket_count :]:
            bracket.start += 1
            bracket.end += 1
        for bracket in quote.enclosing_brackets:
            bracket.end += 1
        for later_quote in self.quotes[quote_index:]:
            later_quote.position += 1


@dataclass(frozen=True)
class SentenceResult:
    status: int
    errors: list[str]
    gold: ParsedLine
    test: ParsedLine
    counts: tuple[int, ...] | None = None
    """The COUNT_COLUMNS, or None if the brackets were not compared."""

    def get_row(self) -> tuple[int, ...]:
        return (self.gold.length, self.status, *(self.counts or _ZERO_COUNTS))

    def build_evidence(self) -> Evidence:
        words = list(map(_decode_symbol, self.gold.words))
        is_compared = self.counts is not None
        return {
            "kind": "trees",
            "sentence": " ".join(words),
            "parsed": is_compared,
            "words": words,
            "gold_tags": list(map(_decode_symbol, self.gold.tags)),
            "system_tags": list(map(_decode_symbol, self.test.tags)) if is_compared else [],
            "gold": _describe_brackets(self.gold),
            "system": _describe_brackets(self.test),
        }


class OriginalRules:
    def __init__(self, parameters: Parameters) -> None:
        self._is_labelled = parameters.labelled
        self._deleted_tags = _encode_labels(parameters.deleted_labels)
        self._deleted_labels = _encode_labels(parameters.get_deleted_bracket_labels())
        self._uncounted_tags = _encode_labels(parameters.uncounted_tags)
        self._quote_tags = _encode_labels(parameters.quote_tags)
        self._equal_labels = _encode_symmetric_pairs(parameters.equal_labels)
        self._equal_words = _encode_symmetric_pairs(parameters.equal_words)

    def parse_line(self, text: bytes) -> ParsedLine:
        line = ParsedLine()
        surplus_close_count = 0
        stack: list[Bracket] = []
        for name, word, leaf_end, unclosed_word, next_byte, other_byte in _TOKEN.findall(text.partition(b"\0")[0]):
            if leaf_end:
                line.length += name not in self._uncounted_tags
                if name in self._quote_tags and word in _QUOTE_WORDS:
                    line.quotes.append(QuoteLeaf(name, word, len(line.words), len(line.brackets), stack.copy()))
                if name not in self._deleted_tags:
                    line.words.append(word)
                    line.tags.append(name)
            elif not other_byte:
                if unclosed_word and next_byte != b"(":
                    line.errors.append("More than two elements in a bracket")
                stack.append(Bracket(name, len(line.words)))
                line.brackets.append(stack[-1])
            elif other_byte != b")":
                line.errors.append(UNREADABLE_LINE)
                return line
            elif stack:
                stack.pop().end = len(line.words)
            else:
                # evalb notices only the second one, and calls the first an open bracket.
                if surplus_close_count:
                    line.errors.append("Bracketing unbalance (too many close bracket)")
                surplus_close_count += 1
        if stack or surplus_close_count:
            line.errors.append("Bracketing is unbalanced (too many open bracket)")
        return line

    def score_sentence(self, gold_text: bytes, test_text: bytes) -> SentenceResult:
        gold = self.parse_line(gold_text)
        test = self.parse_line(test_text)
        errors = gold.errors + test.errors
        if not test.words:
            return SentenceResult(SKIP, errors, gold, test)
        if len(gold.words) != len(test.words):
            self._repair_quotes(gold, test)
        if mismatch := self._describe_word_mismatch(gold.words, test.words):
            return SentenceResult(ERROR, [*errors, mismatch], gold, test)
        gold_brackets = self._select_scored_brackets(gold, "missed")
        test_brackets = self._select_scored_brackets(test, "extra")
        matched_count = self._match_brackets(gold_brackets, test_brackets)
        crossing_count = _mark_crossing(gold_brackets, test_brackets)
        tag_pairs = zip(gold.tags, test.tags, strict=True)
        tag_count = sum(pair[0] == pair[1] or pair in self._equal_labels for pair in tag_pairs)
        counts = (matched_count, len(gold_brackets), len(test_brackets), crossing_count, len(gold.words), tag_count)
        return SentenceResult(ERROR if errors else VALID, errors, gold, test, counts)

    def _repair_quotes(self, gold: ParsedLine, test: ParsedLine) -> None:
        for test_index, test_quote in enumerate(test.quotes):
            position = test_quote.position
            is_deleted_in_test = test_quote.tag in self._deleted_tags
            for gold_index, gold_quote in enumerate(gold.quotes):
                is_deleted_in_gold = gold_quote.tag in self._deleted_tags
                if gold_quote.position != position or is_deleted_in_gold == is_deleted_in_test:
                    continue
                if is_deleted_in_gold:
                    gold.restore_quote(gold_index)
                else:
                    test.restore_quote(test_index)

    def _describe_word_mismatch(self, gold_words: list[bytes], test_words: list[bytes]) -> str | None:
        if len(gold_words) != len(test_words):
            return f"Length unmatch ({len(gold_words)}|{len(test_words)})"
        for gold_word, test_word in zip(gold_words, test_words, strict=True):
            if gold_word != test_word and (gold_word, test_word) not in self._equal_words:
                return f"Words unmatch ({_decode_symbol(gold_word)}|{_decode_symbol(test_word)})"
        return None

    def _select_scored_brackets(self, line: ParsedLine, unmatched_mark: str) -> list[Bracket]:
        """Cut the labels of `line`, and mark and return the brackets that are scored."""
        for bracket in line.brackets:
            bracket.label = _FUNCTION_TAGS.sub(b"", bracket.label)
            if bracket.start != bracket.end and bracket.label not in self._deleted_labels:
                bracket.mark = unmatched_mark
        return [bracket for bracket in line.brackets if bracket.mark]

    def _match_brackets(self, gold_brackets: list[Bracket], test_brackets: list[Bracket]) -> int:
        unmatched_by_span = defaultdict(list)
        for bracket in test_brackets:
            unmatched_by_span[bracket.start, bracket.end].append(bracket)
        matched_count = 0
        for bracket in gold_brackets:
            candidates = unmatched_by_span[bracket.start, bracket.end]
            for index, candidate in enumerate(candidates):
                labels = (bracket.label, candidate.label)
                if not self._is_labelled or bracket.label == candidate.label or labels in self._equal_labels:
                    bracket.mark = "matched"
                    candidate.mark = "matched"
                    del candidates[index]
                    matched_count += 1
                    break
        return matched_count


def _mark_crossing(gold_brackets: list[Bracket], test_brackets: list[Bracket]) -> int:
    """Mark and count the test brackets that cross one of gold's. An unclosed bracket may break their nesting."""
    gold_starts = np.array([bracket.start for bracket in gold_brackets])
    gold_ends = np.array([bracket.end for bracket in gold_brackets])
    crossing_count = 0
    for block in iterate_blocks(len(test_brackets), CROSSING_BLOCK_BRACKETS):
        brackets = test_brackets[block]
        starts = np.array([bracket.start for bracket in brackets])[:, None]
        ends = np.array([bracket.end for bracket in brackets])[:, None]
        overlaps_end = (gold_starts < starts) & (starts < gold_ends) & (gold_ends < ends)
        overlaps_start = (starts < gold_starts) & (gold_starts < ends) & (ends < gold_ends)
        for index in (overlaps_end | overlaps_start).any(axis=1).nonzero()[0]:
            brackets[index].mark = "crossing"
            crossing_count += 1
    return crossing_count


def _encode_labels(labels: Iterable[str]) -> set[bytes]:
    return {label.encode() for label in labels}


def _encode_symmetric_pairs(pairs: Iterable[tuple[str, str]]) -> set[tuple[bytes, bytes]]:
    encoded_pairs = {(first.encode(), second.encode()) for first, second in pairs}
    return encoded_pairs | {(second, first) for first, second in encoded_pairs}


def _decode_symbol(symbol: bytes) -> str:
    return symbol.decode(errors="replace")


def _describe_brackets(line: ParsedLine) -> list[dict[str, str | int]]:
    return [
        {"label": _decode_symbol(bracket.label), "start": bracket.start, "end": bracket.end, "mark": bracket.mark}
        for bracket in line.brackets
        if bracket.mark
    ]
