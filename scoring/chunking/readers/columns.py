"""CoNLL columns: a token on each line, and a blank line after each sentence."""

import re
from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from scoring.chunking.options import ChunkingOptions
from scoring.chunking.readers.layout import detect_layout, find_sentence_offsets, find_short_lines, get_line_texts
from scoring.chunking.tags import PREFIX, is_tag
from scoring.errors import Refused, format_examples, quote_text
from scoring.files import Source
from scoring.text.diagnostics import build_unusable_file_error, sample_rows, sample_texts
from scoring.text.ranges import Array, ByteRanges

LAYOUT_HINT = "Write a token and its tag on each line, and a blank line after each sentence."
TEXT_COMMENT = "# text = "
MAX_EXAMPLES = 5
MAX_EXAMINED_COLUMNS = 100
SURPLUS_TAG_PATTERN = re.compile(rf"[ \t]({PREFIX}-[^\W\d]\S*|(?<=\t)O(?!\S))")
"""An O after a space is not matched, as it may end a name."""


class TokenSequence(ABC):
    """Tokens or tags, numbered through all sentences. Sentence i has those from `sentence_offsets[i]` to the next."""

    source: Source
    sentence_offsets: Array
    tokens: ByteRanges | None
    """None if there are only tags."""

    def __len__(self) -> int:
        return len(self.sentence_offsets) - 1

    @property
    @abstractmethod
    def tags(self) -> ByteRanges: ...

    @cached_property
    def sentence_lengths(self) -> Array:
        return np.diff(self.sentence_offsets)

    def get_token_rows(self, sentence: int) -> slice:
        return slice(self.sentence_offsets[sentence], self.sentence_offsets[sentence + 1])

    @abstractmethod
    def build_error(self, message: str, token_index: int) -> Refused:
        """Return an error that names the location of a token."""

    @abstractmethod
    def build_sentence_error(self, message: str, sentence: int) -> Refused:
        """Return an error that names the location of a sentence."""

    @abstractmethod
    def format_locations(self, token_indices: Array) -> str:
        """Return the locations of the first few of `token_indices`, such as "lines 3, 8 and 2 more"."""


