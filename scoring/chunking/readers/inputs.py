"""The public input, as tokens or as texts, and the location of a file's tokens in it."""

import json
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import accumulate, pairwise
from operator import ne
from typing import NamedTuple

import numpy as np

from scoring.chunking.chunks import ChunkArray
from scoring.chunking.options import ChunkingOptions
from scoring.chunking.readers.columns import TEXT_COMMENT, ColumnFile, TokenSequence
from scoring.chunking.readers.json_lines import is_json_lines, read_records
from scoring.chunking.readers.tag_lists import TagLists, TagListSource
from scoring.files import Source
from scoring.text.ranges import Array, ByteRanges, Rows

PLACEHOLDER = "_"
"""Stands for each token of gold that has only tags."""
MAX_NFD_GROWTH = 4
"""No text has a decomposed form this many times as long. Longer tokens skip NFC, which is quadratic in accents."""


class TokenDifferences(NamedTuple):
    """Each array has a row for each sentence that both a file and the input have."""

    differing_counts: Array
    token_counts: Array
    is_alignable: Array
    """Whether the file's tokens can be paired with the input by position."""


class Input(ABC):
    ids: Sequence[str | int | None]

    def __len__(self) -> int:
        return len(self.ids)

    @abstractmethod
    def get_text(self, row: int) -> str:
        """Return the text that character offsets count in."""

    @abstractmethod
    def get_words(self, row: int) -> list[str]: ...

    @abstractmethod
    def compare_tokens(self, tokens: ByteRanges, sentence_offsets: Array) -> TokenDifferences:
        """Compare a file's `tokens` with the input, sentence by sentence."""

    @abstractmethod
    def format_sentences(self, rows: Sequence[int]) -> str:
        """Return an input file that has the sentences of `rows`."""

    def format_record(self, row: int, **extra_values: object) -> str:
        """Return a sentence as a line of JSON."""
        record: dict[str, object] = {} if self.ids[row] is None else {"id": self.ids[row]}
        record["text"] = self.get_text(row)
        return json.dumps(record | extra_values, ensure_ascii=False) + "\n"


class TokenInput(Input):
    """The tokens of an input file in columns, or those that gold implies."""

    def __init__(self, sequence: TokenSequence, is_implied: bool = False) -> None:
        self.sequence = sequence
        self.ids = (None,) * len(sequence)
        self.file = sequence if isinstance(sequence, ColumnFile) and not is_implied else None
        """The input file, whose columns are all public."""
        self._comment_file = sequence if isinstance(sequence, ColumnFile) else None
        token_count = sequence.sentence_offsets[-1]
        if sequence.tokens is None:
            sizes = np.ones(token_count, np.int32)
            self.tokens = ByteRanges(PLACEHOLDER.encode(), np.zeros_like(sizes), sizes)
            self.has_only_placeholders = True
        else:
            self.tokens = sequence.tokens
            is_placeholder = (self.tokens.sizes == 1).all() and (
                self.tokens.get_first_bytes() == ord(PLACEHOLDER)
            ).all()
            self.has_only_placeholders = bool(is_placeholder)

    def get_text(self, row: int) -> str:
        """Return the sentence's "# text = " comment if that spells its tokens, and else its tokens joined by spaces."""
        words = self.get_words(row)
        comment_text = self._comment_file.comment_texts.get(row) if self._comment_file else None
        if comment_text and _remove_whitespace(comment_text) == _remove_whitespace("".join(words)):
            return comment_text
        return " ".join(words)

    def get_words(self, row: int) -> list[str]:
        return self.tokens[self.sequence.get_token_rows(row)].to_list()

    def compare_tokens(self, tokens: ByteRanges, sentence_offsets: Array) -> TokenDifferences:
        sentence_count = min(len(self), len(sentence_offsets) - 1)
        expected_lengths = self.sequence.sentence_lengths[:sentence_count]
        found_lengths = np.diff(sentence_offsets)[:sentence_count]
        differing_counts = np.abs(expected_lengths - found_lengths)
        if not self.has_only_placeholders:
            shared_lengths = np.minimum(expected_lengths, found_lengths)
            expected = self.tokens[_select_leading_tokens(self.sequence.sentence_offsets, shared_lengths)]
            found = tokens[_select_leading_tokens(sentence_offsets, shared_lengths)]
            differing_indices = _find_differing_tokens(found, expected)
            differing_counts += np.diff(np.searchsorted(differing_indices, np.cumsum(shared_lengths)), prepend=0)
        differing_counts = np.minimum(differing_counts, expected_lengths)
        return TokenDifferences(differing_counts, expected_lengths, expected_lengths == found_lengths)

    def format_sentences(self, rows: Sequence[int]) -> str:
        sentences = [self.get_words(row) for row in rows]
        words = [word for sentence in sentences for word in sentence]
        # In one column, a blank token would end its sentence, and spaces in most tokens would look like delimiters.
        if "" in words or 2 * sum(" " in word for word in words) >= len(words):
            sentences = [[f"{word}\t{PLACEHOLDER}" for word in sentence] for sentence in sentences]
        return "".join(map(self.format_sentence, rows, sentences, strict=True))

    def format_sentence(self, row: int, lines: Sequence[str]) -> str:
        """Return the `lines` of a sentence, after a comment with its text if the tokens do not imply that."""
        text = self.get_text(row)
        comments = [] if text == " ".join(self.get_words(row)) else [TEXT_COMMENT + text]
        return "\n".join([*comments, *lines, "\n"])


