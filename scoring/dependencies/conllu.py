"""The structure of a CoNLL-U file: its lines, words, tokens, sentences and text."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from scoring.dependencies import kernels
from scoring.dependencies.kernels import COLUMN_COUNT, FORM, ID, LEMMA
from scoring.errors import Refused, format_count, quote_text
from scoring.files import Source
from scoring.text.diagnostics import build_unusable_file_error, describe_file_format
from scoring.text.interning import remove_spaces
from scoring.text.ranges import Array, ByteRanges, Rows
from scoring.text.splitting import Delimiter, FieldTable, split_fields

MAX_SENTENCE_WORDS = 100_000
MAX_REGION_WORDS = 2_000
"""In adjacent multiword tokens. Aligning them takes time in proportion to the product of both files' counts."""

FORMAT_HINT = "Write CoNLL-U: ten columns with a TAB between them, and a blank line after each sentence."


@dataclass(frozen=True)
class Document:
    """A CoNLL-U file whose IDs are valid. Lines, words, tokens and sentences are numbered through the file, from 0."""

    source: Source
    table: FieldTable
    word_lines: Array
    word_tokens: Array
    head_ids: Array
    """Each word's HEAD as it is written, or NOT_A_NUMBER."""
    token_lines: Array
    first_words: Array
    """The first word of each sentence, and then the number of words."""
    token_forms: ByteRanges
    """Without spaces, one after another, so that their buffer is the file's text."""

    @property
    def text(self) -> bytes:
        return self.token_forms.data

    @property
    def sentence_count(self) -> int:
        return len(self.first_words) - 1

    @cached_property
    def is_multiword(self) -> Array:
        """Whether each word is part of a multiword token."""
        return self.token_lines[self.word_tokens] != self.word_lines

    @cached_property
    def word_sentences(self) -> Array:
        return np.repeat(np.arange(self.sentence_count, dtype=np.int32), np.diff(self.first_words))

    @cached_property
    def token_offsets(self) -> Array:
        """The offset in `text` of each token, and then the size of `text`."""
        return np.append(self.token_forms.starts, np.int32(len(self.text)))

    @cached_property
    def first_tokens(self) -> Array:
        """The first token of each sentence, and then the number of tokens."""
        return np.append(self.word_tokens[self.first_words[:-1]], len(self.token_lines))

    @cached_property
    def sentence_offsets(self) -> Array:
        """The offset in `text` of each sentence, and then the size of `text`."""
        return self.token_offsets[self.first_tokens]

    @cached_property
    def word_spans(self) -> tuple[Array, Array, Array]:
        """Each word's start and end in `text`, which are its token's, and `is_multiword`."""
        starts = self.token_offsets.take(self.word_tokens)
        ends = self.token_offsets[1:].take(self.word_tokens)
        return starts, ends, self.is_multiword

    @cached_property
    def _word_fields(self) -> Array:
        return self.table.offsets.take(self.word_lines).astype(np.intp)

    def get_word_column(self, column: int, words: Rows = slice(None)) -> ByteRanges:
        return self.table.fields[self._word_fields[words] + column]

    def get_lemmas(self) -> ByteRanges:
        return self.get_word_column(LEMMA).strip_blanks()

    def get_word_fields(self, word: int) -> list[str]:
        return self.table.get_fields(self.word_lines[word])

    def build_word_error(self, word: int, message: str) -> Refused:
        return self.source.refuse(message, int(self.word_lines[word]) + 1)


def read_document(source: Source) -> Document:
    document = scan_document(source)
    if not document.sentence_count:
        raise build_unusable_file_error(source, "has no sentence.", FORMAT_HINT)
    _validate_sizes(document)
    return document


def scan_document(source: Source) -> Document:
    """Find the structure of `source`. The text is not normalized, since the official scorer compares code points."""
    table = split_fields(source.to_utf8(), Delimiter.TAB, source.name)
    words = np.empty((3, len(table)), np.int32)
    token_lines = np.empty(len(table), np.int32)
    first_words = np.empty(len(table) + 1, np.int32)
    error_code, line, word_count, token_count, sentence_count = kernels.scan_lines(
        *table.fields.arrays, table.offsets, words, token_lines, first_words
    )
    if error_code != kernels.NO_ERROR:
        raise source.refuse(_describe_line_error(table, error_code, line, expected_id=word_count), line + 1)

    token_lines = token_lines[:token_count]
    token_forms = remove_spaces(table.get_column(FORM, token_lines))
    if not token_forms.sizes.all():
        line = int(token_lines[token_forms.sizes.argmin()])
        raise source.refuse("FORM is empty. Write the token's characters, or remove the token.", line + 1)
    word_lines, word_tokens, head_ids = words[:, :word_count]
    return Document(
        source, table, word_lines, word_tokens, head_ids, token_lines, first_words[: sentence_count + 1], token_forms
    )


def _describe_line_error(table: FieldTable, error_code: int, line: int, expected_id: int) -> str:
    fields = table.get_fields(line)
    written_id = quote_text(fields[ID], 20)
    match error_code:
        case kernels.WRONG_COLUMN_COUNT:
            return _describe_column_error(table, fields)
        case kernels.INVALID_ID:
            return (
                f"the ID {written_id} is not a number, a range such as 3-4 or an empty node such as 5.1. "
                "A spreadsheet may have changed it."
            )
        case kernels.UNFINISHED_MULTIWORD:
            return f"the multiword token {written_id} is not followed by all of its words. Add them."
        case _:
            return (
                f"the ID is {written_id} where {expected_id} is expected. "
                "Number each sentence's words from 1, and put a blank line after each sentence and nowhere else."
            )


def _describe_column_error(table: FieldTable, fields: list[str]) -> str:
    message = f"this line has {format_count(len(fields), 'column')}, not {COLUMN_COUNT}."
    if len(fields) < COLUMN_COUNT <= len(" ".join(fields).split()) and fields[ID][:1].isdecimal():
        cause = "Spaces stand in place of TABs."
    elif table.widths.max() < COLUMN_COUNT:
        cause = describe_file_format(table.fields.data)
    else:
        cause = ""
    return " ".join(filter(None, [message, cause, FORMAT_HINT]))


def _validate_sizes(document: Document) -> None:
    """Check the limits on this file alone, so that no message depends on the boundaries in gold."""
    sentence_sizes = np.diff(document.first_words)
    if sentence_sizes.max() > MAX_SENTENCE_WORDS:
        word = document.first_words[np.argmax(sentence_sizes > MAX_SENTENCE_WORDS)]
        message = f"this sentence is longer than the limit of {MAX_SENTENCE_WORDS:,} words. Split it."
        raise document.build_word_error(word, message)

    run_edges = np.flatnonzero(np.diff(document.is_multiword, prepend=False, append=False))
    run_starts = run_edges[::2]
    is_too_long = run_edges[1::2] - run_starts > MAX_REGION_WORDS
    if is_too_long.any():
        message = (
            f"the adjacent multiword tokens that start here have more than the limit of {MAX_REGION_WORDS:,} words. "
            "Write words that need no expansion as plain tokens."
        )
        token = document.word_tokens[run_starts[is_too_long.argmax()]]
        raise document.source.refuse(message, int(document.token_lines[token]) + 1)
