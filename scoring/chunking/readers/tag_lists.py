"""Lists of tags in memory, one for each sentence, as seqeval takes them."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from scoring.chunking.readers.columns import MAX_EXAMPLES, TokenSequence
from scoring.errors import Refused, format_examples, quote_text
from scoring.files import Source
from scoring.text.ranges import NEWLINE, Array, ByteRanges
from scoring.text.splitting import split_lines


@dataclass(frozen=True)
class TagListSource(Source):
    """`data` has each tag on a line, and a blank line after each sentence. An empty sentence is a blank line too."""

    sentence_lengths: Array = field(kw_only=True, repr=False, compare=False)


class TagLists(TokenSequence):
    """Unless `is_tagged`, the lists hold the tokens of an input."""

    def __init__(self, source: TagListSource, is_tagged: bool = True) -> None:
        self.source = source
        self.sentence_offsets = np.append(0, np.cumsum(source.sentence_lengths))
        lines = split_lines(source.data, source.name)
        blank_lines = _count_sentence_lines(source.sentence_lengths).cumsum() - 1
        is_tag_line = np.ones(len(lines), bool)
        is_tag_line[blank_lines] = False
        is_tag_line[blank_lines[source.sentence_lengths == 0] - 1] = False
        self._tags = lines[is_tag_line]
        self.tokens = None if is_tagged else self._tags

    @property
    def tags(self) -> ByteRanges:
        return self._tags

    def build_error(self, message: str, token_index: int) -> Refused:
        sentence = self._find_sentence(token_index)
        tag_number = token_index - self.sentence_offsets[sentence] + 1
        return Refused(message, f"{self.source.name}, sentence {sentence + 1:,}, tag {tag_number:,}")

    def build_sentence_error(self, message: str, sentence: int) -> Refused:
        return Refused(message, f"{self.source.name}, sentence {sentence + 1:,}")

    def format_locations(self, token_indices: Array) -> str:
        sentence_numbers = [self._find_sentence(index) + 1 for index in token_indices[:MAX_EXAMPLES]]
        noun = "sentence" if len(token_indices) == 1 else "sentences"
        return f"{noun} {format_examples(sentence_numbers, len(token_indices))}"

    def _find_sentence(self, token_index: int) -> int:
        return int(np.searchsorted(self.sentence_offsets, token_index, side="right")) - 1


def is_tag_lists(value: object) -> bool:
    """Return whether `value` is a sequence of sequences, as opposed to a path, a file or a list of lines."""
    containers = list | tuple | np.ndarray
    return isinstance(value, containers) and len(value) > 0 and isinstance(value[0], containers)


def convert_tag_lists(sentences: Sequence[Sequence[str]], name: str) -> TagListSource:
    """Serialize `sentences` as a source that messages call `name`."""
    try:
        lengths = np.fromiter(map(len, sentences), np.intp, len(sentences))
        data = "\n\n".join([*map("\n".join, sentences), ""]).encode()
    except TypeError, UnicodeEncodeError:
        raise _build_invalid_value_error(sentences, name) from None
    line_count = np.count_nonzero(np.frombuffer(data, np.uint8) == NEWLINE)
    has_line_break = line_count != _count_sentence_lines(lengths).sum()
    if has_line_break or str in set(map(type, sentences)):
        raise _build_invalid_value_error(sentences, name)
    return TagListSource(name, data, sentence_lengths=lengths)


def _count_sentence_lines(sentence_lengths: Array) -> Array:
    """Return how many lines of a `TagListSource` each sentence takes."""
    return np.maximum(sentence_lengths, 1) + 1


def _build_invalid_value_error(sentences: Sequence[Any], name: str) -> Refused:
    """Return the error for the first sentence that is not a list, or the first tag that is not a line of text."""
    for sentence_number, tags in enumerate(sentences, 1):
        location = f"{name}, sentence {sentence_number:,}"
        if not isinstance(tags, list | tuple | np.ndarray):
            return Refused(f"has the type {type(tags).__name__}. Give a list of tags for each sentence.", location)
        for tag_number, tag in enumerate(tags, 1):
            if not isinstance(tag, str) or not tag.isprintable():
                problem = f"{quote_text(str(tag))} is not a string of printable characters."
                message = f"{problem} Give tags such as 'B-PER', not label ids."
                return Refused(message, f"{location}, tag {tag_number:,}")
    return Refused("should be a list of tags for each sentence.", name)