class ColumnFile(TokenSequence):
    """A file in CoNLL columns. If it `is_tagged` and has one column, that holds the tags."""

    def __init__(self, source: Source, data: bytes, options: ChunkingOptions, is_tagged: bool) -> None:
        self.source = source
        self.layout = layout = detect_layout(source, data, options, is_tagged)
        self._lines = layout.token_lines
        if not len(self._lines):
            problem = "has only comments." if len(layout.comment_lines) else "has no tokens."
            raise build_unusable_file_error(source, problem, LAYOUT_HINT)
        # Without the comments, the lines of a sentence are consecutive.
        comment_counts = np.searchsorted(layout.comment_lines, self._lines) if len(layout.comment_lines) else 0
        self.sentence_offsets = find_sentence_offsets(self._lines - comment_counts)

        self.tokens = None
        if is_tagged:
            self._validate_tag_column()
        self._validate_short_lines()
        if layout.width > 1 or not is_tagged:
            # Surplus fields belong to a token with spaces. The range of a blank token is empty, as its line is short.
            tokens = layout.table.get_span(layout.token_column, layout.token_column - layout.width, self._lines)
            self.tokens = self._strip_padding(tokens)
        if is_tagged:
            self._validate_long_lines()

    @cached_property
    def tags(self) -> ByteRanges:
        return self.get_column(self.layout.tag_column)

    @cached_property
    def comment_texts(self) -> dict[int, str]:
        """By sentence, the text that a comment before it gives, as in Universal Dependencies."""
        first_lines = self._lines[self.sentence_offsets[:-1]]
        sentences = np.searchsorted(first_lines, self.layout.comment_lines).tolist()
        comments = self.layout.table.get_span(0, -1, self.layout.comment_lines).strip_blanks().to_list()
        return {
            sentence: comment.removeprefix(TEXT_COMMENT)
            for sentence, comment in zip(sentences, comments, strict=True)
            if comment.startswith(TEXT_COMMENT)
        }

    def get_column(self, column: int, token_indices: Array | slice = slice(None)) -> ByteRanges:
        """Return a 0-based column. Those after the token's count from the end, as a token may span several fields."""
        if column > self.layout.token_column:
            column -= self.layout.width
        return self._strip_padding(self.layout.table.get_column(column, self._lines[token_indices]))

    def get_line_number(self, token_index: int) -> int:
        return int(self._lines[token_index]) + 1

    def get_sentence_line_number(self, sentence: int) -> int:
        return self.get_line_number(self.sentence_offsets[sentence])

    def build_error(self, message: str, token_index: int) -> Refused:
        return self.source.refuse(message, self.get_line_number(token_index))

    def build_sentence_error(self, message: str, sentence: int) -> Refused:
        return self.source.refuse(message, self.get_sentence_line_number(sentence))

    def format_locations(self, token_indices: Array) -> str:
        line_numbers = [self.get_line_number(index) for index in token_indices[:MAX_EXAMPLES]]
        noun = "line" if len(token_indices) == 1 else "lines"
        return f"{noun} {format_examples(line_numbers, len(token_indices))}"

    def _strip_padding(self, fields: ByteRanges) -> ByteRanges:
        return fields.strip_blanks() if self.layout.may_have_padding else fields

    def _quote_line(self, token_index: int) -> str:
        return quote_text(get_line_texts(self.layout.table, self._lines[[token_index]]).get_text(0))

    def _validate_tag_column(self) -> None:
        """Reject a file in which the tag column has no tags, and name the file's format or the column that has them."""
        width = self.layout.width
        sampled_rows = sample_rows(len(self._lines))
        sampled_tags = sample_texts(self.tags[sampled_rows])
        if width == 1 and is_tag_column(sampled_tags, min_share=0.5):
            return
        if width > 1 and any(map(is_tag, sampled_tags)):
            return
        hint = LAYOUT_HINT
        for column in range(min(width, MAX_EXAMINED_COLUMNS)):
            if is_tag_column(sample_texts(self.get_column(column, sampled_rows))):
                hint = f"Column {column + 1} holds tags: make it the last column, or set the option tag_column."
        tag = self.tags.get_text(0)
        if width == 1:
            problem = f"{self._quote_line(0)} has no tag."
        else:
            problem = (
                f"column {self.layout.tag_column + 1} holds no tags: {quote_text(tag)} is not a tag such as B-PER."
            )
        raise build_unusable_file_error(self.source, problem, hint, self.get_line_number(0))

    def _validate_short_lines(self) -> None:
        indices, has_blank_token = find_short_lines(self.layout)
        if not has_blank_token.all():
            index = int(indices[has_blank_token.argmin()])
            problem = f"{self._quote_line(index)} has fewer columns than the {self.layout.width} of most lines."
            raise self.build_error(f"{problem} {LAYOUT_HINT}", index)

    def _validate_long_lines(self) -> None:
        """Reject a line whose surplus fields hold a tag, which would otherwise be read as part of its token."""
        indices = np.flatnonzero(self.layout.table.widths[self._lines] > self.layout.width)
        if not len(indices):
            return
        if self.tokens is None:
            message = f"{self._quote_line(indices[0])} has several columns, but most lines have only a tag."
            raise self.build_error(f"{message} {LAYOUT_HINT}", indices[0])
        type_names = {tag[2:] for tag in sample_texts(self.tags)}
        for index, token in zip(indices.tolist(), self.tokens[indices].to_list(), strict=True):
            match = SURPLUS_TAG_PATTERN.search(token)
            if match is None:
                continue
            surplus_tag = match[1]
            # A token such as "die U-Bahn" only resembles a tag.
            if surplus_tag[2:] in type_names or surplus_tag.isupper() or not is_tag(self.tags.get_text(index)):
                message = (
                    f"{self._quote_line(index)} holds several tags, or more text after the tag "
                    f"{quote_text(surplus_tag)}. Give each token one tag. If a type holds a space, separate the "
                    "columns of every line with TABs."
                )
                raise self.build_error(message, index)


def is_tag_column(fields: list[str], min_share: float = 0.9) -> bool:
    """Return whether at least `min_share` of `fields` are tags, not counting placeholders."""
    values = [field for field in fields if field not in ("-", "_")]
    return bool(values) and sum(map(is_tag, values)) >= min_share * len(values)