class TextInput(Input):
    """The texts of an input file in JSON Lines, or those that gold implies."""

    def __init__(self, source: Source, data: bytes, is_implied: bool = False) -> None:
        ids = []
        texts = []
        for line_number, record in read_records(source, data):
            text = record.get("text")
            if text is None:
                message = 'has no "text". Give each sentence\'s text, which its offsets count in.'
                raise source.refuse(message, line_number)
            if not is_implied and record.get("chunks"):
                message = 'has "chunks", but the input must hold no answers. Keep "id" and "text".'
                raise source.refuse(message, line_number)
            ids.append(record.get("id"))
            texts.append(text)
        # The garbage collector untracks tuples of strings. It would traverse lists again for each system's records.
        self.ids = tuple(ids)
        self._texts = tuple(texts)

    def get_text(self, row: int) -> str:
        return self._texts[row]

    def get_words(self, row: int) -> list[str]:
        return self._texts[row].split()

    def compare_tokens(self, tokens: ByteRanges, sentence_offsets: Array) -> TokenDifferences:
        sentence_count = min(len(self), len(sentence_offsets) - 1)
        token_counts = np.diff(sentence_offsets)[:sentence_count]
        differing_counts = token_counts.copy()
        is_alignable = np.zeros(sentence_count, bool)
        for row, text in enumerate(self._texts[:sentence_count]):
            words = tokens[sentence_offsets[row] : sentence_offsets[row + 1]].to_list()
            spans = locate_tokens(words, text)
            if spans is not None:
                is_alignable[row] = True
                differing_counts[row] = sum(map(ne, words, [text[start:end] for start, end in spans], strict=True))
        return TokenDifferences(differing_counts, token_counts, is_alignable)

    def format_sentences(self, rows: Sequence[int]) -> str:
        return "".join(self.format_record(row) for row in rows)


def read_input(source: Source, options: ChunkingOptions) -> Input:
    if isinstance(source, TagListSource):
        return TokenInput(TagLists(source, is_tagged=False))
    data = source.to_utf8()
    if is_json_lines(data):
        return TextInput(source, data)
    return TokenInput(ColumnFile(source, data, options, is_tagged=False))


def locate_tokens(words: Sequence[str], text: str) -> list[tuple[int, int]] | None:
    """Return each word's start and end in `text`, by counting non-space characters. None if the counts differ."""
    offsets = [offset for offset, character in enumerate(text) if not character.isspace()]
    word_bounds = [0, *accumulate(len(_remove_whitespace(word)) for word in words)]
    if word_bounds[-1] != len(offsets):
        return None
    offsets.append(len(text))
    spans = []
    for first, stop in pairwise(word_bounds):
        start = offsets[first]
        end = offsets[stop - 1] + 1 if stop > first else start
        spans.append((start, end))
    return spans


def convert_token_offsets(
    chunks: ChunkArray, get_words: Callable[[int], list[str]], get_text: Callable[[int], str]
) -> ChunkArray:
    """Return `chunks` with character offsets into their sentences' texts in place of token offsets."""
    starts = chunks.starts.copy()
    ends = chunks.ends.copy()
    for item in np.unique(chunks.items).tolist():
        rows = chunks.get_item_rows(item)
        spans = np.array(locate_tokens(get_words(item), get_text(item)))
        starts[rows] = spans[starts[rows], 0]
        ends[rows] = spans[ends[rows] - 1, 1]
    return replace(chunks, starts=starts, ends=ends)


def normalize_text(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def _find_differing_tokens(found: ByteRanges, expected: ByteRanges) -> Array:
    """Return the indices of the tokens that differ in NFC."""
    indices = np.flatnonzero(expected.differs_from(found))
    comparable_rows = np.flatnonzero(found.sizes[indices] < MAX_NFD_GROWTH * expected.sizes[indices])
    comparable_indices = indices[comparable_rows]
    pairs = zip(found[comparable_indices].to_list(), expected[comparable_indices].to_list(), strict=True)
    is_equivalent = np.array([normalize_text(left) == normalize_text(right) for left, right in pairs], bool)
    return np.delete(indices, comparable_rows[is_equivalent])


def _select_leading_tokens(sentence_offsets: Array, lengths: Array) -> Rows:
    """Return the indices of the first `lengths[i]` tokens of each sentence i."""
    token_count = lengths.sum()
    if sentence_offsets[len(lengths)] == token_count:
        return slice(token_count)
    selected_offsets = np.cumsum(lengths) - lengths
    return np.arange(token_count) + np.repeat(sentence_offsets[: len(lengths)] - selected_offsets, lengths)


def _remove_whitespace(text: str) -> str:
    return "".join(text.split())
